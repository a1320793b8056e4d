"""The files that git, a shell, an editor or an agent runs unasked, and the renaming of new ones.

This also runs as a script that outlives `crows`, so it imports only the standard library.
"""

import json
import os
import select
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

_NAMES = {
    *(".git", ".husky", ".pre-commit-config.yaml", "lefthook.yml"),
    *(".claude", ".mcp.json", ".codex", ".envrc", ".vscode", ".crows"),
}
_OF_A_BARE_REPOSITORY = {"HEAD", "config", "hooks", "commondir"}
_PACKAGES = {"node_modules", ".venv"}  # which come with their authors' settings


class Watch(NamedTuple):
    folder: str
    skipped: list[str]
    before: dict[str, str | None]  # the mark of each path


def mark(path: str) -> str | None:
    """Where it leads if it is a link, and None if it is not there."""
    return os.readlink(path) if os.path.islink(path) else "" if os.path.lexists(path) else None


@contextmanager
def search(top: str, skipped: list[str]) -> Iterator[list[str]]:
    """All such files, at any depth. Until the block ends, no folder's mode keeps them out of reach."""
    found, waiting = list[str](), [(top, _NAMES)]
    with ExitStack() as modes:
        while waiting:
            folder, wanted = waiting.pop()
            with suppress(OSError):
                _allow(folder, os.R_OK | os.X_OK, modes)
                entries = {entry.name: entry for entry in os.scandir(folder)}
                is_bare = "HEAD" in entries and ("refs" in entries or "commondir" in entries)
                for name, entry in entries.items():
                    if name in wanted or (is_bare and name in _OF_A_BARE_REPOSITORY):
                        found.append(entry.path)
                    elif entry.is_dir(follow_symlinks=False) and entry.path not in skipped:
                        waiting.append((entry.path, {".git"} if name in _PACKAGES else wanted))
        yield found


def rename_new(watch: Watch) -> list[str]:
    """A sentence for each."""
    said = []
    with search(watch.folder, watch.skipped) as found, ExitStack() as modes:
        for path in sorted({*found, *watch.before}):
            if mark(path) not in (None, watch.before.get(path)):
                try:
                    _allow(os.path.dirname(path), os.W_OK, modes)
                    os.rename(path, aside := f"{path}.from-agent-{os.urandom(3).hex()}")
                    outcome = f"so it was renamed to {os.path.basename(aside)}"
                except OSError as error:
                    outcome = f"and could not be renamed: {error.strerror}"
                said.append(f"  {path} could run outside the sandbox, {outcome}.")
    return said


def _allow(folder: str, access: int, modes: ExitStack) -> None:
    if not os.access(folder, access):
        mode = stat.S_IMODE(os.stat(folder).st_mode)
        os.chmod(folder, mode | access << 6)
        modes.callback(_restore, folder, mode)


def _restore(folder: str, mode: int) -> None:
    with suppress(OSError):  # it may have been renamed
        os.chmod(folder, mode)


def _outlive(pipe: int, reports: int) -> None:
    """The pipe ends once `crows` and bubblewrap have, and the sandbox's first process after all others."""
    watch = Watch(*json.load(sys.stdin))
    while os.read(pipe, 4096):
        pass
    with suppress(OSError, ValueError, KeyError):
        first = json.loads(os.pread(reports, 65536, 0).partition(b"\n")[0])["child-pid"]
        select.select([os.pidfd_open(first)], [], [], 10)
    for sentence in rename_new(watch):
        print("".join(each if each.isprintable() else "?" for each in sentence), file=sys.stderr)


if __name__ == "__main__":
    _outlive(*map(int, sys.argv[1:]))
