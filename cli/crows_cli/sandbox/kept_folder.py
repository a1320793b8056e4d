"""In a folder that the owner keeps, what would run unasked is read-only. What appears is renamed."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO

from crows_cli.sandbox import run_unasked
from crows_cli.sandbox.mounts import real
from crows_cli.sandbox.private import repository_top
from crows_cli.text import note

_watches: dict[Path, list[run_unasked.Watch]] = {}


@asynccontextmanager
async def watching(
    folder: Path, hidden: set[Path], reports: IO[bytes]
) -> AsyncIterator[tuple[set[Path], int]]:
    """Gives what to make read-only, and a descriptor for the sandbox to hold.

    Neither a link nor a path that does not exist can be made read-only, so what appears there is renamed
    afterwards. If `crows` is killed, a process that waits for that descriptor to close does it.
    """
    under_way = _watches.setdefault(folder, [])
    earlier = under_way[:1]
    guarded, watch = await asyncio.to_thread(_survey, folder, hidden)
    watch = (*earlier, *under_way, watch)[0]  # what another slot's agent has made is not the owner's
    waited_for, held = os.pipe()
    with open(waited_for, "rb"), open(held, "wb"), tempfile.TemporaryFile("w+") as orders:
        json.dump(watch, orders)
        orders.seek(0)
        with _start(orders, waited_for, reports.fileno()) as watcher:
            under_way.append(watch)
            try:
                yield guarded, held
            finally:
                try:
                    await asyncio.to_thread(_rename_new, watch)
                finally:
                    under_way.remove(watch)
                    watcher.kill()


def _start(orders: IO[str], *descriptors: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", run_unasked.__file__, *map(str, descriptors)],
        stdin=orders,
        stdout=subprocess.DEVNULL,
        cwd="/",
        pass_fds=descriptors,
        start_new_session=True,
    )


def _rename_new(watch: run_unasked.Watch) -> None:
    for sentence in run_unasked.rename_new(watch):
        note(sentence)


def _survey(folder: Path, hidden: set[Path]) -> tuple[set[Path], run_unasked.Watch]:
    """All of `.git`: besides hooks and settings, its index and a rebase's list can name what git runs."""
    skipped = list(map(str, hidden))
    with run_unasked.search(str(folder), skipped) as found:
        paths = set(map(Path, found))
        tops = [path.parent for path in paths if path.name == ".git" and os.access(path.parent, os.X_OK)]
        for top in filter(None, (*tops, repository_top(folder.parent))):
            paths |= _named_by_git(top)
        guarded = {path for path in map(real, paths) if folder in path.parents}
        watched = {*found, *map(str, guarded)}
        before = {path: run_unasked.mark(path) for path in watched}
    shown = {path for path in guarded if os.path.exists(path) and hidden.isdisjoint(path.parents)}
    return shown, run_unasked.Watch(str(folder), skipped, before)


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
