"""`<stem>.crows.md`: replaced whole, and never at the cost of anything that it held."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from crows_cli.text import argument, note
from crows_shared import results
from crows_shared.errors import Refusal
from crows_shared.settings import Settings
from crows_shared.views import ListReport

_SUFFIX = ".crows.md"
_SEAL = b"\n<!-- crows "


def list_key(file: Path, settings: Settings) -> str:
    """What identifies a list across runs. Beside its own flock it is relative, so both can move together."""
    path, base = file.parent.resolve() / file.name, _project(settings)
    return argument(path.relative_to(base) if not settings.url and path.is_relative_to(base) else path)


def list_file(key: str, settings: Settings) -> Path | None:
    """The file that `key` was made from, if it is on this machine and has had results."""
    path = _project(settings) / key
    return path if os.path.isfile(path) and os.path.isfile(ResultsFile(path).path) else None


def _project(settings: Settings) -> Path:
    return Path(os.path.abspath(os.path.expanduser(settings.home))).parent.resolve()


class ResultsFile:
    def __init__(self, list_file: Path) -> None:
        self._list = list_file
        self.path = list_file.with_name(list_file.stem + _SUFFIX)
        self._draft = list_file.with_name(f".crows-{os.urandom(6).hex()}.tmp")

    def check(self) -> None:
        """Refuse now, before any token is spent, if the results could not be written."""
        if not self._list.is_file():
            raise Refusal(f"{self._list} is not a regular file, so no results can go beside it.")
        with self._writing():
            self._draft.touch()
            if (
                self._old() is not None
                and self._list.resolve() == self.path.parent.resolve() / self.path.name
            ):
                raise Refusal(f"{self._list} is a link to {self.path}, where its results would go.")

    def write(self, report: ListReport) -> None:
        document = results.render(report)
        new = _sealed(document.encode())
        with self._writing():
            if (old := self._old()) == new:
                return
            copy = self._keep(old) if old and not _is_carried_over(old, document) else None
            self._replace(self.path, new)
        if copy:
            note(f"{self.path} held edits or other results. They are kept in {copy}.")

    def _old(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None

    def _keep(self, old: bytes) -> Path:
        copies = (self.path.with_name(f"{self._list.stem}.{number}{_SUFFIX}") for number in count(1))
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


def _sealed(document: bytes) -> bytes:
    """The last line is a checksum, by which a later run tells whether anybody has edited the file."""
    return b"%b%b%b -->\n" % (document, _SEAL, hashlib.sha256(document).hexdigest()[:16].encode())


def _is_carried_over(old: bytes, document: str) -> bool:
    body = old.rpartition(_SEAL)[0]
    return _sealed(body) == old and results.outputs(body.decode()) <= results.outputs(document)


def is_results(text: str) -> bool:
    return text.startswith("# Results") and _SEAL.decode() in text
