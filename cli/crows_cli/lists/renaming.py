"""A file under a new name gets the old one's results only if it is that file, or the owner says so."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from crows_cli.attach import Client
from crows_cli.terminal.keyboard import Keyboard
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument, count
from crows_shared.errors import Refusal
from crows_shared.protocol.names import LIST_PREFIX, clip, quoted
from crows_shared.protocol.views import ListKeys, ListOrder
from crows_shared.todo import Item

COMPARED = 50
"""The latest lists whose files are gone, among which a renamed one is looked for."""
_NO_FILES = ("page:", "stdin:")


def _stamp(file: Path) -> str:
    """It outlasts a move, and no copy or later file has it."""
    status = file.stat()
    return f"{status.st_ino}-{status.st_mtime_ns}"


async def go_on_from(
    client: Client, order: ListOrder, file: Path | None, items: Sequence[Item], was: str, screen: Screen
) -> ListOrder:
    """`order`, with the id of the list that it goes on from, if the flock has one."""
    known, order = await client.list_keys(), replace(order, stamp=_stamp(file) if file else "")
    own = next((id for id, key in known.keys.items() if key == order.key), "")
    if id := (was and _named(known, was)) or own:  # the same command works again once the old name is gone
        return replace(order, id=id)
    if was:
        raise Refusal(f"This flock knows no list as {quoted(argument(was))}. Give its old path, or its id.")
    gone = (id for id, key in known.keys.items() if file and _is_gone(known.folder, key))
    for id in islice(gone, COMPARED):
        name, report = clip(known.keys[id], 200), await client.report(id)
        finished = {item.text for item in report.items if item.output}
        shared = len(finished & {item.text for item in items})
        if not shared or 2 * shared < min(len(finished), len(items)):
            continue
        if (await client.list_text(id)).stamp == order.stamp:
            screen.line(f"This is {name} under a new name, so its results are kept.")
            return replace(order, id=id)
        if order.again:
            break
        likeness = f"{name} is gone, and has results for {count(shared, 'item')} of this list."
        return replace(order, id=id) if await _is_renamed(screen, order, likeness, id) else order
    return order


async def _is_renamed(screen: Screen, order: ListOrder, likeness: str, id: str) -> bool:
    """A pipe is not asked: its lines are meant for the plans and outputs."""
    if os.isatty(0) and not order.yes:
        screen.line((likeness, "yellow"))
        answer = await Keyboard(screen).ask(
            "Is this the same list? [y to keep its results, or n to start afresh]"
        )
        if answer in ("y", "n"):
            return answer == "y"
    raise Refusal(f"{likeness} If this is the same list, add `--was {id}`. To start afresh, add `--again`.")


def _named(known: ListKeys, was: str) -> str:
    path = os.path.realpath(was)
    paths = ((id, os.path.join(known.folder, key)) for id, key in known.keys.items() if "\0" not in key)
    by_id = argument(was) if was.startswith(LIST_PREFIX) and "." not in was else ""
    return next((id for id, its in paths if os.path.realpath(its) == path), by_id)


def _is_gone(folder: str, key: str) -> bool:
    return not key.startswith(_NO_FILES) and not os.path.lexists(os.path.join(folder, key))
