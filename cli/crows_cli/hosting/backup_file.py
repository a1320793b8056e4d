"""A backup is the log, gzipped: a line with its length, then each record after a line naming its writer."""

import gzip
import re
import zlib
from collections.abc import AsyncIterable, Iterator
from typing import IO, NamedTuple

from crows_shared.errors import Refusal
from crows_shared.protocol.subjects import SERVICES, Service

_TITLE = re.compile(rb"crows backup, format 1, (\d{1,15}) records\n")
_HEADING = re.compile(rb"([a-z-]+) (\d{1,7})\n")
_LONGEST_LINE = 100
_WRITERS = {service.encode(): service for service in SERVICES}


class Written(NamedTuple):
    writer: Service
    body: bytes


async def write(file: IO[bytes], length: int, records: AsyncIterable[Written]) -> None:
    with gzip.GzipFile("", "wb", 6, file) as packed:
        packed.write(b"crows backup, format 1, %d records\n" % length)
        async for writer, body in records:
            packed.write(b"%s %d\n%s\n" % (writer.encode(), len(body), body))


def read(file: IO[bytes], name: str) -> Iterator[Written]:
    """Each record from the start of `file`. Only one who reaches the end knows that the backup is whole."""
    damaged = Refusal(f"{name} is not a whole backup made by `crows backup`. Nothing was restored.")
    file.seek(0)
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as packed:
            if not (title := _TITLE.fullmatch(packed.readline(_LONGEST_LINE))):
                raise damaged
            for _ in range(int(title[1])):
                heading = _HEADING.fullmatch(packed.readline(_LONGEST_LINE))
                if not heading or heading[1] not in _WRITERS:
                    raise damaged
                body = packed.read(int(heading[2]))
                if packed.read(1) != b"\n":
                    raise damaged
                yield Written(_WRITERS[heading[1]], body)
            if packed.read(1):  # reading on is also what checks the checksum
                raise damaged
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise damaged from None
