"""Which of a folder's files may be given to crows. One rule decides, for walks and for names alike."""

import os
import subprocess
import unicodedata
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from crows_shared.documents import kinds

MAX_ENTRIES = 100_000
"""Looked at in search of a name. A list may lie in a folder as large as the owner's home."""

Rules = tuple[tuple[Path, GitIgnoreSpec], ...]
"""Ignore files with the folder that each applies to, the strongest first."""


class Entry(NamedTuple):
    path: Path
    is_folder: bool
    why_not: str  # why it is left out, whatever it holds


class Folder:
    """Lists each folder within it at most once. `home` is the flock's own, which holds its secrets."""

    def __init__(self, path: Path, home: Path | None = None) -> None:
        self.path = Path(os.path.realpath(path))
        self._home = home and Path(os.path.realpath(home))
        self._listings: dict[Path, dict[str, Entry]] = {}
        self._rules: dict[Path, Rules] = {}

    def name_of(self, path: Path) -> str:
        return valid(str(path.relative_to(self.path)))

    def walk(self) -> Iterator[Entry]:
        """Its files, and whatever is left out. Those nearest the top come first."""
        waiting = deque([self.path])
        while waiting:
            for entry in self._listing(waiting.popleft()).values():
                if entry.is_folder and not entry.why_not:
                    waiting.append(entry.path)
                else:
                    yield entry

    def at(self, relative: str) -> Entry | None:
        """The entry at a path with no "..", or the one on the way to it that is left out."""
        entry = Entry(self.path, True, "")
        for part in relative.split("/"):
            if entry.why_not:
                return entry
            if not entry.is_folder or (found := self._listing(entry.path).get(valid(part))) is None:
                return None
            entry = found
        return entry

    def why_not(self, entry: Entry) -> str:
        """Why it is left out, or nothing if it is a document to read."""
        if entry.why_not:
            return entry.why_not
        try:
            if entry.path.is_symlink() and (why := self._why_not_link(entry.path)):
                return why
            with entry.path.open("rb") as file:
                return kinds.why_no_document(entry.path.name, file.read(kinds.HEAD_BYTES))
        except OSError as error:
            return f"unreadable ({error.strerror})"

    @cached_property
    def by_name(self) -> tuple[dict[str, list[Entry]], bool]:
        """The files that are not left out, by their last name in any case, and whether these are all."""
        index: dict[str, list[Entry]] = {}
        for seen, entry in enumerate(self.walk()):
            if seen == MAX_ENTRIES:
                return index, False
            if not entry.why_not:
                index.setdefault(valid(entry.path.name).casefold(), []).append(entry)
        return index, True

    def _why_not_link(self, link: Path) -> str:
        target = Path(os.path.realpath(link))
        if not target.is_relative_to(self.path):
            return "a link that leads outside the folder"
        if target.is_dir():
            return "a link to a folder"
        entry = self.at(str(target.relative_to(self.path)))
        if entry is None or target.is_symlink():
            return "a broken link"
        return entry.why_not and f"a link to a file that is {entry.why_not}"

    def _listing(self, folder: Path) -> dict[str, Entry]:
        if folder not in self._listings:
            rules = self._rules[folder] = _own_rules(folder) + (
                _rules_above(folder) if folder == self.path else self._rules[folder.parent]
            )
            with os.scandir(folder) as entries:
                found = sorted(entries, key=lambda entry: entry.name)
            self._listings[folder] = {valid(entry.name): self._entry(entry, rules) for entry in found}
        return self._listings[folder]

    def _entry(self, found: os.DirEntry[str], rules: Rules) -> Entry:
        path, is_folder, why = Path(found.path), found.is_dir(follow_symlinks=False), ""
        if self._home in (path, path.parent):
            why = "the flock's own data"
        elif found.name.startswith("."):
            why = "hidden"
        elif found.name.endswith(".crows.md"):
            why = "the flock's own results"
        elif found.name.startswith("~$"):
            why = "an Office lock file"
        elif _is_ignored(found.path + "/" * is_folder, rules):
            why = "ignored by git"
        elif is_folder and not os.access(path, os.R_OK | os.X_OK):
            why = "unreadable (Permission denied)"
        elif not (is_folder or found.is_symlink() or found.is_file()):
            why = "a pipe, socket or device"
        return Entry(path, is_folder, why)


def valid(name: str) -> str:
    """A file's name as Unicode in the form that people type, whatever bytes the disk holds."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _is_ignored(path: str, rules: Rules) -> bool:
    for folder, spec in rules:
        if (ignored := spec.check_file(path[len(str(folder)) :].lstrip("/")).include) is not None:
            return ignored
    return False


def _own_rules(folder: Path) -> Rules:
    return _rules_in(folder / ".gitignore", folder)


def _rules_in(file: Path, folder: Path, sparing: Path | None = None) -> Rules:
    if not os.path.isfile(file):
        return ()
    patterns: list[Any] = []
    for line in file.read_text("utf-8-sig", "surrogateescape").splitlines():
        with suppress(ValueError):  # git passes over a pattern that is not valid
            spec = GitIgnoreSpec.from_lines([line])
            if not (sparing and sparing != folder and spec.match_file(f"{sparing.relative_to(folder)}/")):
                patterns += spec.patterns
    return ((folder, GitIgnoreSpec(patterns)),)


def _rules_above(folder: Path) -> Rules:
    """Those of its repository. The owner chose this folder, so none applies that ignores it as a whole."""
    way = [folder, *folder.parents]
    top = next((above for above in way if os.path.exists(above / ".git")), None)
    if top is None:
        return ()
    sources = [(above / ".gitignore", above) for above in way[1 : way.index(top) + 1]]
    sources += [(file, top) for file in _personal_ignore_files(top)]
    return tuple(rule for file, base in sources for rule in _rules_in(file, base, sparing=folder))


def _personal_ignore_files(top: Path) -> list[Path]:
    def git(*arguments: str) -> str:
        with suppress(FileNotFoundError):  # neither command runs anything that a repository configures
            done = subprocess.run(["git", *arguments], cwd=top, capture_output=True, check=False)
            return os.fsdecode(done.stdout).strip()
        return ""

    usual = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", "ignore")
    return [
        top / (git("rev-parse", "--git-path", "info/exclude") or ".git/info/exclude"),
        top / (git("config", "--path", "core.excludesFile") or usual),
    ]
