"""`crows find`."""

from functools import partial

from crows_cli.terminal.messages import show_message
from crows_cli.terminal.reports import clock, show
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import Matches, Messages
from crows_shared.settings import Settings


async def find(settings: Settings, words: str, nest: str, before: int | None, n: int, as_json: bool) -> None:
    words, nest = argument(words), argument(nest)
    await show(settings, lambda client: client.search(words, nest, before, n), _draw_matches, as_json)


async def show_around(settings: Settings, seq: int, n: int, as_json: bool) -> None:
    await show(settings, lambda client: client.around(seq, n), partial(_draw_around, seq), as_json)


def _draw_matches(screen: Screen, found: Matches) -> None:
    for each in found.matches:
        title = found.titles.get(each.nest)
        screen.line(
            (each.author, "bold"),
            f" · {each.kind} in " + (f'"{clip(" ".join(title.split()), 40)}"' if title else f"#{each.nest}"),
            (f" · {each.fault}" if each.fault else "", "red"),
            (f" · id {each.request or each.id}", "dim"),
            lead=[(f"#{each.seq} {clock(each.at)} ", "dim")],
        )
        screen.quote(each.excerpt)
    if not found.matches:
        screen.line("No message, item or result holds all of those words.")
        return
    older = f" For older ones, add --before {found.before}." if found.before else ""
    screen.line((f"To read one in its place: crows find --around {found.matches[0].seq}.{older}", "dim"))


def _draw_around(seq: int, screen: Screen, found: Messages) -> None:
    for message in found.messages:
        show_message(screen, message, (f"#{message.seq} ", "bold reverse" if message.seq == seq else "dim"))
