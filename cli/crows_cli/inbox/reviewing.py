"""`crows review`: open asks, then spot checks and other unreviewed work."""

import sys
from collections.abc import Iterable
from contextlib import AsyncExitStack

from crows_cli.attach import ANSWERING, Client, attach, is_private, private_state, report
from crows_cli.inbox.asking import Asker, calls_for_work
from crows_cli.inbox.landing import land_answered, way_on
from crows_cli.inbox.undone import show_undone
from crows_cli.lists.outdated import tell_what_was_built_on
from crows_cli.lists.refreshing import refresh
from crows_cli.terminal.actions import show_started
from crows_cli.terminal.following import ThreadFollower
from crows_cli.terminal.keyboard import Keyboard
from crows_cli.terminal.receipts import show_output
from crows_cli.terminal.screen import PAUSED, Screen, styled
from crows_cli.text import count, note, print_json
from crows_shared.display import results
from crows_shared.display.model_names import describe_models
from crows_shared.protocol.names import LIST_PREFIX, clip
from crows_shared.protocol.views import Answers, AskView
from crows_shared.settings import Settings

REVIEWS_AT_ONCE = 1000


async def list_inbox(settings: Settings) -> None:
    async def read(client: Client) -> dict[str, object]:
        await _update_results(client)
        asks, reviews = await client.asks(), await client.reviews(REVIEWS_AT_ONCE)
        undone = (await client.undone(REVIEWS_AT_ONCE)).undone
        return {"asks": asks.asks, "reviews": reviews.reviews, "unreviewed": reviews.total, "undone": undone}

    print_json(await report(settings, read))


async def review(settings: Settings) -> int:
    """A private flock starts with no runner, so that a look at the inbox spends nothing."""
    screen = Screen(sys.stderr)
    keyboard = Keyboard(screen)
    async with AsyncExitStack() as held:
        client = await held.enter_async_context(attach(settings, ANSWERING))
        asker, can_fly = Asker(client, screen, keyboard), not is_private(client)
        asks, unreviewed = await _left(client)
        if not asks and not unreviewed:
            await _update_results(client)
            print(
                "Nothing else waits for you."
                if await show_undone(client, screen)
                else "Nothing waits for you."
            )
            return 0
        screen.line(f"{_describe(asks, unreviewed)} ", ("Enter skips one, and Ctrl-D ends.", "dim"))
        flown, attached = 0, True
        since = flock.seq if (flock := private_state(client)) else 0
        try:
            while True:
                while not keyboard.closed and (batch := await _next_batch(client, asker)):
                    known = len(asker.answered)
                    await asker.put(batch, until_closed=True)
                    await land_answered(client, screen, settings, {a.job for a, _ in asker.answered[known:]})
                    if _has_action(ask for ask, _ in asker.answered[known:]):
                        break  # it runs now, and not after a walk that the owner may leave
                work = [ask for ask, answer in asker.answered[flown:] if calls_for_work(ask, answer)]
                if all(map(_can_wait, work)):
                    break
                if keyboard.closed and not is_private(client) and not _has_action(work):
                    screen.line("The flock flies what you sent back or granted. `crows review` will show it.")
                    break
                if not can_fly:
                    attached = False
                    await held.aclose()
                    client = asker.client = await held.enter_async_context(attach(settings, since=since))
                    attached = can_fly = True
                    screen.line((describe_models((await client.status()).models), "dim"))
                await _fly(client, screen, settings, work, asker.requests, since)
                flown, asker.requests = len(asker.answered), []
        finally:
            if attached:
                await _follow_up(client, screen, asker.answered, flown)
        changed = (
            ask.nest for ask, answer in asker.answered if ask.kind == "review" and answer.answer != "y"
        )
        await tell_what_was_built_on(client, screen, changed)
        await show_undone(client, screen)
        asks, unreviewed = await _left(client)
    print(f"Answered: {len(asker.answered):,}. {_describe(asks, unreviewed)}")
    return 1 if asks else 0


def _has_action(asks: Iterable[AskView]) -> bool:
    return any(ask.kind == "action" for ask in asks)


def _can_wait(ask: AskView) -> bool:
    """Whether the work that its answer calls for is a whole run's, and so not for a review to start."""
    return ask.kind in ("plan", "draft")


async def _fly(
    client: Client, screen: Screen, settings: Settings, work: list[AskView], requests: list[str], since: int
) -> None:
    """Wait for what the answers have started."""
    follower = ThreadFollower(client, screen, settings.patience)
    jobs = [ask.job for ask in work if ask.job and ask.kind != "review" and not _can_wait(ask)]
    for id in dict.fromkeys([*jobs, *requests]):
        thread = await follower.rest(id)
        if item := thread.item:
            screen.line()
            news = "ready" if any(ask.kind == "output" for ask in thread.asks) else styled(item.status)
            screen.line(clip(item.text, 200), lead=[news, "  "])
            if item.status == "accepted" and item.output:
                screen.detail(" · ".join(results.facts(item)))
                show_output(screen, item)
            elif item.note and not thread.asks:
                show_started(screen, item.actions)
                screen.detail(item.note)
    await follower.rest_private(since)
    if (await client.status()).paused:
        screen.line((PAUSED, "yellow"))
    if follower.waiting.too_long:
        screen.line(
            (follower.waiting.why_it_stops(is_private(client), "`crows up` takes it up again."), "yellow")
        )


async def _next_batch(client: Client, asker: Asker) -> list[AskView]:
    asks = asker.unseen((await client.asks()).asks)
    if _has_action(asks):
        return [ask for ask in asks if ask.kind in ("case", "action")]
    return asks or asker.unseen((await client.reviews(REVIEWS_AT_ONCE)).reviews)


async def _left(client: Client) -> tuple[int, int]:
    return len((await client.asks()).asks), (await client.reviews(1)).total


def _describe(asks: int, unreviewed: int) -> str:
    return f"Waiting: {count(asks, 'open ask')} and {count(unreviewed, 'unreviewed result')}."


async def _follow_up(
    client: Client, screen: Screen, answered: list[tuple[AskView, Answers]], flown: int
) -> None:
    """Bring results files up to date, and name the work that the answers have made ready to fly."""
    screen.line()
    await _update_results(client)
    stranded = is_private(client) and any(
        calls_for_work(a, answer) and not _is_listed(a) for a, answer in answered[flown:]
    )
    for nest in dict.fromkeys(ask.nest for ask, _ in answered if _is_listed(ask)):
        listed = await client.report(nest)
        if command := await way_on(client, nest):
            if left := sum(item.status != "accepted" for item in listed.items):
                screen.line(f"{listed.title} has {count(left, 'item')} not done. This goes on with it:")
                screen.command("  ", command)
        elif ready := sum(item.status == "open" for item in listed.items):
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
