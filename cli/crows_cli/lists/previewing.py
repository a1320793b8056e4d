"""What a run will fly and what it will keep, before it does."""

import os
import sys

from crows_cli.attach import Client
from crows_cli.lists.outdated import ask_which
from crows_cli.terminal.screen import Screen
from crows_cli.text import count, print_json
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import Fate, ListOrder, ListPreview

_STYLES: dict[Fate, str] = {
    "flies": "cyan",
    "goes_on": "cyan",
    "kept": "green",
    "waits": "yellow",
    "removed": "dim",
}


async def show(client: Client, order: ListOrder, as_json: bool) -> int:
    preview, screen = await client.preview(order), Screen(sys.stdout)
    if as_json:
        print_json(preview)
        return 0
    for item in preview.items:
        fate = (f"{item.fate.replace('_', ' '):9}", _STYLES[item.fate])
        why = f"  {item.why}" + f" · id {item.id}" * bool(item.id)
        screen.line(clip(item.text, 200), (why, "dim"), lead=[fate])
    _tell(screen, preview)
    screen.line("This is a preview: nothing was flown.")
    return 0


async def announce(client: Client, order: ListOrder, screen: Screen) -> tuple[str, ...]:
    """For a list that has run before. Returns the items that the owner wants anew under new headings."""
    preview = await client.preview(order)
    moved, anew = [item for item in preview.items if item.moved], tuple[str, ...]()
    if moved and os.isatty(0) and not order.yes:
        anew = tuple(item.id for item in await ask_which(screen, moved, "The headings have changed"))
    elif moved:
        advice = "`--anew ID` flies one again, and `--again` all."
        screen.line(
            (f"Kept under a heading that has changed: {count(len(moved), 'result')}. {advice}", "yellow")
        )
    if not anew:
        _tell(screen, preview)
    return anew


def _tell(screen: Screen, preview: ListPreview) -> None:
    screen.line(preview.message)
    if withheld := sum(item.withheld for item in preview.items):
        lacking = "which was made with documents or crows that this run lacks"
        screen.line((f"{count(withheld, 'item')} will fly without the last result, {lacking}.", "yellow"))
