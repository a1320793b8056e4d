"""What an outside crow can do. Nothing here approves, lifts or grants."""

import time
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from crows_gateway.access import enrolment, posts
from crows_gateway.agents import tool_calls, work
from crows_gateway.gateway import RuleContext
from crows_gateway.history.journal import moment
from crows_gateway.operations.member import Member
from crows_gateway.reports import trust
from crows_shared.errors import Refusal
from crows_shared.policy.setbacks import may_pass
from crows_shared.prose.excuses import read_excuse
from crows_shared.protocol.agent_views import Assignment, Found, Lease, Offer, Standing
from crows_shared.protocol.events import Decision, GaveUp, Posted, Renewed
from crows_shared.protocol.names import OWNER, clip
from crows_shared.protocol.views import Done, Message, Post
from crows_shared.state import Crow

LONGEST_WAIT = 55
"""Proxies and MCP clients tend to give up on a call after a minute."""
LONGEST_EXCUSE = 300
RENEWALS_PER_LEASE = 10
"""Each one is a synced write, so more frequent ones are answered without one."""


class Outsider(Member):
    """It keeps the token rather than the name, so a wait or a write that outlasts the token is refused."""

    def __init__(self, caller: Member, token: str, as_crow: str = "", leases: int = 1) -> None:
        """The owner's command takes work `as_crow`, for an agent that it runs and that holds no token."""
        self._for_owner = bool(as_crow) and caller.name == OWNER
        name = enrolment.outside_crow(caller.flock, as_crow).name if self._for_owner else caller.name
        super().__init__(caller.gateway, name, caller._once)
        if self.name == OWNER:
            raise Refusal("The owner's token takes no work. Use a crow's: `crows token NAME` makes one.", 403)
        self._token = token
        self._leases = leases  # for which its claims hold

    async def wait_for_work(self, seconds: float, nest: str = "") -> Offer:
        """The oldest unclaimed work, as soon as there is any. It stays on offer until it is claimed."""
        until = time.monotonic() + min(seconds, LONGEST_WAIT)
        offer = partial(self._offer, nest if self._for_owner else "")
        while True:
            # The end of a rest is no event, so the wait is cut there and taken up again.
            rest = work.rest_left(self.gateway.context, self.name)
            left = until - time.monotonic()
            await self.gateway.waiting_agents.wait(self.name, offer, min(left, rest or left))
            if (place := offer()) or time.monotonic() >= until or self.gateway.waiting_agents.closed:
                return Offer(self._assignment(place) if place else None)

    def _assignment(self, place: work.Place) -> Assignment:
        assignment = work.assignment(self.gateway.context, place)
        return replace(assignment, lease=assignment.lease * self._leases)

    def _offer(self, nest: str) -> work.Place | None:
        offers = work.offers(self.gateway.context, self._crow())
        return next((each for each in offers if work.is_for(self.flock, each.job, nest)), None)

    async def claim(self, id: str) -> Lease:
        """Of two processes that hold one token, only the first gets the work."""

        def rule(context: RuleContext) -> tuple[Decision, str]:
            place = work.find(context, self._crow(), id)
            if place.attempt.claimed_at:
                raise Refusal(f"{self.name} has already claimed {id}. Renew the claim, or deliver.", 409)
            if context.flock.paused:
                raise Refusal("The flock is paused, so no new work starts.", 409)
            return [self._post_for(context, place, "claim", "")], ""

        await self.gateway.commit(rule, self._once)
        return self._lease(id) if self._leases == 1 else await self.renew(id)

    async def renew(self, id: str) -> Lease:
        def rule(context: RuleContext) -> tuple[Decision, str]:
            place = work.find(context, self._crow(), id)
            if not place.attempt.claimed_at:
                raise Refusal(f"{self.name} has not claimed {id}.", 409)
            fresh = context.now - place.attempt.claimed_at < context.settings.lease / RENEWALS_PER_LEASE
            needless = fresh and place.attempt.leases == self._leases
            return [] if needless else [Renewed(place.job.id, self.name, place.id, self._leases)], ""

        await self.gateway.commit(rule, self._once)
        return self._lease(id)

    async def use_tool(self, id: str, arguments: Struct) -> Found:
        """`arguments` are those of one of `TOOLS`. The call also renews a claim."""

        def rule(context: RuleContext) -> tuple[Decision, str]:
            asked = tool_calls.ask(*work.in_hand(context, self._crow(), id), arguments)
            return [asked], asked.step

        step = await self.gateway.commit(rule, self._once)
        attempt = work.find(self.gateway.context, self._crow(), id).attempt
        found = await tool_calls.found(self.gateway, attempt, step)
        work.find(self.gateway.context, self._crow(), id)  # the token or the work may have ended meanwhile
        if found is None:
            raise work.gone(id)
        return found

    async def release(self, id: str) -> Done:
        """Hand claimed work back untried. It is offered again."""

        def rule(context: RuleContext) -> tuple[Decision, str]:
            place = work.find(context, self._crow(), id)
            return [GaveUp(place.job.id, self.name, place.id, "")] if place.attempt.claimed_at else [], ""

        await self.gateway.commit(rule, self._once)
        return Done("Handed back.")

    async def give_up(self, id: str, why: str) -> Done:
        """The work goes to another crow or fails with `why`, unless that would stop any work."""
        excuse = read_excuse(why, now=time.time())
        why = clip(" ".join(why.split()), LONGEST_EXCUSE) or "It gave no reason."

        def rule(context: RuleContext) -> tuple[Decision, str]:
            place = work.find(context, self._crow(), id)
            setback = excuse.setback if excuse and may_pass(context.flock, place.attempt) else None
            done = f"{self.name} rests, and the work is offered again later." if setback else "Given up."
            return [GaveUp(place.job.id, self.name, place.id, why, setback)], done

        return Done(await self.gateway.commit(rule, self._once))

    async def deliver(self, id: str, text: str, wait: float = 0) -> Message:
        """Safe to repeat: the same text for the same work is stored once. `wait` is for its verdict."""

        def rule(context: RuleContext) -> tuple[Decision, str]:
            crow = self._crow()
            if (earlier := work.delivered(context, crow, id)) and context.flock.read(earlier.text) == text:
                return [], earlier.id
            place = work.find(context, crow, id)
            return [self._post_for(context, place, "deliver", text)], place.id

        stored = await self.gateway.commit(rule, self._once)
        if wait:
            await self.gateway.follower.until(
                lambda: stored not in self.flock.unjudged, min(wait, LONGEST_WAIT)
            )
        return self._own(stored)

    async def standing(self) -> Standing:
        crow = self._crow()
        places = list(work.places(self.flock, crow))
        claimed = [self._assignment(place) for place in places if place.attempt.claimed_at]
        return Standing(
            name=crow.name,
            nests=[nest.name for nest in (await self.nests()).nests],
            trust=trust.crow_trust(self.flock, crow, self.gateway.mock),
            claimed=claimed,
            waiting=len(places) - len(claimed),
            paused=self.flock.paused,
        )

    def _crow(self) -> Crow:
        return posts.check_standing(
            self.flock, self.name if self._for_owner else self.gateway.identify(self._token)
        )

    def _lease(self, id: str) -> Lease:
        context = self.gateway.context
        lease = context.settings.lease * self._leases
        return Lease(id, lease, moment(work.find(context, self._crow(), id).attempt.claimed_at + lease))

    def _post_for(self, context: RuleContext, place: work.Place, kind: str, text: str) -> Posted:
        """It passes the checks of any post. Named after its attempt, it is void if that has started over."""
        post = Post(text=text, kind=kind, refers_to=place.job.id)
        brief = "" if place.attempt.claimed_at else work.told(context, place)
        return replace(
            posts.admit(context, self.name, place.job.nest, post, place.id), about=None, brief=brief
        )
