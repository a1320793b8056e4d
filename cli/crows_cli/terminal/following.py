"""Waiting for work to come to rest, with a line on how far it has got."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence

from crows_cli.attach import PAST_ALL_NEWS, Client, private_state
from crows_cli.inbox.asking import question_of
from crows_cli.terminal.screen import Screen
from crows_cli.terminal.waiting import Waiting
from crows_cli.text import count
from crows_shared.protocol.views import AskView, Thread, Writing

POLL = 0.1
PLAIN_LINE_EVERY = 10
"""Seconds between lines of progress, where there is no terminal to keep one changing line."""


def written(writing: Sequence[Writing]) -> str:
    words = count(sum(each.words for each in writing), "word")
    crows = list(dict.fromkeys(each.crow for each in writing))
    if len(crows) > 1:
        return f"{len(crows)} crows have written {words}"
    return f"{crows[0]} has written {words}" if crows else ""


def running(tools: Sequence[str]) -> str:
    return f"running {', '.join(dict.fromkeys(tools))}" if tools else ""


def held_by_budgets(asks: Sequence[AskView]) -> str:
    """For a command that ends while they are open."""
    more = f" (and {len(asks) - 1:,} more)" * (len(asks) > 1)
    return (
        f"Work waits for your answer: {question_of(asks[0])}{more} "
        "Say y in `crows review`, which then flies it, or raise the limit with `crows limit`."
    )


class ThreadFollower:
    def __init__(self, client: Client, screen: Screen, patience: float) -> None:
        self.waiting = Waiting(screen, patience)
        self._client = client
        self._screen = screen
        self._spoke_at = 0.0

    async def news(self, id: str, after: int) -> AsyncIterator[Thread]:
        """What comes of a message. The last one has settled, unless the wait has been too long."""
        self._spoke_at = time.monotonic()
        try:
            while True:
                thread = await self._client.thread(id, after, POLL)
                after = max([after, *(message.seq for message in thread.messages)])
                self.waiting.look(thread.waits, after)
                ended = (thread.settled or self.waiting.too_long) and not thread.acting
                if thread.messages or ended:
                    self._screen.clear_status()
                    yield thread
                if ended:
                    return
                self._tell(written(thread.writing) or running(thread.acting))
                await asyncio.sleep(POLL if thread.settled else 0)
        finally:
            self._screen.clear_status()

    async def rest(self, id: str) -> Thread:
        """Wait until nothing more comes of a request without the owner."""
        return [thread async for thread in self.news(id, PAST_ALL_NEWS)][-1]

    async def rest_private(self, since: int) -> None:
        """Wait for all that a private flock is flying, since it would stop with this command."""
        if flock := private_state(self._client):
            for id in [id for id in flock.jobs if flock.budgets[id].woken > since]:
                await self.rest(id)

    def _tell(self, doing: str) -> None:
        if self._screen.is_terminal:
            self._screen.status(doing or "The flock is at work")
        elif doing and time.monotonic() - self._spoke_at >= PLAIN_LINE_EVERY:
            self._spoke_at = time.monotonic()
            self._screen.line(doing)
