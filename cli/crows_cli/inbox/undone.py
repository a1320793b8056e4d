"""Work in the inbox that has no result and asks nothing."""

from crows_cli.attach import REPORTING, Client, attach
from crows_cli.terminal.screen import STYLES, Screen
from crows_cli.text import argument
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import Dismissal
from crows_shared.settings import Settings

SHOWN = 10


async def show_undone(client: Client, screen: Screen) -> int:
    """How many there are."""
    found = await client.undone(SHOWN)
    for each in found.undone:
        ending = (each.ending, STYLES.get(each.ending, "yellow"))
        screen.line("A revision of: " * bool(each.revises), clip(each.item.text, 200), lead=[ending, "  "])
        screen.detail(f"{clip(each.item.note, 300)} · id {each.item.id}")
    if more := found.total - len(found.undone):
        screen.line((f"and {more:,} more, which `crows review --json` lists", "dim"))
    if found.total:
        screen.line(
            "To try again, run the list or ask again. `crows dismiss ID` or `--all` clears what has closed."
        )
    return found.total


async def dismiss(settings: Settings, ids: list[str], every: bool) -> None:
    async with attach(settings, REPORTING) as client:
        print((await client.dismiss(Dismissal(tuple(map(argument, ids)), every))).message)
