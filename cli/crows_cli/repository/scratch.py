"""Where a command keeps its checkouts. Locks are `flock`s, so what a dead command left is known as such."""

import asyncio
import fcntl
import hashlib
import os
import tempfile
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from crows_cli.deleting import delete
from crows_cli.home import open_private, try_flock
from crows_shared.errors import Refusal

LOCK_RETRY = 0.05


class Scratch:
    def __init__(self, root: Path) -> None:
        """Takes a folder in `root`, and deletes those that no living command holds."""
        try:
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._root = root.resolve()
            with open_private(root / "lock") as turn:
                fcntl.flock(turn, fcntl.LOCK_EX)  # or a new folder could be deleted before it is locked
                for other in root.glob("run-*"):
                    with suppress(OSError):
                        if abandoned := try_flock(other / "lock"):
                            with abandoned:
                                delete(other)
                self.folder = Path(tempfile.mkdtemp(prefix="run-", dir=self._root))
                self._held = try_flock(self.folder / "lock")
        except OSError as error:
            cause = f"Checkouts cannot be kept in {root}: {error.strerror}."
            raise Refusal(f"{cause} Set XDG_CACHE_HOME to another folder.") from None

    def close(self) -> None:
        assert self._held
        with self._held, suppress(OSError):  # the next start tries again
            with ThreadPoolExecutor(8) as threads:  # deleting mostly waits for the disk
                list(threads.map(delete, [each for each in self.folder.iterdir() if each.is_dir()]))
            delete(self.folder)

    @asynccontextmanager
    async def turn(self, name: str) -> AsyncIterator[None]:
        """One holder of a name at a time, over all of this user's commands."""
        path = self._root / f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}.lock"
        while not (held := try_flock(path)):
            await asyncio.sleep(LOCK_RETRY)
        with held:
            yield
