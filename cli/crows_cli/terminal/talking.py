"""`crows say` and `crows tail`: posting to a nest, and following one."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

import msgspec

from crows_cli.attach import (
    ANSWERING,
    FLYING,
    Client,
    attach,
    is_private,
    latest_seq,
    running_flock,
)
from crows_cli.terminal.reading import read_sources
from crows_cli.terminal.reports import clock
from crows_cli.terminal.screen import PAUSED, Screen, Span, styled
from crows_cli.terminal.waiting import Waiting
from crows_cli.text import argument, note, print_json
from crows_shared.errors import Refusal
from crows_shared.model_names import describe_models
from crows_shared.protocol.events import Watch
from crows_shared.protocol.names import BOSS, CONSPIRACY, DEBATE, RESERVED
from crows_shared.protocol.views import Message, Post
from crows_shared.settings import Settings

POLL = 0.1
RECONNECT = 0.5


def compose(text: str, to: str | None, ask: bool, reply_to: str | None, sources: list[Path]) -> Post:
    """What is addressed to a crow, a conspiracy or a debate is a request. Anything else is talk."""
    takes_work = to and RESERVED.get(to.lower()) in (None, CONSPIRACY, DEBATE)
    return Post(
        text=argument(text),
        kind="request" if ask or takes_work else "say",
        to=to and argument(to),
        refers_to=reply_to and argument(reply_to),
        sources=read_sources(sources),
    )


async def say(settings: Settings, nest: str, post: Post, as_json: bool) -> int:
    screen, aside = Screen(sys.stdout), Screen(sys.stderr)
    may_fly = post.kind == "request" or bool(post.to)
    async with attach(settings, FLYING if may_fly else ANSWERING) as client:
        posted = await client.post(argument(nest), post)
        if is_private(client) and may_fly and posted.to != BOSS:
            aside.line((describe_models((await client.status()).models), "dim"))
        replies, waiting = [], Waiting(aside, settings.patience)
        async for reply in _replies(client, posted, aside, waiting):
            replies.append(reply)
            if not as_json:
                show_message(screen, reply)
        status = await client.status()
        if waiting.too_long:
            aside.line((waiting.farewell(is_private(client), "`crows up` takes it up again."), "yellow"))
    if as_json:
        print_json({"message": posted, "replies": replies})
    elif not replies:
        screen.line(f"Posted to {posted.nest}.")
    if post.kind == "request" and status.trouble and not any(r.kind == "deliver" for r in replies):
        raise Refusal(status.trouble)
    if any(reply.kind == "ask_owner" for reply in replies):
        aside.line(("Answer with `crows review`.", "dim"))
    if status.paused and may_fly and not replies:
        aside.line((PAUSED, "yellow"))
        return 1
    return 1 if waiting.too_long else 0


async def _replies(
    client: Client, posted: Message, aside: Screen, waiting: Waiting
) -> AsyncIterator[Message]:
    after, settled = 0, False
    try:
        while not (settled or waiting.too_long):
            thread = await client.thread(posted.id, after, POLL)
            for message in thread.messages:
                aside.clear_status()
                after = message.seq
                yield message
            waiting.look(thread.waits, after)
            if not (settled := thread.settled):
                aside.status("The flock is at work")
            elif thread.awaiting:
                aside.clear_status()
                aside.line(f"It waits for {', '.join(thread.awaiting)}. `crows tail` will show the answer.")
    finally:
        aside.clear_status()


def show_message(screen: Screen, message: Message) -> None:
    marks: list[Span] = [f" to {message.to}" if message.to else ""]
    if message.kind != "say":
        marks += [" · ", styled(message.kind)]
    if message.verdict:
        marks += [" · ", styled(message.verdict.band)]
    marks += [(" · sent by the owner" * bool(message.sent_by) + " · mock" * message.mock, "dim")]
    screen.line((message.author, "bold"), *marks, lead=[(f"{clock(message.at)} ", "dim")])
    if message.text:
        screen.quote(message.text)


async def tail(settings: Settings, nest: str, recent: int, as_json: bool) -> None:
    screen = Screen(sys.stdout)
    async for news in _follow(settings, argument(nest), recent):
        if isinstance(news, Watch):
            if not as_json:
                screen.line((f"  Sentry checked {news.crow}: ", "dim"), styled(news.band))
        elif as_json:
            print_json(news, indent=None)
        else:
            show_message(screen, news)


async def _follow(settings: Settings, nest: str, recent: int) -> AsyncIterator[Message | Watch]:
    """One cursor runs from the backlog through every reconnection: nothing is missed or repeated."""
    address = running_flock(settings, "tail")
    from crows_cli.remote import RemoteOwner, Unreachable

    async with RemoteOwner(*address) as flock:
        after = await latest_seq(flock)
        backlog = await flock.messages(nest, limit=max(1, recent), before=after + 1)
    note(f"Following {nest} at {flock.url}. Ctrl-C ends.")
    for message in backlog.messages if recent else ():
        yield message
    while True:
        async with RemoteOwner(*address) as flock:
            with suppress(Unreachable):
                async for seq, name, body in flock.events(after):
                    after = seq
                    if (news := _decode(name, body)) and news.nest == nest:
                        yield news
        note("The flock has gone. Waiting for it to come back.")
        address = await _find_again(settings)
        note("The flock is back.")


def _decode(name: str, body: bytes) -> Message | Watch | None:
    if name == "watch":
        return msgspec.json.decode(body, type=Watch[str])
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
