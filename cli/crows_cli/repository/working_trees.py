"""The owner's working trees, over which the sandbox lays a checkout, and what in them stays the owner's."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from crows_cli.repository.git import Git, GitFailed
from crows_cli.repository.origin import Origin
from crows_cli.sandbox import Overlay


class WorkingTrees:
    def __init__(self, origin: Origin, environment: Mapping[str, str], checkouts: Path) -> None:
        """Installed packages are lent. Other ignored files may have been built from the owner's code."""
        needed = Path.home().resolve(), checkouts
        trees = [tree for tree in origin.trees() if not any(each.is_relative_to(tree) for each in needed)]
        self._untracked = {path for tree in trees for path in _untracked(tree)}
        self._untracked -= {each for tree in trees for each in (tree, *tree.parents)}  # one may hold another
        # A workspace may have hundreds of node_modules, which only its own packages read.
        near = {origin.path, *trees}
        lent = {each for each in self._untracked if each.name != "node_modules" or each.parent in near}
        for path in _paths(part for value in environment.values() for part in value.split(os.pathsep)):
            lent |= {each for each in (path, *path.parents) if self._outermost_untracked(each)}
        self._trees = tuple(trees)
        self.for_checks = Overlay(self._trees, tuple(filter(_holds_packages, lent)))

    def for_agent(self, arguments: Sequence[str]) -> Overlay:
        """A file that its command names is the owner's, with any uncommitted folder that holds it."""
        words = (word for each in arguments for word in (each, *re.split(r"[\s=;'\"]", each)))
        files = (path for path in _paths(words) if os.path.isfile(path))
        named = (self._outermost_untracked(path) or path for path in files)
        lent = (path for path in named if not set(self._trees).isdisjoint(path.parents))
        return Overlay(self._trees, (*self.for_checks.lent, *lent), edited=True)

    def _outermost_untracked(self, path: Path) -> Path | None:
        return next((each for each in (*reversed(path.parents), path) if each in self._untracked), None)


def _untracked(tree: Path) -> list[Path]:
    """Ignored or not. A folder stands for all that it holds."""
    with suppress(GitFailed):  # the main one may be a bare repository
        return [tree / each for each in Git(tree).fields("ls-files", "-z", "--others", "--directory")]
    return []


def _paths(words: Iterable[str]) -> Iterator[Path]:
    for word in filter(os.path.isabs, words):
        folder, name = os.path.split(os.path.normpath(word))
        yield from (Path(os.path.realpath(folder), name), Path(os.path.realpath(word)))


def _holds_packages(path: Path) -> bool:
    marks = "pyvenv.cfg", "conda-meta"
    return path.name == "node_modules" or any(os.path.exists(path / each) for each in marks)
