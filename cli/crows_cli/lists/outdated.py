"""Results whose documents or prerequisites have changed since. Only the owner has them flown again."""

import os
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from crows_cli.attach import Client
from crows_cli.terminal.keyboard import Keyboard
from crows_cli.terminal.screen import Screen
from crows_cli.text import count
from crows_shared.display.results import CHANGED, what_has_changed
from crows_shared.protocol.names import LIST_PREFIX, clip
from crows_shared.protocol.views import ItemPreview, ItemView, ListOrder

SHOWN = 10


async def to_fly_anew(client: Client, order: ListOrder, screen: Screen, every: bool) -> tuple[str, ...]:
    """A pipe is not asked: its lines are meant for the plans and outputs."""
    may_ask = not order.yes and os.isatty(0)
    if order.again or not order.id or not (every or may_ask):
        return ()
    found = (await client.preview(order)).items
    items = [replace(each, why=each.why_outdated) for each in found if each.why_outdated]
    if items and not every:
        items = await ask_which(screen, items, what_has_changed(each.why for each in items))
    return tuple(each.id for each in items)


async def ask_which(screen: Screen, items: list[ItemPreview], changed: str) -> list[ItemPreview]:
    screen.line((f"{changed} for {count(len(items), 'finished item')}:", "yellow"))
    for item in items[:SHOWN]:
        screen.line(clip(item.text, 200), (f" ({item.why})", "dim"), lead=["  - "])
    if len(items) > SHOWN:
        screen.detail(f"and {len(items) - SHOWN:,} more")
    keyboard = Keyboard(screen)
    if len(items) == 1:
        return items if await keyboard.ask("Fly it again? [y, or n to keep its result]") == "y" else []
    answer = await keyboard.ask(f"Fly all {len(items):,} again? [y, n to keep their results, or each]")
    if answer == "each":
        return [item for item in items if await keyboard.ask(f"{clip(item.text, 60)}: again? [y/n]") == "y"]
    return items if answer == "y" else []


def what_was_kept(items: list[ItemView]) -> str:
    kept = Counter(item.why_outdated for item in items if item.outdated)
    said = [f"{count(n, 'result')} {'was' if n == 1 else 'were'} {why}, and kept." for why, n in kept.items()]
    advice = f"To fly {'it' if kept.total() == 1 else 'them'} again, run the list with --outdated."
    return " ".join([*said, advice]) if said else ""


async def tell_what_was_built_on(client: Client, screen: Screen, nests: Iterable[str]) -> None:
    """After results in these nests have been revised or rejected."""
    for nest in sorted({nest for nest in nests if nest.startswith(LIST_PREFIX)}):
        report = await client.report(nest)
        if kept := what_was_kept([item for item in report.items if item.why_outdated == CHANGED]):
            screen.line((f"In {clip(report.title, 60)}, {kept}", "yellow"))
