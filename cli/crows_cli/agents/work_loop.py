"""An outside crow at work: wait, claim, run the agent, deliver, and sit out whatever gets in the way."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from crows_cli.agents.command import CannotStart, Result
from crows_cli.agents.lander import Lander
from crows_cli.agents.reasons import reason
from crows_cli.agents.remote import RemoteCrow
from crows_cli.agents.runner import AgentRunner, CheckoutFailed
from crows_cli.agents.slots import Say, Slot, label, share
from crows_cli.remote import RemoteOwner, is_outage
from crows_cli.text import dollars, note
from crows_shared.errors import Refusal
from crows_shared.prose.excuses import read_excuse
from crows_shared.protocol.agent_views import Assignment
from crows_shared.protocol.coding import AgentRun
from crows_shared.protocol.names import OWNER, clip

T = TypeVar("T")

POLL = 30
RETRY = 1.0
LONGEST_CHECK = 5.0
"""A claim is renewed at least this often, which is how soon a command stops once its work is withdrawn."""
HAND_BACK_WAIT = 3.0
LEAST_SHARE = 0.01
"""With less of the day's money than this to itself, an attempt waits for the others to end."""
LANDING_SHARE = 0.03
"""Of several slots, one waits this part of its attempt's time for a landing before it takes more work."""
LONGEST_LANDING = 50.0

_NOT_THE_OWNERS = "It takes only work that the owner asked for."


