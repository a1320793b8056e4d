"""Trees and commits, made in the owner's object folder through a git directory of the flock's own.

That directory has no configuration, so whatever driver or filter an agent's `.gitattributes` names, there
is none to run. No sandboxed process can write to it.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from crows_cli.repository.git import Git, ended
from crows_cli.repository.origin import Origin

CACHES = (
    *("__pycache__/", "*.pyc", "*.egg-info/", ".venv/", ".tox/", ".nox/", ".coverage", ".hypothesis/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", "node_modules/", ".eslintcache", ".nyc_output/"),
    *(".gradle/", ".DS_Store"),
)
"""Ignored unless a .gitignore says otherwise."""


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def exists(self) -> bool:
        return self.mode != "000000"

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Edit(NamedTuple):
    path: str
    old: Entry
    new: Entry


class Merge(NamedTuple):
    tree: str  # with conflict markers
    conflicts: list[str]


class Store:
    def __init__(self, origin: Origin, folder: Path) -> None:
        self.origin, self._folder = origin, folder
        self._ignored = "\n".join((*CACHES, origin.ignored()))
        self._tags = origin.git.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        self._name, self._email = origin.identity()
        self.write_directory(folder / "git", "refs/heads/none")
        self.git = Git(folder).using(
            GIT_DIR=folder / "git",
            GIT_OBJECT_DIRECTORY=origin.objects,
            GIT_CONFIG_GLOBAL=os.devnull,
            GIT_CONFIG_NOSYSTEM="1",
            GIT_ATTR_NOSYSTEM="1",
            HOME=folder,
            XDG_CONFIG_HOME=folder,
        )

    def write_directory(self, folder: Path, ref: str, commit: str = "") -> None:
        """A git directory that borrows the owner's objects. Tags are there for `git describe`."""
        name, email = (each.replace("\\", "\\\\").replace('"', '\\"') for each in (self._name, self._email))
        shallow = self.origin.common / "shallow"
        files = {
            "HEAD": f"ref: {ref}\n",
            "config": (
                f"[core]\nrepositoryformatversion = {int(self.origin.object_format != 'sha1')}\n"
                f'quotePath = false\n[user]\nname = "{name}"\nemail = "{email}"\n[gc]\nauto = 0\n'
            ),
            "info/exclude": self._ignored,
            "objects/info/alternates": f"{self.origin.objects}\n",
        }
        if self.origin.object_format != "sha1":
            files["config"] += f"[extensions]\nobjectformat = {self.origin.object_format}\n"
        if commit:
            files |= {ref: f"{commit}\n", "packed-refs": self._tags}
        if shallow.exists():
            files["shallow"] = shallow.read_text()
        (folder / "refs").mkdir(parents=True)
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(os.fsencode(text))

    def tree(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def has(self, commit: str) -> bool:
        return bool(self.git("rev-parse", "-q", "--verify", f"{commit}^{{commit}}", may_fail=True))

    def contains(self, commit: str, ancestor: str) -> bool:
        return not self.git("rev-list", "-1", ancestor, f"^{commit}")

    def read(self, entry: Entry) -> str:
        return self.git.raw("cat-file", "blob", entry.id) if entry.is_file else ""

    def read_at(self, commit: str, path: str) -> str:
        """`path` is from the folder in which commands run. Empty if there is no such file."""
        asked = f"{commit}:{self.origin.subfolder}{path}\n"
        header, _, text = self.git.raw("cat-file", "--batch", feed=asked).partition("\n")
        return text if header.split()[1] == "blob" else ""

    def write(self, text: str) -> str:
        return self.git("hash-object", "-w", "--stdin", feed=text)

    def commit(self, tree: str, parents: list[str], message: str, author: str = "") -> str:
        git = self.git.using(GIT_AUTHOR_NAME=author) if author else self.git
        options = (word for each in dict.fromkeys(parents) for word in ("-p", each))
        return git("commit-tree", tree, *options, feed=message.replace("\0", "").strip() + "\n")

    def edits(self, old: str, new: str, *options: str) -> list[Edit]:
        fields = self.git.fields("diff-tree", "-r", "-z", *options, old, new)
        sides = (each[1:].split() for each in fields[::2])
        return [
            Edit(path, Entry(each[0], each[2]), Entry(each[1], each[3]))
            for each, path in zip(sides, fields[1::2], strict=True)
        ]

    def replace(self, tree: str, entries: Mapping[str, Entry]) -> str:
        with self.index() as index:
            git = self.git.using(GIT_INDEX_FILE=index)
            git("read-tree", tree)
            lines = ended(f"{each.mode} {each.id}\t{path}" for path, each in entries.items())
            git("update-index", "-z", "--index-info", feed=lines)
            return git("write-tree")

    def commit_change(self, tree: str, parent: str, message: str, base: str) -> str:
        """`base` is the commit of the list's branch against which it is a change."""
        return self.commit(tree, [parent], f"{message.strip() or 'Change'}\n\nCrows-Base: {base}")

    def base(self, change: str) -> str:
        """Not git's merge base, by which work that has since been dropped from the branch would return."""
        return self.git("cat-file", "commit", change).split()[-1]

    def merge(self, base: str, ours: str, theirs: str) -> Merge:
        """`ours` and `theirs` may be trees. Git before 2.40 takes a base only as their common parent."""
        sides = (self.commit(f"{each}^{{tree}}", [base], "Side") for each in (ours, theirs))
        options = "--write-tree", "-z", "--name-only", "--no-messages"
        tree, *conflicts = self.git.fields("merge-tree", *options, *sides, may_fail=True)
        return Merge(tree, conflicts)

    def unresolved(self, old: str, new: str) -> list[str]:
        """Files that gained markers from one of the flock's merges, which names the sides by commit."""
        marker = "^(<{7,}|>{7,}) [0-9a-f]{40}"
        paths = [each.path for each in self.edits(old, new, f"-G{marker}") if each.new.is_file]
        if not paths:
            return []
        found = self.git.fields("grep", "-lzE", marker, new, "--", *paths, may_fail=True)
        return [each.removeprefix(f"{new}:") for each in found]

    @contextmanager
    def index(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            yield Path(folder, "index")
