"""In a folder that the owner keeps, the files that git, a shell, an editor or an agent runs unasked."""

import os
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crows_cli.sandbox.mounts import real
from crows_cli.sandbox.private import repository_top
from crows_cli.text import note

_RUN_UNASKED = [
    ".git",
    ".husky",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    ".claude",
    ".mcp.json",
    ".codex",
    ".envrc",
    ".vscode",
    ".crows",
]


def guarded(folder: Path) -> set[Path]:
    """All of `.git`: besides hooks and settings, its index and a rebase's list can name what git runs."""
    paths = {folder / name for name in _RUN_UNASKED}
    for parent, folders, files in os.walk(folder):  # submodules, and other repositories inside
        if ".git" in folders or ".git" in files:
            paths |= {Path(parent, ".git"), *_named_by_git(Path(parent))}
        folders[:] = set(folders) - {".git", "node_modules", ".venv"}
    if top := repository_top(folder.parent):
        paths |= _named_by_git(top)
    return {path for path in map(real, paths) if path.is_relative_to(folder) and path != folder}


@contextmanager
def watching(paths: set[Path]) -> Iterator[None]:
    """A path that does not exist cannot be made read-only, so what appears there is renamed afterwards."""
    before = {path: _link(path) for path in paths if os.path.lexists(path)}
    try:
        yield
    finally:
        for path in paths:
            if os.path.lexists(path) and before.get(path, "") != _link(path):
                aside = path.rename(f"{path}.from-agent-{uuid.uuid4().hex[:6]}")
                note(f"  {path} could run outside the sandbox, so it was renamed to {aside.name}.")


def links(folder: Path) -> set[Path]:
    """A link cannot be made read-only either."""
    return {folder / name for name in _RUN_UNASKED if (folder / name).is_symlink()}


def _link(path: Path) -> str | None:
    return os.readlink(path) if path.is_symlink() else None


def _named_by_git(top: Path) -> set[Path]:
    """Its folders, its hooks and its included settings, any of which may lie in the working tree."""
    places = _git(top, "rev-parse", "--git-dir", "--git-common-dir", "--git-path", "hooks").splitlines()
    paths = {top / place for place in places}
    if places and (hooks := top / places[-1]).is_dir():
        paths |= {hook for hook in hooks.iterdir() if hook.is_symlink()}
    words = _git(top, "config", "-z", "--show-origin", "--get-regexp", r"^include(if\..*)?\.path$").split(
        "\0"
    )
    for origin, entry in zip(words[::2], words[1::2], strict=False):
        paths.add((top / origin.removeprefix("file:")).parent / os.path.expanduser(entry.partition("\n")[2]))
    return paths


def _git(top: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], cwd=top, stdin=subprocess.DEVNULL, capture_output=True)
    except FileNotFoundError:  # with no git, nothing reads them
        return ""
    return os.fsdecode(done.stdout)