class WorkLoop:
    def __init__(
        self,
        crow: RemoteCrow,
        name: str,
        runner: AgentRunner,
        *,
        owner: RemoteOwner | None = None,
        lander: Lander | None = None,
        nest: str = "",
        slots: int = 1,
        from_crows: bool = False,
        say: Say = note,
    ) -> None:
        """With an `owner`, each run is recorded. With a `nest`, only that list's work is taken."""
        self._crow = crow
        self._name = name
        self._runner = runner
        self._owner = owner
        self._lander = lander
        self._nest = nest
        self._slots = slots
        self._from_crows = from_crows
        self._say = say
        self.busy: list[Slot] = []
        self._freed = asyncio.Event()
        self._undelivered: dict[tuple[str, str], tuple[str, AgentRun[str] | None]] = {}  # by request, prompt

    async def run(self) -> None:
        """Until cancelled, or until the token ends or the command can no longer be started."""
        try:
            async with asyncio.TaskGroup() as tasks:
                if self._lander:
                    tasks.create_task(self._lander.run())
                    await self._lander.caught_up(LONGEST_LANDING)
                while True:
                    if slot := await self._next():
                        tasks.create_task(self._see_through(slot))
        except* Refusal as refusals:
            raise refusals.exceptions[0] from None

    async def persist(self, call: Callable[[], Awaitable[T]], idle: bool = True) -> T:
        """Repeat `call` until the flock answers it, saying once what stands in the way.

        Only an `idle` crow sits out a quarantine, which takes away any work that it held.
        """
        obstacle = ""
        while True:
            try:
                if obstacle and idle:  # a long poll would not show that the way is clear until it ended
                    await self._crow.standing()
                    self._say(f"{self._name} is back at work.")
                    obstacle = ""
                return await call()
            except Refusal as refusal:
                if refusal.status == 401:
                    ended = f"{self._name}'s token was revoked or replaced, or the crow was retired."
                    raise Refusal(ended, 401) from None
                if is_outage(refusal):
                    kind, then = "outage", "Trying again until it is back."
                elif refusal.status == 403 and idle:
                    kind, then = "quarantine", "It resumes once it is reinstated."
                else:
                    raise
                if obstacle != kind and not self._nest:  # `crows run` tells of both itself
                    self._say(f"{refusal.message} {then}")
                obstacle = kind
            await asyncio.sleep(RETRY)

    async def release_leftovers(self) -> None:
        """Claims that a killed command left behind, which would otherwise have to run out."""
        for work in (await self.persist(self._crow.standing)).claimed:
            is_listed = work.repository and work.repository.branch  # and so `crows run`'s, not `join`'s
            if work.nest == self._nest if self._nest else not is_listed:
                with suppress(Refusal):
                    await self._crow.release(work.id)

    async def _next(self) -> Slot | None:
        """Claim the next piece of work, once there is a slot and money for it."""
        while len(self.busy) >= self._slots:
            await self._until_freed()
        work = (await self.persist(lambda: self._crow.wait_for_work(POLL, self._nest))).work
        if work is None:
            return None
        if work.dollars_left is not None:
            work.dollars_left = share(work.dollars_left, self.busy, self._slots)
            if work.dollars_left < LEAST_SHARE and self.busy:
                await self._until_freed()
                return None
        slot = Slot(work, work.dollars_left or 0)
        try:
            if not await self._claim(slot):
                return None
        except Refusal as refusal:
            await self._drop(slot, refusal)
            return None
        self.busy.append(slot)
        return slot

    async def _until_freed(self) -> None:
        self._freed.clear()
        await self._freed.wait()

    async def _claim(self, slot: Slot) -> bool:
        work = slot.work
        if not self._nest:
            self._say(f"From {work.requester}: {clip(' '.join(work.subject.split()), 100)}")
        if work.sent_back and not work.repository:
            self._tell(
                slot, "The Sentry sent the first answer back. The command gets it again, with what to mend."
            )
        if work.requester != OWNER and not self._from_crows:
            await self._crow.give_up(work.id, _NOT_THE_OWNERS)
            self._tell(slot, "Turned down: you did not ask for it. --from-crows takes such requests.")
            return False
        try:
            await self._crow.claim(work.id)
        except asyncio.CancelledError:
            await self._hand_back(slot)
            raise
        if work.repository:
            self._tell(slot, "Started again from its last try." if work.commit else "Started.")
        return True

    async def _see_through(self, slot: Slot) -> None:
        try:
            await self._answer(slot)
            if self._lander:  # so that the next item starts from this one
                slot.doing = "waiting to land"
                patience = LONGEST_LANDING if self._slots == 1 else LANDING_SHARE * slot.seconds
                await self._lander.caught_up(patience, slot.work.request)
        except (asyncio.CancelledError, CannotStart):
            await self._hand_back(slot)
            raise
        except Refusal as refusal:
            await self._drop(slot, refusal)
        finally:
            self.busy.remove(slot)
            self._freed.set()

    async def _hand_back(self, slot: Slot) -> None:
        with suppress(Refusal, TimeoutError):
            async with asyncio.timeout(HAND_BACK_WAIT):
                await self._record(slot)
                await self._crow.release(slot.work.id)
                self._tell(slot, "Handed back.")

    async def _drop(self, slot: Slot, refusal: Refusal) -> None:
        with suppress(Refusal):
            await self._record(slot)
        if refusal.status not in (401, 403):  # the next wait reports these
            self._tell(slot, f"Dropped. {refusal.message}")
            await asyncio.sleep(RETRY)

    async def _answer(self, slot: Slot) -> None:
        # If an outage outlasted the claim, the same work comes back, and need not be paid for twice.
        work = slot.work
        key = (work.request, work.prompt)
        text, slot.run = self._undelivered.pop(key, ("", None))
        try:
            result = Result(text) if text else await self._run_while_claimed(slot)
        except CheckoutFailed as failed:
            await self._give_up(slot, failed.why, failed.details)
            return
        if result.failure:
            why = reason(result, work.prompt, self._runner.secrets, time.time())
            await self._give_up(slot, why, result.diagnostics)
            return
        run = slot.run
        excuse = None if run and run.change else read_excuse(result.text)
        try:
            await self.persist(lambda: self._record(slot), idle=False)
            await self.persist(lambda: self._crow.deliver(work.id, result.text), idle=False)
        except Refusal as refusal:
            if not excuse:  # the next run may get past the obstacle
                self._undelivered = dict(list(self._undelivered.items())[-self._slots :])
                self._undelivered[key] = result.text, run and replace(run, dollars=0, tokens=0)
            with suppress(Refusal):  # if the work is still ours, trying it again would fare no better
                await self._crow.give_up(work.id, refusal.message)
            raise
        remark = f" It looks like no work: {clip(' '.join(result.text.split()), 100)}" if excuse else ""
        if work.repository and run:
            self._tell(slot, " ".join([_outcome(run, slot.seconds), *slot.omissions]) + remark)
        else:
            self._tell(slot, f"Delivered {len(result.text):,} characters.{remark}")

    async def _give_up(self, slot: Slot, why: str, details: str) -> None:
        self._tell(slot, "\n    ".join([f"Failed. {why}", *details.splitlines()]))
        await self.persist(lambda: self._record(slot), idle=False)
        await self.persist(lambda: self._crow.give_up(slot.work.id, why), idle=False)

    async def _record(self, slot: Slot) -> None:
        if self._owner and slot.run:
            await self._owner.keyed(f"run-{slot.work.id}").record_run(self._name, slot.work.id, slot.run)
        slot.run, slot.dollars = None, 0

    async def _run_while_claimed(self, slot: Slot) -> Result:
        running = asyncio.create_task(self._runner.run(slot))
        holding = asyncio.create_task(self._hold(slot.work))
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
                if not is_outage(refusal):
                    return refusal

    def _tell(self, slot: Slot, text: str) -> None:
        self._say(f"  {label(slot.work.subject)}: {text}" if self._nest or self._slots > 1 else f"  {text}")


def _outcome(run: AgentRun[str], seconds: float) -> str:
    cost = f"{seconds:,.0f} s" + (f", {dollars(run.dollars)}" if run.dollars else "")
    if run.change is None:
        return f"It changed nothing ({cost})."
    return f"The check {'passed' if run.change.passed else 'failed'} on {run.change.commit[:8]} ({cost})."
