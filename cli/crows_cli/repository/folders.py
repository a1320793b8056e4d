"""A folder of files that is filled from one commit after another, so that only what differs is written.

Its `.git` is for the sandboxed commands alone. The flock writes it anew each time and never reads it:
the index that the flock relies on lies beside the folder, out of their reach.
"""

import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from crows_cli.deleting import delete
from crows_cli.repository.git import Git, ended, listed
from crows_cli.repository.store import Store

_HEAD = re.compile(rb"ref:\s*refs/|[0-9a-fA-F]{40}")


class Prepared(NamedTuple):
    """What the set-up command left."""

    made: frozenset[str] = frozenset()  # a folder's name ends in a slash
    changed: Mapping[str, object] = {}  # tracked files, each with its content's mark
    in_submodules: Mapping[str, object] = {}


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
        parents = {path.rpartition("/")[0] for path in tracked}
        folders = {folder for each in parents for folder in _with_folders(each)}
        self._prune("", tracked, folders)
        delete(self.caches)  # what one commit's commands installed must not help another's to pass
        self._git("read-tree", "--reset", "-u", commit)
        self._store.write_directory(self.path / ".git", f"refs/heads/{branch}", commit)
        shutil.copy2(self._index, self.path / ".git/index")
        if (workplace := self.path / self._store.origin.subfolder).resolve() == workplace:
            workplace.mkdir(parents=True, exist_ok=True)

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
        with self._draft() as git:
            return Prepared(made, {path: self._mark(path) for path in _changed(git)}, self._in_submodules())

    def left(self, prepared: Prepared) -> Left:
        """The tree of what is there now, less what the set-up left and what could later run by itself."""
        with self._draft() as git:
            paths = {*_changed(git), *self._new(prepared)}
            by_setup = {path for path, mark in prepared.changed.items() if self._mark(path) == mark}
            unsafe = self._unsafe(paths)
            wanted = paths - by_setup - unsafe
            gone = {path for path in wanted if self._kind(path) not in (stat.S_IFREG, stat.S_IFLNK)}
            wanted -= (filtered := self._filtered(wanted - gone))
            if gone:
                git("update-index", "-z", "--force-remove", "--stdin", feed=ended(gone))
            git("update-index", "-z", "--add", "--replace", "--stdin", feed=ended(sorted(wanted - gone)))
            tree = git("write-tree")
        inside = {path for path, _ in self._in_submodules().items() ^ prepared.in_submodules.items()}
        reasons = (
            ("the set-up command left them", by_setup | prepared.made),
            ("git or the flock could take them for hooks or configuration", unsafe),
            ("your git would store them through a filter, which the flock does not run", filtered),
            ("they are in a submodule", inside),
        )
        return Left(tree, [f"Left out, as {why}: {listed(sorted(each))}" for why, each in reasons if each])

    @contextmanager
    def _draft(self) -> Iterator[Git]:
        """Git on a copy of the index. `fill` relies on the original, so it records only what git wrote."""
        with self._store.index() as index:
            shutil.copy2(self._index, index)
            yield self._git.using(GIT_INDEX_FILE=index)

    def _unsafe(self, paths: set[str]) -> set[str]:
        origin = self._store.origin
        flocks = (folder + name for folder in ("", origin.subfolder) for name in (".env", ".crows"))
        named = ".gitmodules", *flocks, *origin.run_by_git(), *self._git_directories(paths)
        guarded = {each.casefold() for each in named}
        ways_there = {
            folder for each in guarded for folder in _with_folders(each)
        }  # which a link could divert
        return {path for path in paths if path.casefold() in ways_there or _under(path.casefold(), guarded)}

    def _filtered(self, paths: set[str]) -> set[str]:
        """Committed as they are, git-crypt's files would lie in the clear. The agent's rules only add."""
        origin = self._store.origin
        if not (required := origin.required_filters()):
            return set()
        found = set[str]()
        for git in (self._git, Git(origin.top or origin.path)):
            fields = git.raw("check-attr", "-z", "--stdin", "filter", feed=ended(paths)).split("\0")[:-1]
            found |= {path for path, name in zip(fields[::3], fields[2::3], strict=True) if name in required}
        return found

    def _in_submodules(self) -> dict[str, object]:
        """Each file there, with its size and time."""
        if not os.path.lexists(self.path / ".gitmodules"):
            return {}
        entries = (each.partition("\t") for each in self._git.fields("ls-files", "-z", "--stage"))
        modules = (path for about, _, path in entries if about.startswith("160000"))
        found: dict[str, object] = {}
        for module in (each for each in modules if self._kind(each) == stat.S_IFDIR):
            for folder, folders, files in os.walk(self.path / module):
                folders[:] = {*folders} - {".git", "__pycache__"}
                for path in (Path(folder, name) for name in files if name != ".git"):
                    with suppress(OSError):
                        about = path.lstat()
                        found[str(path.relative_to(self.path))] = about.st_size, about.st_mtime_ns
        return found

    def _untracked(self, *options: str) -> list[str]:
        return self._git.fields("ls-files", "-z", "--others", "--exclude-standard", *options)

    def _new(self, prepared: Prepared) -> list[str]:
        """A repository that the agent made inside its own loses its `.git`, and counts as plain files."""
        made = {each.removesuffix("/") for each in prepared.made}
        while True:
            paths = [each for each in self._untracked() if not _under(each, made)]
            if not (nested := [each for each in paths if each.endswith("/")]):
                return paths
            for each in nested:
                os.chmod(self.path / each, 0o755)
                delete(self.path / each / ".git")

    def _git_directories(self, paths: set[str]) -> list[str]:
        """Git takes a folder with a HEAD for a repository, and obeys its `config` when run inside it."""
        folders = {folder for path in paths for folder in _with_folders(path.rpartition("/")[0])}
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


def _changed(git: Git) -> list[str]:
    """Submodules are not looked into, since git would obey their configuration."""
    return git.fields("diff", "--name-only", "-z", "--no-renames", "--ignore-submodules=all")


def _with_folders(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]


def _under(path: str, places: set[str]) -> bool:
    return not places.isdisjoint(_with_folders(path))
