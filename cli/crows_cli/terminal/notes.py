"""`crows note` and `crows notes`."""

import sys
from typing import get_args

from crows_cli.attach import REPORTING, Client, attach, report
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument, count, print_json
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import TaskType
from crows_shared.protocol.names import quoted
from crows_shared.protocol.views import NewNote, Notes
from crows_shared.settings import Settings

_TYPES: dict[str, TaskType] = {name: name for name in get_args(TaskType)}


async def add(settings: Settings, text: str, task_type: str | None, as_json: bool) -> None:
    if task_type is not None and task_type.lower() not in _TYPES:
        raise Refusal(f"There is no task type {quoted(argument(task_type))}. Use {', '.join(_TYPES)}.")
    async with attach(settings, REPORTING) as client:
        added = await client.add_note(NewNote(argument(text), _TYPES.get((task_type or "").lower())))
    if as_json:
        return print_json(added)
    reach = f"every brief for {added.task_type}" if added.task_type else "every brief"
    return Screen(sys.stdout).line(f"Noted, for {reach}. To remove it: crows notes --remove {added.id}")


async def show(settings: Settings, remove: list[str], as_json: bool) -> None:
    async def read(client: Client) -> tuple[Notes, str]:
        return await client.notes(), await proposed_notes(client)

    if ids := list(dict.fromkeys(map(argument, remove))):
        async with attach(settings, REPORTING) as client:
            if unknown := set(ids) - {note.id for note in (await client.notes()).notes}:
                raise Refusal(f"There is no note {quoted(min(unknown))}. `crows notes` lists them.", 404)
            for id in ids:
                await client.remove_note(id)
            notes, proposed = await read(client)
    else:
        notes, proposed = await report(settings, read)
    if as_json:
        return print_json(notes)
    screen = Screen(sys.stdout)
    if ids:
        screen.line(f"Removed {count(len(ids), 'note')}.")
    if notes.notes:
        screen.table(["Id", "For", "Note"], [[n.id, n.task_type or "all", n.text] for n in notes.notes])
        screen.line(("To remove one: crows notes --remove ID", "dim"))
    else:
        screen.line('There are no standing notes. To add one: crows note "Use British spelling"')
    return screen.line(proposed) if proposed else None


async def proposed_notes(client: Client) -> str:
    """A line on the notes that wait for the owner's yes, if any do."""
    waiting = sum(ask.kind == "note" for ask in (await client.asks()).asks)
    return f"Quill proposes {count(waiting, 'standing note')}: see `crows review`." if waiting else ""
