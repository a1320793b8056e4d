"""The files that a sandboxed command sees: the whole disk read-only, but for what is changed here."""

import os
from pathlib import Path
from typing import NamedTuple


class _Mount(NamedTuple):
    arguments: tuple[str | Path, ...]  # bubblewrap's, less the destination
    real: bool  # whether what lies below it is the owner's own files


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


class Mounts:
    """A deeper path overrules a shallower one, and a later call an earlier one for the same path."""

    def __init__(self, empty_file: Path) -> None:
        self._empty_file = empty_file
        self._mounts: dict[Path, _Mount] = {}
        self._hidden: set[Path] = set()
        self._writable: set[Path] = set()

    def replace(self, path: Path, private: Path | None = None) -> None:
        """Something writable takes its place: `private`, or else an empty folder in memory."""
        self._mounts[path] = _Mount(("--bind", private) if private else ("--tmpfs",), real=False)

    def cover(self, path: Path) -> None:
        """It is empty, whatever was shown in it before."""
        for each in self.below(path):
            del self._mounts[each]
        self.replace(path)

    def show(self, path: Path) -> None:
        """Read-only. A link stays a link, since a second name for a folder shows what is hidden in it."""
        if not os.path.islink(path):
            self._mounts[path] = _Mount(("--ro-bind-try", path), real=True)
        elif not self.is_visible(path.parent):
            self._mounts[path] = _Mount(("--symlink", real(path)), real=False)

    def allow_writing(self, path: Path) -> None:
        self._mounts[path] = _Mount(("--bind", path), real=True)
        self._writable.add(path)

    def substitute(self, path: Path, file: Path) -> None:
        if self.is_visible(path):
            self._mounts[path] = _Mount(("--ro-bind", file), real=False)

    def hide(self, path: Path) -> None:
        """It reads as empty. Call this once all that shows its parents has been called."""
        if not os.path.isdir(path):
            if os.path.exists(path):
                self.substitute(path, self._empty_file)
        elif self.is_visible(path):
            self.replace(path)
            self._hidden.add(path)

    def is_visible(self, path: Path) -> bool:
        nearest = self._nearest(path)
        return nearest is None or self._mounts[nearest].real

    def below(self, path: Path) -> set[Path]:
        return {each for each in self._mounts if path in each.parents}

    def __len__(self) -> int:
        return len(self._mounts)

    def arguments(self) -> list[str]:
        # A mount cannot be renamed but its parent can, which would free its path for the command's own file.
        for path in list(self._mounts):
            if self._nearest(path.parent) in self._writable:
                for parent in reversed(path.parents):
                    if self._nearest(parent) in self._writable:
                        self.allow_writing(parent)
        words: list[str | Path] = []
        for path in sorted(self._mounts, key=lambda path: len(path.parts)):
            words += [*self._mounts[path].arguments, path]
        for path in self._hidden - self._writable:
            words += ["--remount-ro", path]
        return list(map(str, words))

    def _nearest(self, path: Path) -> Path | None:
        return next((each for each in (path, *path.parents) if each in self._mounts), None)
