"""A unified diff as files and lines, for whatever draws it."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

LineKind = Literal["added", "removed", "same", "hunk", "note"]

_FILE = "diff --git "
_FILES = re.compile(rf"^(?={_FILE})", re.MULTILINE)
_ONE_NAME = re.compile(r'("?)a/(.*)\1 \1b/\2\1')
_KINDS: dict[str, LineKind] = {"+": "added", "-": "removed", " ": "same", "": "same", "@": "hunk"}


class FileDiff(NamedTuple):
    name: str  # empty for what precedes the first file
    lines: list[tuple[LineKind, str]]


def files(diff: str) -> list[FileDiff]:
    found = []
    for part in _parts(diff):
        lines = part.removesuffix("\n").split("\n")
        names = lines.pop(0).removeprefix(_FILE) if part.startswith(_FILE) else ""
        same = _ONE_NAME.fullmatch(names)
        found.append(FileDiff(same[2] if same else names, list(_lines(lines, in_header=bool(names)))))
    return found


def within(diff: str, characters: int) -> tuple[str, int]:
    """The whole files that fit, in order, and how many do not. So a lock file does not hide the code."""
    parts, kept = _parts(diff), set()
    for place in sorted(range(len(parts)), key=lambda place: len(parts[place])):
        if (characters := characters - len(parts[place])) >= 0:
            kept.add(place)
    return "".join(parts[place] for place in sorted(kept)), len(parts) - len(kept)


def _parts(diff: str) -> list[str]:
    return [part for part in _FILES.split(diff) if part]


def _lines(lines: list[str], in_header: bool) -> Iterator[tuple[LineKind, str]]:
    """Of a header, all but the lines that repeat the name or give hashes."""
    for line in lines:
        in_header = in_header and not line.startswith("@@")
        if not in_header:
            yield _KINDS.get(line[:1], "note"), line
        elif not line.startswith(("index ", "--- ", "+++ ")):
            yield "note", line
