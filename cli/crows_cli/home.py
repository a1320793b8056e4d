"""The `CROWS_HOME` folder: a flock's secrets, and which command is running it.

Every lock here is an `flock`, which the kernel drops with its holder. So nothing that a killed
command or a power cut leaves on disk can block or mislead the next one.
"""

import fcntl
import json
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from crows_shared.errors import Refusal
from crows_shared.hosting.home_folder import HomeFolder


class Running(NamedTuple):
    """Where the flock that holds a home can be reached."""

    pid: int
    url: str
    nats_url: str
    private: bool


class Home(HomeFolder):
    """A flock's folder, with its secrets and its locks."""

    def __init__(self, path: Path | str) -> None:
        super().__init__(path)
        self._lock: BinaryIO | None = None
        self._announcement: BinaryIO | None = None

    def secret(self, name: str) -> str:
        """The secret of that name. Commands that race to make it all get the same one."""
        path = self.path / "secrets" / name
        with self.writing():
            if not path.exists():
                _make_secret(self.folder("secrets") / name)
            secret = path.read_text("ascii", "replace").strip()
        if not secret:
            raise Refusal(f"{path} is empty. Delete it, and a new secret will be made.")
        return secret

    def try_lock(self) -> bool:
        """Take the sole right to run this home's flock, unless someone else has it."""
        with self.writing():
            self._lock = self._lock or try_flock(self.path / "crows.lock")
        return self._lock is not None

    def unlock(self) -> None:
        """Withdraw the announcement, then let the next command in."""
        for held in (self._announcement, self._lock):
            if held:
                held.close()
        self._announcement = self._lock = None

    def announce(self, running: Running) -> None:
        """Tell other commands where this flock is, until `unlock` or the end of this process."""
        assert self._lock, "only the holder of the lock may announce"
        draft = self.path / "crows.running.new"
        with self.writing():
            # The announcement has a lock of its own, so readers never touch the one in `try_lock`.
            announcement = open_private(draft)
            fcntl.flock(announcement, fcntl.LOCK_EX)
            announcement.truncate(0)
            announcement.write(json.dumps(running._asdict()).encode())
            draft.replace(self.path / "crows.running")
        if self._announcement:
            self._announcement.close()
        self._announcement = announcement

    def running(self) -> Running | None:
        """The announced flock, if its command still holds the home."""
        path = self.path / "crows.running"
        with self.writing(), suppress(FileNotFoundError):
            while True:
                with path.open("rb") as announcement:
                    try:
                        fcntl.flock(announcement, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    except BlockingIOError:
                        return Running(**json.load(announcement))
                    # Otherwise a newer announcement has just replaced the one we opened.
                    if os.path.samestat(os.fstat(announcement.fileno()), path.stat()):
                        break
        return None


def open_private(path: Path) -> BinaryIO:
    """Open `path` for unbuffered appending. If it is new, only its owner may read it."""
    return open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))


def write_private(path: Path, text: str) -> None:
    """Replace `path` in one step with a file that only its owner may read. Writers must take turns."""
    with open_private(path.with_name(".draft")) as draft:
        draft.truncate(0)
        unwritten = text.encode()
        while unwritten:  # a disk that is nearly full takes a part, and only then refuses
            unwritten = unwritten[draft.write(unwritten) :]
        os.fsync(draft.fileno())
    os.replace(draft.name, path)


def try_flock(path: Path) -> BinaryIO | None:
    """Lock `path` for as long as any process keeps the returned file open, or return None."""
    with ExitStack() as on_failure, suppress(BlockingIOError):
        file = on_failure.enter_context(open_private(path))
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        on_failure.pop_all()
        return file
    return None


def _make_secret(path: Path) -> None:
    with open_private(path.with_name(".lock")) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if not path.exists():
            # It starts with a letter, because nats-server reads a leading digit as a number.
            write_private(path, f"c{os.urandom(24).hex()}\n")
