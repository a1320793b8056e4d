"""`<stem>.crows.md`: replaced whole, and never at the cost of anything that it held."""

import fcntl
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from crows_cli.text import note
from crows_shared.display import results
from crows_shared.errors import Refusal
from crows_shared.protocol.views import ListReport

_SUFFIX = ".crows.md"
_SEAL = re.compile(rb"\n<!-- crows (?P<sum>[0-9a-f]{16})(?: (?P<list>[\w-]+))? -->")


class ResultsFile:
    def __init__(self, list_file: Path) -> None:
        self._list = list_file
        self.path = list_file.with_name(list_file.stem + _SUFFIX)
        self._target = Path(os.path.realpath(self.path))  # a link stays a link
        self._draft = self._target.parent / f".crows-{os.urandom(6).hex()}.tmp"
        self._held = ExitStack()

    def check(self) -> None:
        """Refuse now, before any token is spent, if the results could not be written.

        From here to `write`, no other command updates the file.
        """
        if not self._list.is_file():
            raise Refusal(f"{self._list} is not a regular file, so no results can go beside it.")
        with self._writing():
            self._draft.touch()
            if self._target.exists() and not self._target.is_file():
                raise Refusal(f"The results cannot be written to {self.path}: it is not a regular file.")
            if self._old() is not None and self._list.samefile(self._target):
                link, to = (self._list, self.path) if self._list.is_symlink() else (self.path, self._list)
                raise Refusal(f"{link} is a link to {to}, so the results would overwrite the list.")
        with suppress(OSError):
            fcntl.flock(self._held.enter_context(self.path.open("rb")), fcntl.LOCK_SH)

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Whether there is a file to `update` that no other command is writing. None does meanwhile."""
        with ExitStack() as held:
            try:
                if free := self.is_sealed():
                    fcntl.flock(held.enter_context(self.path.open("rb+")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                free = False
            yield free

    def is_sealed(self) -> bool:
        with suppress(OSError):
            return self.path.is_file() and bool(_SEAL.search(self.path.read_bytes()))
        return False

    def update(self, report: ListReport) -> bool:
        """Write, but only over this same list's results, and only if they have changed."""
        document = results.render(report)
        with self._writing():
            old = self._old() or b""
        if not (seal := _SEAL.search(old)) or seal["sum"] == _checksum(document.encode()):
            return False
        if seal["list"]:
            ours = seal["list"] == report.id.encode()
        else:  # release 0.1.0 did not name the list
            ours = _headings(old) <= _headings(document.encode())
        if ours:
            self.write(report)
        return ours

    def write(self, report: ListReport) -> None:
        document = results.render(report)
        new = _sealed(document.encode(), report.id)
        with self._held, self._writing():
            if (old := self._old()) == new:
                return
            copy = self._keep(old) if old and not _is_carried_over(old, document) else None
            self._replace(self._target, new)
        if copy:
            note(f"{self.path} held edits or other results. They are kept in {copy}.")

    def _old(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None

    def _keep(self, old: bytes) -> Path:
        copies = (self._target.with_name(f"{self._list.stem}.{number}{_SUFFIX}") for number in count(1))
        copy = next(c for c in copies if not os.path.lexists(c) or (c.is_file() and c.read_bytes() == old))
        if not copy.exists():
            self._replace(copy, old)
        return copy

    def _replace(self, path: Path, data: bytes) -> None:
        with self._draft.open("xb") as draft:
            # Results are as private as the owner has made them, or else as the list is.
            self._draft.chmod(
                (self.path if self.path.exists() else self._list).stat().st_mode & 0o666 | 0o600
            )
            draft.write(data)
            draft.flush()
            os.fsync(draft.fileno())
        self._draft.replace(path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = str(error.strerror).lower()
            raise Refusal(f"The results cannot be written to {self.path}: {cause}.") from None
        finally:
            if os.path.lexists(self._draft):
                self._draft.unlink()


def _checksum(document: bytes) -> bytes:
    return hashlib.sha256(document).hexdigest()[:16].encode()


def _sealed(document: bytes, id: str) -> bytes:
    """The last line tells a later command whose results these are, and whether anybody has edited them."""
    return b"%b\n<!-- crows %b -->\n" % (document, b" ".join([_checksum(document), id.encode()]).strip())


def _is_carried_over(old: bytes, document: str) -> bool:
    if not (seal := _SEAL.search(old)):
        return False
    body = old[: seal.start()]
    unedited = seal["sum"] == _checksum(body) and old[seal.end() :] == b"\n"
    return unedited and results.outputs(body.decode()) <= results.outputs(document)


def _headings(document: bytes) -> set[bytes]:
    """The title and the items."""
    return {line for line in document.splitlines() if line.startswith((b"# ", b"### "))}


def is_results(text: str) -> bool:
    return text.startswith("# Results") and bool(_SEAL.search(text.encode()))
