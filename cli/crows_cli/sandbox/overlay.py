"""Shows a checkout at the path of the owner's working tree too, so that a link into that tree leads to it.

What the owner lends cannot be mounted inside the checkout, where the mount points would be in a command's
way. So each folder on the way to something lent is a private one, filled with the checkout's entries.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crows_cli.sandbox.mounts import Mounts, real

MOST_MOUNTS = 1000
"""bubblewrap slows down with each, and takes 3,000 at most. Further folders are links."""
LARGEST_COPY = 4 * 1024 * 1024


class Overlay(NamedTuple):
    trees: tuple[Path, ...] = ()
    lent: tuple[Path, ...] = ()  # what in them stays the owner's, read-only
    edited: bool = False  # by an agent, so that a copy of a file would go stale

    def lay(self, checkout: Path, views: Path, mounts: Mounts) -> None:
        """Call this last: whatever has been mounted in a tree stays."""
        for number, tree in enumerate(self.trees):
            if not mounts.is_visible(tree):  # or the owner has opened all of it
                mounts.replace(tree, view := views / str(number))
                self._fill(tree, checkout, view, mounts.below(tree), mounts)

    def _fill(self, place: Path, source: Path, view: Path, mounted: set[Path], mounts: Mounts) -> None:
        """Files and folders are real where they can be, since many tools that search pass over a link."""
        view.mkdir(parents=True)
        ours = _entries(source) if real(source) == source else {}  # a link of the agent's may lead anywhere
        ways = {path.relative_to(place).parts[0] for path in mounted}
        for name in sorted({*ours, *_entries(place), *ways}):
            path, entry = place / name, ours.get(name)
            if path in mounted:
                continue
            if name in ways:
                below = {each for each in mounted if path in each.parents}
                self._fill(path, source / name, view / name, below, mounts)
            elif entry and entry.is_dir(follow_symlinks=False) and len(mounts) < MOST_MOUNTS:
                mounts.replace(path, source / name)
            elif entry and entry.is_file(follow_symlinks=False) and not self.edited and _can_copy(entry):
                shutil.copy2(entry, view / name)
            else:  # also for a name that only the owner has, which the command may yet build
                (view / name).symlink_to(source / name)


def _entries(folder: Path) -> dict[str, os.DirEntry[str]]:
    with suppress(OSError):
        return {entry.name: entry for entry in os.scandir(folder)}
    return {}


def _can_copy(entry: os.DirEntry[str]) -> bool:
    return os.access(entry, os.R_OK) and entry.stat().st_size <= LARGEST_COPY
