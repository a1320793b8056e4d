"""Putting accepted changes on their branch, and taking rejected ones off it, one at a time."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from crows_cli.agents.slots import Say, label
from crows_cli.attach import Client, settle
from crows_cli.remote import is_outage
from crows_cli.repository import BranchInUse, Checkouts
from crows_shared.errors import Refusal
from crows_shared.protocol.agent_views import Landing, LandingResult
from crows_shared.protocol.names import clip

POLL = 30
RETRY = 1.0
PAUSE = 0.2
"""Seconds before another look, while what waits is not this command's to do."""
PROBLEM_SHOWN = 1500


class Lander:
    def __init__(
        self, owner: Client, checkouts: Checkouts, is_ours: Callable[[Landing], bool], say: Say
    ) -> None:
        self.doing = ""
        self._owner = owner
        self._checkouts = checkouts
        self._is_ours = is_ours
        self._say = say
        self._idle = asyncio.Event()
        self._stuck: set[str] = set()  # removals that have failed in this command

    async def run(self) -> None:
        """Until cancelled."""
        after, wait, told = 0, 0, ""
        while True:
            try:
                waiting = await self._owner.landings(after, wait)
                after, wait = waiting.seq, POLL
                if any(map(self._is_due, waiting.landings)):
                    await self.finish()
                self._idle.set()
                if waiting.landings and not any(map(self._is_due, waiting.landings)):
                    await asyncio.sleep(PAUSE)
            except Refusal as refusal:
                if not (isinstance(refusal, BranchInUse) or is_outage(refusal)):
                    raise
                if isinstance(refusal, BranchInUse) and refusal.message != told:
                    self._say(f"{(told := refusal.message)} Accepted work waits until then.")
                after = 0
                self._idle.set()
                await asyncio.sleep(RETRY)

    async def caught_up(self, patience: float, request: str = "") -> None:
        """Wait, for at most `patience`, until nothing is being landed and `request` has come to rest."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                if request:
                    await settle(self._owner, request, patience)
                await self._idle.wait()

    async def finish(self) -> None:
        """Do all that waits. It is read under the lock, so that no two commands land or undo one change."""
        self._idle.clear()
        async with _sole_lander(self._checkouts.origin.common):
            while landing := next(filter(self._is_due, (await self._owner.landings()).landings), None):
                self.doing = f"{'taking out' if landing.remove else 'landing'} {label(landing.subject)}"
                try:
                    self._say(f"  {label(landing.subject)}: {await self._carry_out(landing)}")
                finally:
                    self.doing = ""
        self._idle.set()

    def _is_due(self, landing: Landing) -> bool:
        return self._is_ours(landing) and landing.request not in self._stuck

    async def _carry_out(self, landing: Landing) -> str:
        branch = landing.change.repository.branch
        problem = await (self._checkouts.remove if landing.remove else self._checkouts.land)(landing)
        if landing.remove and problem:
            self._stuck.add(landing.request)
        try:
            await self._owner.end_landing(landing.request, LandingResult(landing.change.commit, problem))
        except Refusal as refusal:
            if refusal.status != 409:
                raise
            if not landing.remove:
                left = await self._checkouts.undo(landing)
                return f"It was called off meanwhile. {left or f'It is not on {branch}.'}"
        why = "".join(f"\n    {line}" for line in clip(problem, PROBLEM_SHOWN).splitlines())
        if landing.remove:
            return f"It could not be taken out.{why}" if why else f"Taken off {branch}."
        return f"It could not land on {branch}.{why}" if why else f"Landed on {branch}."


@asynccontextmanager
async def _sole_lander(repository: Path) -> AsyncIterator[None]:
    """The lock is on git's folder itself, which leaves nothing there."""
    folder = os.open(repository, os.O_RDONLY)
    try:
        while not try_lock(folder):
            await asyncio.sleep(PAUSE)
        yield
    finally:
        os.close(folder)


def try_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
