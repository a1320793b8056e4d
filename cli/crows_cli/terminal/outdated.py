"""Results made from other documents than their items have now. Only the owner has them flown again."""

import os

from crows_cli.attach import Client
from crows_cli.terminal.keyboard import Keyboard
from crows_cli.terminal.screen import Screen
from crows_cli.text import count
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import ItemView, ListOrder

SHOWN = 10


async def to_fly_anew(client: Client, order: ListOrder, screen: Screen, every: bool) -> tuple[str, ...]:
    """A pipe is not asked: its lines are meant for the plans and outputs."""
    may_ask = not order.yes and os.isatty(0)
    if order.again or not (order.documents or order.item_documents) or not (every or may_ask):
        return ()
    items = (await client.outdated(order)).items
    return tuple(item.id for item in (items if every or not items else await _ask(screen, items)))


async def _ask(screen: Screen, items: list[ItemView]) -> list[ItemView]:
    screen.line((f"The documents have changed for {count(len(items), 'finished item')}:", "yellow"))
    for item in items[:SHOWN]:
        screen.line(clip(item.text, 200), lead=["  - "])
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
    if not (kept := sum(item.outdated for item in items)):
        return ""
    was, it = ("was", "it") if kept == 1 else ("were", "them")
    advice = f"To fly {it} again, add --outdated."
    return f"{count(kept, 'result')} {was} made from other documents, and kept. {advice}"
