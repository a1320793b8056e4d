"""A change as people read it. What is too large to show is named, with the command that shows it."""

from typing import NamedTuple

import msgspec

from crows_cli.repository.git import legible, named
from crows_cli.repository.store import Store
from crows_cli.text import count
from crows_shared.protocol.names import clip

MOST_FILES = 200
MOST_LINES = 2000
"""Changed in one file."""
FILE_BYTES = 60_000
DIFF_BYTES = 150_000
SUMMARY_BYTES = 20_000
_OPTIONS = "-r", "-M", "--no-ext-diff", "--no-textconv"


class _File(NamedTuple):
    paths: tuple[str, ...]  # two if it was renamed
    added: int
    removed: int
    binary: bool

    @property
    def name(self) -> str:
        return " => ".join(clip(named(each), 200) for each in self.paths)

    @property
    def size(self) -> str:
        return "binary" if self.binary else f"+{self.added} -{self.removed}"


def describe(store: Store, old: str, new: str, omissions: list[str]) -> tuple[str, str]:
    """The summary and the diff."""
    files = _files(store, old, new)
    whole = f"git diff {old[:12]} {new[:12]}"
    lines = _within([f"{each.name} | {each.size}\n" for each in files[:MOST_FILES]], SUMMARY_BYTES)
    patches = _within(_patches(store, old, new, files[:MOST_FILES], whole), DIFF_BYTES)
    if rest := len(files) - len(lines):
        lines.append(f"[{count(rest, 'more file')}]\n")
    if rest := len(files) - len(patches):
        patches.append(f"[Not shown: {count(rest, 'more file')}. See `{whole}`.]\n")
    added, removed = sum(each.added for each in files), sum(each.removed for each in files)
    total = f"{count(len(files), 'file')} changed, +{added} -{removed}"
    return "".join(lines) + "\n".join((*omissions, total)), "".join(patches)


def _files(store: Store, old: str, new: str) -> list[_File]:
    fields, files = iter(store.git.fields("diff-tree", *_OPTIONS, "-z", "--numstat", old, new)), []
    for field in fields:
        added, removed, path = field.split("\t", 2)
        paths = (path,) if path else (next(fields), next(fields))
        files.append(
            _File(paths, 0, 0, True) if added == "-" else _File(paths, int(added), int(removed), False)
        )
    return files


def _patches(store: Store, old: str, new: str, files: list[_File], whole: str) -> list[str]:
    """One for each file. A file at a time, so that no more is read than can be shown."""
    patches, size = [], 0
    for file in files:
        patch = ""
        if file.added + file.removed <= MOST_LINES:
            patch = legible(store.git.raw("diff-tree", *_OPTIONS, "-p", old, new, "--", *file.paths))
        if not patch or encoded_size(patch) > FILE_BYTES:
            header = f"diff --git a/{named(file.paths[0])} b/{named(file.paths[-1])}"
            patch = f"{header}\n[Not shown: a large change, {file.size}. See `{whole}`.]\n"
        patches.append(patch)
        if (size := size + len(patch)) > DIFF_BYTES:
            break
    return patches


def _within(parts: list[str], most: int) -> list[str]:
    for index, part in enumerate(parts):
        if (most := most - encoded_size(part)) < 0:
            return parts[:index]
    return parts


def encoded_size(text: str) -> int:
    return len(msgspec.json.encode(text))
