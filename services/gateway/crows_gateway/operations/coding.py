"""What the owner's own command records of a coding agent. No crow's token reaches any of it."""

import asyncio
import math
import re

from crows_gateway.access.enrolment import outside_crow
from crows_gateway.agents import work
from crows_gateway.gateway import Gateway, Once, RuleContext
from crows_shared.errors import Refusal
from crows_shared.protocol.agent_views import Joining, Landing, LandingResult, Landings
from crows_shared.protocol.coding import AgentRun, Change
from crows_shared.protocol.events import AgentJoined, AgentRan, ChangeLanded, ChangeRemoved, Decision
from crows_shared.protocol.names import clip, quoted
from crows_shared.protocol.text import Text
from crows_shared.protocol.views import Done
from crows_shared.state import Flock

LONGEST_WAIT = 55
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


class Coding:
    def __init__(self, gateway: Gateway, once: Once | None = None) -> None:
        self._gateway = gateway
        self._flock = gateway.flock
        self._once = once

    async def join(self, name: str, joining: Joining) -> Done:
        def rule(context: RuleContext) -> tuple[Decision, str]:
            return [AgentJoined(outside_crow(context.flock, name).name, joining.repository)], "Joined."

        return Done(await self._gateway.commit(rule, self._once))

    async def record_run(self, name: str, id: str, run: AgentRun) -> Done:
        """Before the delivery, or the giving up, that it led to."""
        if not (math.isfinite(run.dollars) and run.dollars >= 0):
            raise Refusal("`dollars` must be 0 or more.")
        if run.change and not (_COMMIT.fullmatch(run.change.commit) and run.change.checks):
            raise Refusal("A change needs the full id of its `commit`, and at least one check.")

        def rule(context: RuleContext) -> tuple[Decision, str]:
            crow, job = outside_crow(context.flock, name), id.partition("-")[0]
            if context.archive.job(job) is None or not re.fullmatch(r"\w+(-\d+){3}", id):
                raise Refusal(f"There is no work {quoted(id)}.", 404)
            return [AgentRan(job, crow.name, work.delivery_id(context, id), run)], "Recorded."

        return Done(await self._gateway.commit(rule, self._once))

    async def landings(self, after: int = 0, wait: float = 0) -> Landings:
        """All that wait. With `wait`, it answers once there are some and the log has passed `after`."""
        flock = self._flock
        news = self._gateway.follower.until(
            lambda: flock.seq > after and (flock.removals or any(_to_land(flock))), min(wait, LONGEST_WAIT)
        )
        waits = asyncio.create_task(news), asyncio.create_task(self._gateway.waiting_agents.closing.wait())
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for each in waits:
                each.cancel()
        found = [
            self._view(id, each.crow, each.change, remove=True, problem=flock.read(each.problem))
            for id, each in flock.removals.items()
        ]
        found += (self._view(*each) for each in _to_land(flock))
        return Landings([each for each in found if each], flock.seq)

    async def end_landing(self, id: str, result: LandingResult) -> Done:
        """409 if it is no longer wanted. The caller then undoes what it did."""
        gone = Refusal(f"The change for {quoted(id)} no longer waits to land.", 409)

        def rule(context: RuleContext) -> tuple[Decision, str]:
            if (removal := context.flock.removals.get(id)) and removal.change.commit == result.commit:
                return [ChangeRemoved(id, result.problem)], "Recorded."
            if not any((job, each.commit) == (id, result.commit) for job, _, each in _to_land(context.flock)):
                raise gone
            return [ChangeLanded(id, result.commit, result.problem)], "Recorded."

        return Done(await self._gateway.commit(rule, self._once))

    def _view(
        self, id: str, crow: str, change: Change[Text], remove: bool = False, problem: str = ""
    ) -> Landing | None:
        texts, request = self._flock.texts, self._gateway.archive.job(id)
        post = self._gateway.archive.post(id)
        if request is None or post is None or texts.is_forgotten(change.repository):
            return None
        subject = clip(texts.read(request.item.text), 200)
        return Landing(id, post.nest, crow, subject, texts.resolve(change), remove, problem)


def _to_land(flock: Flock) -> list[tuple[str, str, Change[Text]]]:
    waiting = (job for job in flock.jobs.values() if job.stage == "landing" and not job.landed)
    return [(job.id, job.crows[0], job.change) for job in waiting if job.change]
