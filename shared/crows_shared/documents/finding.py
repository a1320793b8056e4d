"""Which files the owner means: those in the paths that were attached, and those that an item names."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from crows_shared.documents.folders import MAX_ENTRIES, Entry, Folder, valid
from crows_shared.documents.kinds import KINDS, MAX_FILES
from crows_shared.errors import Refusal
from crows_shared.files import refusing_errors, shown

__all__ = ["Folder", "Found", "find", "named_in"]

_SUFFIX = r"\.[A-Za-z][A-Za-z0-9]{0,9}"
_IN_QUOTES = r"(?:[^`\"'\u201c\u201d\u2018\u2019\n]|(?<=\w)['\u2019](?=\w))"
_MENTION = re.compile(
    r"\[\[(?P<wiki>[^\[\]\n]+)\]\]"
    r"|\[[^\[\]\n]*\]\((?:<(?P<angled>[^<>\n]+)>|(?P<link>(?:[^()\n]|\([^()\n]*\))+?))(?: \"[^\"\n]*\")?\)"
    r"|(?<![\w+.-])(?:[a-z][a-z+.-]*://|www\.|[\w+.-]+@)\S+"
    r"|`(?P<code>[^`\s]+)`"
    rf"|(?<!\w)[`\"'\u201c\u2018](?P<quoted>{_IN_QUOTES}{{1,300}}?{_SUFFIX})[`\"'\u201d\u2019](?!\w)"
    rf"|(?P<suffix>{_SUFFIX})(?![A-Za-z0-9_/]|[.-][A-Za-z0-9])"
)
_NAME_START = re.compile(r"(?<![^\W\u0e00-\u0eff\u3040-\u9fff])(?<![./\\~-])\S")
"""Thai, Chinese and Japanese put no space before a name."""
_SEARCHED = (*KINDS, ".md", ".txt")
"""Names that are looked for in subfolders too. "Node.js" and "example.com" are not worth the search."""
_MOST_WORDS = 30
_OUTSIDE = "outside the list's folder"


class Found(NamedTuple):
    files: list[tuple[str, Path]]
    left_out: list[tuple[str, str]]  # the name, and words that follow "NAME is". A folder's name ends in "/"


def find(paths: Iterable[Path], home: Path | None = None) -> Found:
    """A file that is given directly is never left out. `home` is the flock's own folder."""
    chosen: dict[Path, tuple[str, Path]] = {}
    left_out: dict[Path, tuple[str, str]] = {}
    for given in paths:
        with refusing_errors(shown(str(given))):
            given.stat()
            for name, path, why in _files_in(given, home):
                key = Path(os.path.realpath(path.parent), path.name) if path == given else path
                if why:
                    left_out[key] = (name, why)
                else:
                    chosen.setdefault(key, (name, path))
                if len(chosen) > MAX_FILES:
                    raise Refusal(f"There are more than {MAX_FILES:,} files. Attach smaller folders.", 413)
    return Found(_unique(chosen), [entry for key, entry in left_out.items() if key not in chosen])


def _files_in(given: Path, home: Path | None) -> Iterator[tuple[str, Path, str]]:
    if not given.is_dir():
        yield valid(given.name), given, ""
        return
    folder = Folder(given, home)
    for entry in folder.walk():
        yield folder.name_of(entry.path) + "/" * entry.is_folder, entry.path, folder.why_not(entry)


def _unique(chosen: dict[Path, tuple[str, Path]]) -> list[tuple[str, Path]]:
    """Files of one name are told apart by the folders that they lie in, as 2024/report.pdf is."""
    names = {key: name for key, (name, _) in chosen.items()}
    while True:
        uses = Counter(names.values())
        longer = {
            key: valid("/".join(key.parts[-name.count("/") - 2 :]))
            for key, name in names.items()
            if uses[name] > 1 and name.count("/") + 2 < len(key.parts)
        }
        if not longer:
            break
        names |= longer
    found: dict[str, Path] = {}
    for key, name in names.items():  # only names that are not valid Unicode can still be the same
        tries = (name if n == 1 else f"({n}) {name}" for n in count(1))
        found[next(free for free in tries if free not in found)] = chosen[key][1]
    return list(found.items())


def named_in(text: str, folder: Folder) -> Found:
    """The files under `folder` that an item names. Give all of a list's items the same `Folder`."""
    files: dict[str, Path] = {}
    left_out: dict[str, str] = {}
    text, start = valid(text), 0
    for mention in _MENTION.finditer(text):
        with refusing_errors(shown(str(folder.path))):
            written, entry = _resolve(mention, text[max(start, mention.end() - 300) : mention.end()], folder)
        if isinstance(entry, Entry):
            if why := folder.why_not(entry):
                left_out[written] = why
            else:
                files[folder.name_of(entry.path)] = entry.path
        elif entry:
            left_out[written] = entry
        if entry or not mention["suffix"]:
            start = mention.end()
    return Found(list(files.items()), list(left_out.items()))


def _resolve(mention: re.Match[str], before: str, folder: Folder) -> tuple[str, Entry | str]:
    """What was written, and its file or else why it has none. With no reason, it was no file's name."""
    if wiki := mention["wiki"]:
        name = re.split(r"\\?\||#|\^", wiki)[0].strip()
        tries = ([f"{name}.md"], [name], [name + suffix for suffix in _SEARCHED])
        entries = (_look_up(names, folder, anywhere=True) for names in tries)
        return f"[[{name}]]", name and (next(filter(None, entries), "") or _missing(folder))
    if link := mention["angled"] or mention["link"]:
        name = valid(unquote(link.partition("#")[0].strip()))
        if not name or re.match(r"[A-Za-z][\w+.-]*:|//|www\.", name):
            return name, ""
        return name, _look_up([name], folder) or _look_up([f"{name}.md"], folder) or _missing(folder)
    if quoted := mention["quoted"] or mention["code"]:
        return quoted, _look_up([quoted], folder)
    if not mention["suffix"]:
        return "", ""  # an address
    # Nothing marks where a bare name starts, and it may hold spaces, so the longest that exists is meant.
    line = before.rpartition("\n")[2]
    for name in [line[found.start() :] for found in _NAME_START.finditer(line)][-_MOST_WORDS:]:
        entry = _look_up([name], folder)
        # With a space in it, a path that starts somewhere forbidden is more likely a sentence.
        if entry and not (
            " " in name and (entry == _OUTSIDE or (isinstance(entry, Entry) and entry.is_folder))
        ):
            return name, entry
    return "", ""


def _look_up(names: list[str], folder: Folder, anywhere: bool = False) -> Entry | str:
    """The one file with any of these names. A path from the folder's top comes before the end of a path."""
    paths = [posixpath.normpath(name).removeprefix(f"{folder.path}/") for name in names]
    searched = anywhere or paths[0].lower().endswith(_SEARCHED)
    if paths[0].startswith(("../", "~/", "/")):
        return _OUTSIDE if searched else ""
    found = [entry for path in paths if (entry := folder.at(path)) and (entry.why_not or not entry.is_folder)]
    if not found and searched:
        found = [entry for path in paths for entry in folder.ending_in(path)]
    if len(found := list(dict.fromkeys(found))) > 1:
        some = ", ".join(shown(folder.name_of(entry.path)) for entry in found[:3])
        return f"the name of {len(found)} files ({some}); write its path"
    return found[0] if found else ""


def _missing(folder: Folder) -> str:
    if folder.is_too_large:
        return f"not among the first {MAX_ENTRIES:,} files of the list's folder; write its path"
    return "not in the list's folder"
