"""Following a list as it flies."""

import asyncio
import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from crows_cli.attach import Client
from crows_cli.inbox.asking import Asker
from crows_cli.terminal.actions import show_started
from crows_cli.terminal.following import PLAIN_LINE_EVERY, POLL, running, written
from crows_cli.terminal.keyboard import Keyboard
from crows_cli.terminal.receipts import show_output
from crows_cli.terminal.screen import Screen, styled
from crows_cli.terminal.waiting import Waiting
from crows_shared.display import results
from crows_shared.protocol.views import AskView, ItemView, Progress

if TYPE_CHECKING:
    from crows_cli.agents.backlog import Backlog

ITEMS_PER_SECOND = 1000
"""A poll looks at every open item, so a long list is polled more seldom: the cost per item stays flat."""


class Narrator:
    """Shows a list's news, and asks what needs asking."""

    def __init__(
        self,
        client: Client,
        screen: Screen,
        id: str,
        yes: bool,
        quiet: bool,
        quarantined: set[str],
        waiting: Waiting,
        backlog: "Backlog | None",
    ) -> None:
        self._backlog = backlog
        self._waiting = waiting
        self._client = client
        self._screen = screen
        self._id = id
        self._quiet = quiet
        self.quarantined = quarantined
        # `--yes` answers no action, so somebody at a terminal is still asked. A pipe may be saying y to all.
        attended = Keyboard(screen) if yes and os.isatty(0) and os.isatty(2) else None
        self._asker = Asker(client, screen, Keyboard(screen, closed=yes), attended)
        self._shown: set[str] = set()  # jobs whose output has been put before the owner
        self._awaited: set[str] = set()  # outside crows that a plain line has named
        self._finished = 0
        self._spoke_at = time.monotonic()

    async def follow(self, after: int) -> Progress:
        wait = 0.0
        while True:
            progress = await self._client.progress(self._id, after, wait)
            if progress.trouble and not progress.acting:
                return progress
            after, wait = progress.seq, max(POLL, progress.open / ITEMS_PER_SECOND)
            self.pass_on_news()
            for item in progress.finished:
                self._show(item)
            absent = bool(progress.awaiting) and not (progress.working or progress.flying)
            # An agent at work, or resting until a stated time, is no standstill.
            moving = time.monotonic() if self._backlog and self._backlog.is_moving(progress) else 0
            mark = (self._finished, progress.planning, len(progress.asks), moving)
            self._waiting.look(progress.waits, mark, absent)
            if asks := [*await self._new_cases(), *self._ready_to_ask(progress)]:
                self._shown.update(ask.job for ask in asks if ask.kind == "output")
                self._screen.clear_status()
                await self._asker.put(asks)
            elif progress.acting:
                self._tell(progress)
                await asyncio.sleep(POLL)
            elif progress.settled or progress.paused or self._waiting.too_long:
                return progress
            else:
                self._tell(progress)

    def pass_on_news(self) -> None:
        """The agent's lines wait for this, so that none is written over a prompt."""
        while self._backlog and self._backlog.news:
            with suppress(OSError):
                self._screen.line((self._backlog.news.pop(0), "dim"))

    def _ready_to_ask(self, progress: Progress) -> list[AskView]:
        """Plans wait for each other, so that they come in one table."""
        planned = not progress.planning or progress.paused
        return [ask for ask in self._asker.unseen(progress.asks) if planned or ask.kind != "plan"]

    async def _new_cases(self) -> list[AskView]:
        known, self.quarantined = self.quarantined, set((await self._client.status()).quarantined)
        known -= {ask.crows[0] for ask in self._ruled_on()}
        if not (new := self.quarantined - known):
            return []
        asks = self._asker.unseen((await self._client.asks()).asks)
        return [ask for ask in asks if ask.kind == "case" and ask.nest == self._id and ask.crows[0] in new]

    def _ruled_on(self) -> list[AskView]:
        """Cases closed since the last poll. Their crows may be in quarantine anew."""
        answered, self._asker.answered = self._asker.answered, []
        return [ask for ask, _ in answered if ask.kind == "case"]

    def _show(self, item: ItemView) -> None:
        if item.cancelled:  # most often it has been replaced. If not, the summary names it
            return
        self._finished += 1
        if item.reviewed and item.id in self._shown:
            return
        with_output = item.output and not self._quiet and item.id not in self._shown
        if with_output:
            self._screen.line()
        self._screen.line((item.text, "bold" if with_output else ""), lead=[styled(item.status), "  "])
        if with_output:
            self._screen.detail(" · ".join(results.facts(item)))
            show_output(self._screen, item)
        else:
            show_started(self._screen, item.actions)
        if item.note:
            self._screen.detail(item.note)

    def _tell(self, progress: Progress) -> None:
        awaited = dict.fromkeys([*progress.awaiting, *(wait.who for wait in progress.waits)])
        parts = [
            f"{self._finished:,} of {self._finished + progress.open:,} done",
            f"{progress.planning:,} being planned" if progress.planning else "",
            f"{progress.flying:,} in flight",
            written(progress.writing),
            running(progress.acting),
            f"waiting for {', '.join(awaited)}" if awaited else "",
            spend_of(progress),
        ]
        if self._backlog and (doing := self._backlog.doing()):
            parts[1:] = doing
        line = " · ".join(filter(None, parts))
        newcomers = not self._backlog and set(progress.awaiting) - self._awaited
        if self._screen.is_terminal:
            self._screen.status(line)
        elif time.monotonic() - self._spoke_at >= PLAIN_LINE_EVERY or newcomers:
            self._spoke_at = time.monotonic()
            self._awaited.update(progress.awaiting)
            self._screen.line(line)


def spend_of(progress: Progress) -> str:
    return f"{progress.tokens:,} of {progress.budget:,} tokens"
