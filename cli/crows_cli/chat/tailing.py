"""`crows tail`: following a nest."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from crows_cli.attach import latest_seq, running_flock
from crows_cli.terminal.messages import show_message, show_verdict
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument, note, print_json
from crows_shared.errors import Refusal
from crows_shared.protocol.views import Message, Verdict
from crows_shared.settings import Settings

RECONNECT = 0.5


class _Watch(Verdict, kw_only=True):
    """The public `watch` event."""

    message: str
    nest: str
    crow: str
    request: str


async def tail(settings: Settings, nest: str, recent: int, as_json: bool) -> None:
    screen = Screen(sys.stdout)
    unjudged: dict[str, str] = {}  # the texts that were shown before their verdict
    async for news, is_live in _follow(settings, argument(nest), recent):
        if isinstance(news, _Watch):
            if not as_json:
                text = unjudged.pop(news.message, "")
                # Otherwise its receipts came with it, or it is not on the screen.
                verdict = news if text else replace(news, receipts=(), evidence=())
                show_verdict(screen, verdict, news.crow, text, news.request)
        elif as_json:
            print_json(news, indent=None)
        else:
            if is_live:  # its verdict follows as an event, however soon it came
                news = replace(news, verdict=None)
            show_message(screen, news)
            if news.kind == "deliver" and not news.verdict:
                unjudged[news.id] = news.text


async def _follow(settings: Settings, nest: str, recent: int) -> AsyncIterator[tuple[Message | _Watch, bool]]:
    """One cursor runs from the backlog through every reconnection: nothing is missed or repeated."""
    address = running_flock(settings, "tail")
    from crows_cli.remote import RemoteOwner, Unreachable

    async with RemoteOwner(*address) as flock:
        after = await latest_seq(flock)
        backlog = await flock.messages(nest, limit=max(1, recent), before=after + 1)
    note(f"Following {nest} at {flock.url}. Ctrl-C ends.")
    for message in backlog.messages if recent else ():
        yield message, False
    while True:
        async with RemoteOwner(*address) as flock:
            with suppress(Unreachable):
                async for seq, name, body in flock.events(after):
                    after = seq
                    if (news := _decode(name, body)) and news.nest == nest:
                        yield news, True
        note("The flock has gone. Waiting for it to come back.")
        address = await _find_again(settings)
        note("The flock is back.")


def _decode(name: str, body: bytes) -> Message | _Watch | None:
    if name == "watch":
        return msgspec.json.decode(body, type=_Watch)
    return msgspec.json.decode(body, type=Message) if name == "message" else None


async def _find_again(settings: Settings) -> tuple[str, str]:
    """It may come back on another port. Only a token that it no longer knows ends the wait."""
    from crows_cli.remote import RemoteOwner

    while True:
        await asyncio.sleep(RECONNECT)
        try:
            address = running_flock(settings, "tail")
            async with RemoteOwner(*address) as flock:
                await flock.status()
            return address
        except Refusal as refusal:
            if refusal.status in (401, 403):
                raise
