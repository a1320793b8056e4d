"""Which of the flock's lists a file is, and keeping the results files of those lists up to date."""

import asyncio
import os
from collections.abc import Container, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crows_cli.attach import Client
from crows_cli.lists.results_file import ResultsFile
from crows_cli.text import argument, note
from crows_shared.errors import Refusal
from crows_shared.protocol.views import ListOrder
from crows_shared.todo import Item

if TYPE_CHECKING:
    from crows_gateway.gateway import Gateway
    from crows_shared.fold import Entry

PIPED, PIPED_COMPARED = "stdin:", 20
GATHER_CHANGES = 0.5
"""Seconds between writes, so that a busy list is not written out for every event."""


async def with_key(client: Client, order: ListOrder, file: Path) -> ListOrder:
    """`order`, under the key that the flock knows its file by, however that is reached this time.

    A new key is the file's path. Beside the flock it is relative, so that both can move together.
    """
    known, path = await client.list_keys(), file.parent.resolve() / file.name
    new = argument(path.relative_to(known.folder) if path.is_relative_to(known.folder) else path)
    names, this = (new, argument(path)), file.stat()
    same = [id for id, key in known.keys.items() if key in names or _is_file(known.folder, key, this)]
    if len(same) > 1:  # release 0.1.0 could store one file under several keys
        same = [id for id in same if await _has_results(client, id)] or same
    if not same and (results := ResultsFile(file)).is_sealed():
        note(
            f"This flock does not know the list behind {results.path}, so it starts afresh. "
            "To resume it in another flock, run it from that one's folder, or set CROWS_HOME."
        )
    return replace(order, key=known.keys[same[0]] if same else new)


async def with_piped_key(client: Client, order: ListOrder, items: Sequence[Item]) -> ListOrder:
    """Having no name, it is the latest piped list with which it shares over half of either's items."""
    piped = (each for each in (await client.list_keys()).keys.items() if each[1].startswith(PIPED))
    texts = {item.text for item in items}
    for id, key in islice(piped, PIPED_COMPARED):
        earlier = {item.text for item in (await client.report(id)).items}
        if 2 * len(texts & earlier) > min(len(texts), len(earlier)):
            return replace(order, key=key)
    return replace(order, key=PIPED + sha256(order.text.encode()).hexdigest()[:16])


def _is_file(folder: str, key: str, file: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.stat(os.path.join(folder, key)), file)
    except (OSError, ValueError):  # an API caller's key may be any text
        return False


async def _has_results(client: Client, id: str) -> bool:
    report = await client.report(id)
    return any(item.output for item in (*report.items, *report.earlier))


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
