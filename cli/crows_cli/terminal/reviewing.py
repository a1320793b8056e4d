"""`crows review`: open asks, then spot checks and other unreviewed work."""

import sys

from crows_cli.attach import ANSWERING, Client, attach, is_private, report
from crows_cli.terminal.asking import Asker, calls_for_work
from crows_cli.terminal.keyboard import Keyboard
from crows_cli.terminal.list_files import refresh
from crows_cli.terminal.screen import Screen
from crows_cli.text import count, note, print_json
from crows_shared.protocol.names import LIST_PREFIX
from crows_shared.protocol.views import Answers, AskView
from crows_shared.settings import Settings

REVIEWS_AT_ONCE = 1000


async def list_inbox(settings: Settings) -> None:
    async def read(client: Client) -> dict[str, object]:
        await _update_results(client)
        asks, reviews = await client.asks(), await client.reviews(REVIEWS_AT_ONCE)
        return {"asks": asks.asks, "reviews": reviews.reviews, "unreviewed": reviews.total}

    print_json(await report(settings, read))


async def review(settings: Settings) -> int:
    screen = Screen(sys.stderr)
    keyboard = Keyboard(screen)
    async with attach(settings, ANSWERING) as client:
        asker = Asker(client, screen, keyboard)
        asks, unreviewed = await _left(client)
        if not asks and not unreviewed:
            await _update_results(client)
            print("Nothing waits for you.")
            return 0
        screen.line(f"{_describe(asks, unreviewed)} ", ("Enter skips one, and Ctrl-D ends.", "dim"))
        try:
            while not keyboard.closed and (batch := await _next_batch(client, asker)):
                await asker.put(batch, until_closed=True)
        finally:
            await _follow_up(client, screen, asker.answered)
        asks, unreviewed = await _left(client)
    print(f"Answered: {len(asker.answered):,}. {_describe(asks, unreviewed)}")
    return 1 if asks else 0


async def _next_batch(client: Client, asker: Asker) -> list[AskView]:
    asks = asker.unseen((await client.asks()).asks)
    return asks or asker.unseen((await client.reviews(REVIEWS_AT_ONCE)).reviews)


async def _left(client: Client) -> tuple[int, int]:
    return len((await client.asks()).asks), (await client.reviews(1)).total


def _describe(asks: int, unreviewed: int) -> str:
    return f"Waiting: {count(asks, 'open ask')} and {count(unreviewed, 'unreviewed result')}."


async def _follow_up(client: Client, screen: Screen, answered: list[tuple[AskView, Answers]]) -> None:
    """Bring results files up to date, and name the work that the answers have made ready to fly."""
    screen.line()
    await _update_results(client)
    stranded = is_private(client) and any(
        calls_for_work(a, answer) and not _is_listed(a) for a, answer in answered
    )
    for nest in dict.fromkeys(ask.nest for ask, _ in answered if _is_listed(ask)):
        listed = await client.report(nest)
        if ready := sum(item.status == "open" for item in listed.items):
            how = (
                "Run it again with `crows run`" if is_private(client) else "`crows run` collects the results"
            )
            screen.line(f"{listed.title} has {count(ready, 'item')} to fly. {how}.")
    if stranded:
        screen.line("What you approved or sent back in chat flies once `crows up` is running.")


async def _update_results(client: Client) -> None:
    for path in await refresh(client):
        note(f"Updated {path}.")


def _is_listed(ask: AskView) -> bool:
    return ask.nest.startswith(LIST_PREFIX)
