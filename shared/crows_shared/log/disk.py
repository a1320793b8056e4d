"""Whether a disk that was full can be written again."""

import shutil
from pathlib import Path

ROOM = 8 << 20
"""Bytes. Enough for the archive's unsaved rows, and for several of the log's largest records."""


def has_room(folder: Path) -> bool:
    return shutil.disk_usage(folder).free >= ROOM
