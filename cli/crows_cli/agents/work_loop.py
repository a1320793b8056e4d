"""An outside crow at work: wait, claim, run the command, deliver, and sit out whatever gets in the way."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import TypeVar

from crows_cli.agents.command import CannotStart, Command, Result
from crows_cli.agents.reasons import reason
from crows_cli.agents.remote import RemoteCrow
from crows_cli.remote import Unreachable
from crows_cli.text import note
from crows_shared.errors import Refusal
from crows_shared.excuses import read_excuse
from crows_shared.protocol.agent_views import Assignment
from crows_shared.protocol.names import OWNER, clip

T = TypeVar("T")

POLL = 30
RETRY = 1.0
LONGEST_CHECK = 5.0
"""A claim is renewed at least this often, which is how soon a command stops once its work is withdrawn."""
PARTING = 3.0

_NOT_THE_OWNERS = "It takes only work that the owner asked for."


def _is_outage(refusal: Refusal) -> bool:
    return isinstance(refusal, Unreachable) or refusal.status >= 500


class WorkLoop:
    def __init__(
        self, crow: RemoteCrow, name: str, command: Command, from_crows: bool, secrets: Collection[str]
    ) -> None:
        self._crow = crow
        self._name = name
        self._command = command
        self._from_crows = from_crows
        self._secrets = secrets
        self._undelivered: dict[tuple[str, str], str] = {}  # the last answer, by its request and prompt

    async def run(self) -> None:
        """Until cancelled, or until the token ends or the command can no longer be started."""
        while True:
            if work := (await self.persist(lambda: self._crow.wait_for_work(POLL))).work:
                try:
                    await self._take(work)
                except CannotStart:
                    raise
                except Refusal as refusal:
                    if refusal.status not in (401, 403):  # the next wait reports these
                        note(f"  Dropped. {refusal.message}")
                        await asyncio.sleep(RETRY)

    async def persist(self, call: Callable[[], Awaitable[T]], idle: bool = True) -> T:
        """Repeat `call` until the flock answers it, saying once what stands in the way.

        Only an `idle` crow sits out a quarantine, which takes away any work that it held.
        """
        obstacle = ""
        while True:
            try:
                if obstacle and idle:  # a long poll would not show that the way is clear until it ended
                    await self._crow.standing()
                    note(f"{self._name} is back at work.")
                    obstacle = ""
                return await call()
            except Refusal as refusal:
                if refusal.status == 401:
                    ended = f"{self._name}'s token was revoked or replaced, or the crow was retired."
                    raise Refusal(ended, 401) from None
                if _is_outage(refusal):
                    kind, then = "outage", "Trying again until it is back."
                elif refusal.status == 403 and idle:
                    kind, then = "quarantine", "It resumes once it is reinstated."
                else:
                    raise
                if obstacle != kind:
                    note(f"{refusal.message} {then}")
                obstacle = kind
            await asyncio.sleep(RETRY)

    async def _take(self, work: Assignment) -> None:
        note(f"From {work.requester}: {clip(' '.join(work.subject.split()), 100)}")
        if work.sent_back:
            note("  The Sentry sent the first answer back. The command gets it again, with what to mend.")
        if work.requester != OWNER and not self._from_crows:
            await self._crow.give_up(work.id, _NOT_THE_OWNERS)
            note("  Turned down: you did not ask for it. --from-crows takes such requests.")
            return
        try:
            await self._crow.claim(work.id)
            await self._answer(work)
        except (asyncio.CancelledError, CannotStart):
            with suppress(Refusal, TimeoutError):
                await asyncio.wait_for(self._crow.release(work.id), PARTING)
                note("  Handed back.")
            raise

    async def _answer(self, work: Assignment) -> None:
        # If an outage outlasted the claim, the same work comes back, and need not be paid for twice.
        key = (work.request, work.prompt)
        text = self._undelivered.get(key)
        result = Result(text) if text else await self._run_while_claimed(work)
        if result.failure:
            why = reason(result, work.prompt, self._secrets, time.time())
            note("\n    ".join([f"  Failed. {why}", *result.diagnostics.splitlines()]))
            await self.persist(lambda: self._crow.give_up(work.id, why), idle=False)
            return
        excuse = read_excuse(result.text)  # never kept: the next run may get past the obstacle
        self._undelivered = {} if excuse else {key: result.text}
        try:
            await self.persist(lambda: self._crow.deliver(work.id, result.text), idle=False)
        except Refusal as refusal:
            with suppress(Refusal):  # if the work is still ours, trying it again would fare no better
                await self._crow.give_up(work.id, refusal.message)
            raise
        self._undelivered = {}
        remark = f" It looks like no work: {clip(' '.join(result.text.split()), 100)}" if excuse else ""
        note(f"  Delivered {len(result.text):,} characters.{remark}")

    async def _run_while_claimed(self, work: Assignment) -> Result:
        running = asyncio.create_task(self._command.run(work.prompt, work.max_bytes))
        holding = asyncio.create_task(self._hold(work))
        try:
            await asyncio.wait([running, holding], return_when=asyncio.FIRST_COMPLETED)
            if not running.done():
                raise holding.result()
            return running.result()
        finally:
            running.cancel()
            holding.cancel()
            await asyncio.wait([running, holding])

    async def _hold(self, work: Assignment) -> Refusal:
        """Renew the claim until the flock refuses. An outage is no reason to stop the command."""
        while True:
            await asyncio.sleep(min(work.lease / 4, LONGEST_CHECK))
            try:
                await self._crow.renew(work.id)
            except Refusal as refusal:
                if not _is_outage(refusal):
                    return refusal
