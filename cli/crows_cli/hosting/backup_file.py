"""A backup, gzipped: a line with the log's length, each record after a line naming its writer, and then
each bundle of text after a line with its number. One in format 1 ends after its records.
"""

import gzip
import re
import zlib
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from crows_shared.errors import Refusal
from crows_shared.protocol.events import FORMAT
from crows_shared.protocol.subjects import IMPORTED, LOG, READY, SERVICES

NOBODY = READY.removeprefix(f"{LOG}.")
"""A writer whose records count for nothing."""
WRITERS = frozenset((*SERVICES, *(f"{IMPORTED}.{service}" for service in SERVICES), NOBODY))

_TITLE = re.compile(rb"crows backup, format (\d{1,3}), (\d{1,15}) records\n")
_RECORD = re.compile(rb"([a-z.-]+) (\d{1,7})\n")
_BUNDLE = re.compile(rb"text (\d{1,15}) (\d{1,7})\n")
_END = b"end\n"
_LONGEST_LINE = 100


class Written(NamedTuple):
    writer: str
    body: bytes


class Bundled(NamedTuple):
    number: int
    body: bytes


async def write(file: IO[bytes], format: int, length: int, entries: AsyncIterable[Written | Bundled]) -> None:
    with gzip.GzipFile("", "wb", 6, file) as packed:
        packed.write(b"crows backup, format %d, %d records\n" % (format, length))
        async for entry in entries:
            name = entry.writer if isinstance(entry, Written) else f"text {entry.number}"
            packed.write(b"%s %d\n%s\n" % (name.encode(), len(entry.body), entry.body))
        packed.write(_END if format > 1 else b"")


class Backup:
    """A file that has been checked from end to end."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file = file
        self._damaged = Refusal(f"{name} is not a whole backup made by `crows backup`. Nothing was restored.")
        with self._unpacked() as packed:
            if not (title := _TITLE.fullmatch(packed.readline(_LONGEST_LINE))):
                raise self._damaged
        self.format, self.length = int(title[1]), int(title[2])
        if self.format > FORMAT:
            raise Refusal(f"{name} has format {self.format}, and this release reads {FORMAT}. Upgrade crows.")
        for _ in self:
            pass

    def __iter__(self) -> Iterator[Written | Bundled]:
        with self._unpacked() as packed:
            packed.readline()
            for _ in range(self.length):
                heading = _RECORD.fullmatch(packed.readline(_LONGEST_LINE))
                if not heading or heading[1].decode() not in WRITERS:
                    raise self._damaged
                yield Written(heading[1].decode(), self._body(packed, int(heading[2])))
            number = 0
            while self.format > 1 and (line := packed.readline(_LONGEST_LINE)) != _END:
                if not (heading := _BUNDLE.fullmatch(line)) or int(heading[1]) <= number:
                    raise self._damaged
                yield Bundled(number := int(heading[1]), self._body(packed, int(heading[2])))
            if packed.read(1):  # reading on is also what checks the checksum
                raise self._damaged

    def _body(self, packed: gzip.GzipFile, size: int) -> bytes:
        body = packed.read(size)
        if packed.read(1) != b"\n":
            raise self._damaged
        return body

    @contextmanager
    def _unpacked(self) -> Iterator[gzip.GzipFile]:
        self._file.seek(0)
        try:
            with gzip.GzipFile(fileobj=self._file, mode="rb") as packed:
                yield packed
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise self._damaged from None
