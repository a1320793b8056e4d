"""A folder of files that is filled from one commit after another, so that only what differs is written.

Its `.git` is for the sandboxed commands alone. The flock writes it anew each time and never reads it:
the index that the flock relies on lies beside the folder, out of their reach.
"""

import os
import re
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from crows_cli.repository.git import ended, listed
from crows_cli.repository.scratch import delete
from crows_cli.repository.store import Store

_HEAD = re.compile(rb"ref:\s*refs/|[0-9a-fA-F]{40}")


class Prepared(NamedTuple):
    """What the set-up command left."""

    made: frozenset[str] = frozenset()  # a folder's name ends in a slash
    changed: Mapping[str, object] = {}  # tracked files, each with its content's mark


class Left(NamedTuple):
    tree: str
    omissions: list[str]  # a sentence for each reason


class Folder:
    def __init__(self, store: Store, place: Path) -> None:
        self._store, self._index = store, place / "index"
        self.path, self.caches = place / "checkout", place / "caches"
        self.path.mkdir(parents=True)
        self._git = store.git._replace(folder=self.path).using(
            GIT_WORK_TREE=self.path, GIT_INDEX_FILE=self._index
        )

    def fill(self, commit: str, branch: str) -> None:
        """Afterwards it holds that commit's files and nothing else, whatever was done to it before."""
        tracked = set(self._git.fields("ls-files", "-z"))
        folders = {""}
        for path in tracked:
            while (path := path.rpartition("/")[0]) not in folders:
                folders.add(path)
        self._prune("", tracked, folders)
        delete(self.caches)  # what one commit's commands installed must not help another's to pass
        self._git("read-tree", "--reset", "-u", commit)
        self._store.write_directory(self.path / ".git", f"refs/heads/{branch}", commit)
        shutil.copy2(self._index, self.path / ".git/index")
        (self.path / self._store.origin.subfolder).mkdir(parents=True, exist_ok=True)

    def _prune(self, folder: str, tracked: set[str], folders: set[str]) -> None:
        place = os.path.join(self.path, folder)
        os.chmod(place, 0o755)
        for entry in list(os.scandir(place)):
            path = f"{folder}/{entry.name}" if folder else entry.name
            if path in folders and entry.is_dir(follow_symlinks=False):
                self._prune(path, tracked, folders)
            elif not (path in tracked and (entry.is_file(follow_symlinks=False) or entry.is_symlink())):
                delete(entry.path)

    def prepared(self) -> Prepared:
        made = frozenset(self._untracked("--directory", "--no-empty-directory"))
        return Prepared(made, {path: self._mark(path) for path in self._changed()})

    def left(self, prepared: Prepared) -> Left:
        """The tree of what is there now, less what the set-up left and what the owner's git could run."""
        paths = self._changed() + self._new(prepared)
        by_setup = {path for path, mark in prepared.changed.items() if self._mark(path) == mark}
        guarded = [each.casefold() for each in (".gitmodules", *self._store.origin.run_by_git())]
        embedded = self._git_directories(paths)
        unsafe = {path for path in paths if _under(path.casefold(), guarded) or _under(path, embedded)}
        special = {path for path in paths if self._kind(path) not in (0, stat.S_IFREG, stat.S_IFLNK)}
        gone = special | {path for path in paths if not self._kind(path)}
        wanted = set(paths) - by_setup - unsafe
        with self._store.index() as index:
            shutil.copy2(self._index, index)
            git = self._git.using(GIT_INDEX_FILE=index)
            if wanted & gone:
                git("update-index", "-z", "--force-remove", "--stdin", feed=ended(wanted & gone))
            git("update-index", "-z", "--add", "--replace", "--stdin", feed=ended(sorted(wanted - gone)))
            tree = git("write-tree")
        reasons = (
            ("the set-up command left them", by_setup | prepared.made),
            ("git could run them as hooks or configuration", unsafe),
        )
        return Left(tree, [f"Left out, as {why}: {listed(sorted(each))}" for why, each in reasons if each])

    def _changed(self) -> list[str]:
        """Submodules are not looked into, since git would obey their configuration."""
        return self._git.fields("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=all")

    def _untracked(self, *options: str) -> list[str]:
        return self._git.fields("ls-files", "-z", "--others", "--exclude-standard", *options)

    def _new(self, prepared: Prepared) -> list[str]:
        """A repository that the agent made inside its own loses its `.git`, and counts as plain files."""
        made = [each.removesuffix("/") for each in prepared.made]
        while True:
            paths = [each for each in self._untracked() if not _under(each, made)]
            if not (nested := [each for each in paths if each.endswith("/")]):
                return paths
            for each in nested:
                os.chmod(self.path / each, 0o755)
                delete(self.path / each / ".git")

    def _git_directories(self, paths: list[str]) -> list[str]:
        """Git takes a folder with a HEAD for a repository, and obeys its `config` when run inside it."""
        folders = {str(parent) for path in paths for parent in Path(path).parents[:-1]}
        return [each for each in folders if self._is_head(f"{each}/HEAD")]

    def _is_head(self, path: str) -> bool:
        if (kind := self._kind(path)) != stat.S_IFREG:
            return kind == stat.S_IFLNK
        with open(self.path / path, "rb") as file:
            return bool(_HEAD.match(file.read(256)))

    def _kind(self, path: str) -> int:
        """0 if it is not there, or only by way of a link."""
        full = self.path / path
        if not os.path.lexists(full) or os.path.realpath(full.parent) != str(full.parent):
            return 0
        return stat.S_IFMT(full.lstat().st_mode)

    def _mark(self, path: str) -> object:
        if (kind := self._kind(path)) == stat.S_IFREG:
            return hash((self.path / path).read_bytes())
        return os.readlink(self.path / path) if kind == stat.S_IFLNK else kind


def _under(path: str, places: list[str]) -> bool:
    return any(path == each or path.startswith(f"{each}/") for each in places)
