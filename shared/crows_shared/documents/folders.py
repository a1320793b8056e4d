"""Which of a folder's files may be given to crows. One rule decides, for walks and for names alike."""

import os
import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from crows_shared.documents import kinds
from crows_shared.documents.ignoring import Rules, is_ignored, own_rules, rules_above, rules_of

MAX_ENTRIES = 100_000
"""Looked at in search of a name. A list may lie in a folder as large as the owner's home."""

_KEY = re.compile(rb"\s*-----BEGIN [A-Z ]*PRIVATE KEY")


class Entry(NamedTuple):
    path: Path
    is_folder: bool
    why_not: str  # why it is left out, whatever it holds


class Folder:
    """Lists each folder within it at most once. `home` is the flock's own, which holds its secrets."""

    def __init__(self, path: Path, home: Path | None = None) -> None:
        self.path = Path(os.path.realpath(path))
        self.is_too_large = False  # to search by name, as a search has found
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
                head = file.read(kinds.HEAD_BYTES)
        except OSError as error:
            return f"unreadable ({error.strerror})"
        return "a private key" if _KEY.match(head) else kinds.why_no_document(entry.path.name, head)

    def ending_in(self, relative: str) -> list[Entry]:
        """The files whose path ends with this one, in any case. The first call walks the whole folder."""
        ending = f"/{relative.casefold()}"
        entries = self._index.get(ending.rpartition("/")[2], [])
        return [entry for entry in entries if f"/{self.name_of(entry.path).casefold()}".endswith(ending)]

    @cached_property
    def _index(self) -> dict[str, list[Entry]]:
        index: dict[str, list[Entry]] = {}
        entries = self.walk()
        for entry in islice(entries, MAX_ENTRIES):
            if not entry.why_not:
                index.setdefault(valid(entry.path.name).casefold(), []).append(entry)
        self.is_too_large = next(entries, None) is not None
        return index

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
            rules = self._rules[folder] = own_rules(folder) + (
                rules_above(folder) if folder == self.path else self._rules[folder.parent]
            )
            with os.scandir(folder) as entries:
                found = sorted(entries, key=lambda entry: entry.name)
            self._listings[folder] = {valid(entry.name): self._entry(entry, rules) for entry in found}
        return self._listings[folder]

    def _entry(self, found: os.DirEntry[str], rules: Rules) -> Entry:
        path, is_folder, why = Path(found.path), found.is_dir(follow_symlinks=False), ""
        if self._home in (path, path.parent):
            why = "the flock's own data"
        elif by_name := _why_not_named(found.path, found.name, is_folder, rules):
            why = by_name
        elif is_folder and not os.access(path, os.R_OK | os.X_OK):
            why = "unreadable (Permission denied)"
        elif not (is_folder or found.is_symlink() or found.is_file()):
            why = "a pipe, socket or device"
        return Entry(path, is_folder, why)


def why_left_out(names: list[str], ignore_files: dict[PurePosixPath, str]) -> list[str]:
    """For a folder that lies elsewhere, and is known only by its files' names and its ignore files' text."""
    own = {Path("/", folder): rules_of(text, Path("/", folder)) for folder, text in ignore_files.items()}

    @cache
    def why_not(path: Path, is_folder: bool) -> str:
        rules = tuple(rule for above in path.parents for rule in own.get(above, ()))
        return path.name and (
            why_not(path.parent, True) or _why_not_named(str(path), path.name, is_folder, rules)
        )

    return [why_not(Path("/", name), False) or kinds.why_no_document(name, b" ") for name in names]


def _why_not_named(path: str, name: str, is_folder: bool, rules: Rules) -> str:
    if name.startswith("."):
        return "hidden"
    if name.endswith(".crows.md"):
        return "the flock's own results"
    if name.endswith(".env") and not is_folder:
        return "a file of settings that may be secret"
    if name.startswith("~$"):
        return "an Office lock file"
    return "ignored by git" if is_ignored(path, is_folder, rules) else ""


def valid(name: str) -> str:
    """A file's name as Unicode in the form that people type, whatever bytes the disk holds."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())
