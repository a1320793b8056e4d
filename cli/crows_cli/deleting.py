"""Deleting what a sandboxed command has left."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path


def delete(path: Path | str) -> None:
    """Follows no link, and is not stopped by read-only folders, such as Go leaves."""
    with suppress(FileNotFoundError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            return os.unlink(path)
        try:
            shutil.rmtree(path)
        except PermissionError:
            os.chmod(path, 0o700)
            for name in os.listdir(path):
                delete(os.path.join(path, name))
            os.rmdir(path)
