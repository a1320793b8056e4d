"""A folder for one command's private files. It is removed after it, or by the next `crows` after a crash."""

import asyncio
import fcntl
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from crows_cli.deleting import delete


@asynccontextmanager
async def scratch_folder(root: Path) -> AsyncIterator[Path]:
    root.mkdir(0o700, parents=True, exist_ok=True)
    with _locked(root, fcntl.LOCK_SH):  # every running command holds this, so `sweep` can tell
        folder = Path(tempfile.mkdtemp(dir=root))
        try:
            yield folder
        finally:
            await asyncio.to_thread(remove, folder)


def sweep(root: Path) -> None:
    """Remove what killed commands left, unless a command is running."""
    with suppress(BlockingIOError, FileNotFoundError), _locked(root, fcntl.LOCK_EX | fcntl.LOCK_NB):
        for folder in root.iterdir():
            remove(folder)


def remove(folder: Path) -> None:
    with suppress(OSError):  # the next sweep tries again
        delete(folder)


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
