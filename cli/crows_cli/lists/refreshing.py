"""Keeping the results files on this machine up to date with their lists."""

import asyncio
import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from crows_cli.attach import Client
from crows_cli.lists.results_file import ResultsFile
from crows_cli.text import note
from crows_shared.errors import Refusal

if TYPE_CHECKING:
    from crows_gateway.gateway import Gateway
    from crows_shared.fold import Entry

GATHER_CHANGES = 0.5
"""Seconds between writes, so that a busy list is not written out for every event."""


async def refresh(client: Client, only: Container[str] | None = None) -> list[Path]:
    """Update the results files on this machine, of all lists or `only` some. Returns those that changed."""
    known, changed = await client.list_keys(), []
    for id, key in known.keys.items():
        if (only is not None and id not in only) or not os.path.isfile(path := Path(known.folder, key)):
            continue
        for results in map(ResultsFile, dict.fromkeys([path, path.resolve()])):
            try:
                with results.turn() as ours:
                    if ours and await asyncio.to_thread(results.update, await client.report(id)):
                        changed.append(results.path)
            except Refusal as refusal:
                note(refusal.message)
    return changed


async def results_path(client: Client, id: str) -> Path | None:
    """Where a list's results are, if on this machine."""
    known = await client.list_keys()
    if id not in known.keys or not os.path.isfile(path := Path(known.folder, known.keys[id])):
        return None
    return results.path if (results := ResultsFile(path)).is_sealed() else None


async def keep_fresh(gateway: "Gateway") -> None:
    """Let results files follow their lists, whichever door a change came through."""
    from crows_gateway.operations.owner import Owner
    from crows_shared.protocol.events import Finished, Listed, Paused, Reviewed

    flock, stale = gateway.flock, set(gateway.archive.list_keys())

    def notice(entries: "list[Entry]") -> None:
        stale.update(flock.jobs[job].nest for job in flock.touched if job in flock.jobs)
        for entry in entries:
            match entry.event:
                case Listed(id=nest) | Finished(nest=nest):
                    stale.add(nest)
                case Reviewed(job=job) if (row := gateway.archive.job(job)) and row.finished:
                    stale.add(row.finished.nest)
                case Paused():
                    stale.update(run.id for run in flock.runs.values() if run.jobs)

    gateway.follower.listeners.append(notice)
    while True:
        await gateway.follower.until(lambda: stale)
        lists = stale.copy()
        stale.clear()
        with suppress(OSError):  # a note for a terminal that has gone must not stop the flock
            await refresh(Owner(gateway), lists)
        await asyncio.sleep(GATHER_CHANGES)
