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

_SUFFIX = r"\.[A-Za-z0-9]{1,10}"
_MENTION = re.compile(
    r"\[\[(?P<wiki>[^\[\]\n]+)\]\]"
    r"|\[[^\[\]\n]*\]\((?:<(?P<angled>[^<>\n]+)>|(?P<link>(?:[^()\n]|\([^()\n]*\))+?))(?: \"[^\"\n]*\")?\)"
    r"|(?<![\w+.-])(?:[a-z][a-z+.-]*://|www\.|[\w+.-]+@)\S+"
    rf"|(?<!\w)[`\"'\u201c\u2018](?P<quoted>[^`\"\u201c\u201d\n]{{1,300}}?{_SUFFIX})[`\"'\u201d\u2019](?!\w)"
    rf"|(?P<suffix>(?<=\S){_SUFFIX})(?![A-Za-z0-9_/]|[.-][A-Za-z0-9])"
)
_NAME_START = re.compile(r"(?<![^\W\u0e00-\u0eff\u3040-\u9fff])(?<![./\\~-])\S")
"""Thai, Chinese and Japanese put no space before a name."""
_SEARCHED = (*KINDS, ".md", ".txt")
"""Names that are looked for in subfolders too. "Node.js" and "example.com" are not worth the search."""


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
        if isinstance(entry, Entry) and not (entry.is_folder and not entry.why_not):
            if why := folder.why_not(entry):
                left_out[written] = why
            else:
                files[folder.name_of(entry.path)] = entry.path
        elif isinstance(entry, str) and entry:
            left_out[written] = entry
        if entry or not mention["suffix"]:
            start = mention.end()
    return Found(list(files.items()), list(left_out.items()))


def _resolve(mention: re.Match[str], before: str, folder: Folder) -> tuple[str, Entry | str]:
    """What was written, and its file or else why it has none. With no reason, it was no file's name."""
    missing = "not in the list's folder"
    if wiki := mention["wiki"]:
        name = re.split(r"\\?\||#|\^", wiki)[0].strip()
        return f"[[{name}]]", name and (_look_up([f"{name}.md", name], folder, anywhere=True) or missing)
    if link := mention["angled"] or mention["link"]:
        name = valid(unquote(link.partition("#")[0].strip()))
        if not name or re.match(r"[A-Za-z][\w+.-]*:|//|www\.", name):
            return name, ""
        return name, _look_up([name, f"{name}.md"], folder) or missing
    if quoted := mention["quoted"]:
        return quoted, _look_up([quoted], folder)
    if not mention["suffix"]:
        return "", ""  # an address
    # Nothing marks where a bare name starts, and it may hold spaces, so the longest that exists is meant.
    line = before.rpartition("\n")[2]
    names = [line[found.start() :] for found in _NAME_START.finditer(line)]
    for name in names:
        if (entry := _look_up([name], folder)) and (isinstance(entry, Entry) or name.count(" ") < 3):
            return name, entry
    return "", ""


def _look_up(names: list[str], folder: Folder, anywhere: bool = False) -> Entry | str:
    """A path from the folder's top comes first. Otherwise it must be the end of just one path."""
    paths = [posixpath.normpath(name).removeprefix(f"{folder.path}/") for name in names]
    if re.match(r"\.\./|~/|/", paths[0]):
        return "outside the list's folder" if anywhere or paths[0].lower().endswith(_SEARCHED) else ""
    for path in paths:
        if (entry := folder.at(path)) and (entry.why_not or not entry.is_folder):
            return entry
    if not anywhere and not paths[0].lower().endswith(_SEARCHED):
        return ""
    index, complete = folder.by_name
    for path in paths:
        ending = f"/{path.casefold()}"
        entries = index.get(ending.rpartition("/")[2], [])
        fits = [entry for entry in entries if f"/{folder.name_of(entry.path).casefold()}".endswith(ending)]
        if len(fits) > 1:
            some = ", ".join(shown(folder.name_of(entry.path)) for entry in fits[:3])
            return f"the name of {len(fits)} files ({some}); write its path"
        if fits:
            return fits[0]
    return "" if complete or not anywhere else f"not among the first {MAX_ENTRIES:,} files; write its path"
