"""What anyone with a token can do: the owner everywhere, a crow in its own nests."""

import msgspec

from crows_gateway.access import feeds, posts
from crows_gateway.gateway import Gateway, Once, RuleContext, new_id
from crows_gateway.operations import inbox, tools
from crows_gateway.reports import overview
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Decision
from crows_shared.protocol.names import BOSS, OWNER, SENTRY, quoted
from crows_shared.protocol.views import Message, Messages, Nests, Post

LONGEST_PAGE = 1000
COMMAND_WAIT = 1.0


class Member:
    def __init__(self, gateway: Gateway, name: str, once: Once | None = None) -> None:
        self.gateway = gateway
        self.flock = gateway.flock
        self.name = name
        self._once = once

    async def post(self, nest: str, post: Post) -> Message:
        return await self.post_bytes(nest, msgspec.json.encode(post))

    async def post_bytes(self, nest: str, body: bytes) -> Message:
        """A post as it arrives over HTTP or NATS. Past the size limit, the start of it is enough."""
        if self.name == OWNER:
            await tools.ask_about(self.gateway, posts.read(self.flock, OWNER, nest, body).tools)
        before = self.flock.seq

        def rule(context: RuleContext) -> tuple[Decision, str]:
            post = posts.read(context.flock, self.name, nest, body)
            posted = posts.admit(
                context, self.name, nest, post, new_id(), tuple(self.gateway.waiting_agents.awake)
            )
            return [posted, *inbox.answer_by_reply(context, posted)], posted.id

        id = await self.gateway.commit(rule, self._once)
        await self._heard(before, id)
        return self._own(id)

    def _own(self, id: str) -> Message:
        """One that this caller has posted."""
        message = self.gateway.archive.message(id)
        assert message
        return self._as_seen([message])[0]

    def _as_seen(self, messages: list[Message]) -> list[Message]:
        if self.name == OWNER:
            return messages
        return list(feeds.as_crow_sees(self.flock, self.gateway.archive, self.name, messages))

    async def _heard(self, since: int, *ids: str) -> None:
        """Give Boss or the Sentry a moment to act on what was just stored, so the next call finds it done."""
        flock, first = self.flock, self.gateway.archive.post(ids[0])

        def done() -> bool:
            commands = (flock.commands[service].get(id) for service in (BOSS, SENTRY) for id in ids)
            job = flock.jobs.get(first.refers_to or "") if first else None
            return not (
                any(command and command.flight not in flock.flights for command in commands)
                or ids[0] in flock.sent_lists
                or (job and any(offer.id == ids[0] for offer in job.offers))
                or (self.name == OWNER and flock.opinions and flock.opinions[-1].seq > since)
            )

        if not done():
            await self.gateway.follower.until(done, COMMAND_WAIT)

    async def messages(
        self, nest: str, after: int = 0, limit: int = 100, before: int | None = None
    ) -> Messages:
        """Oldest first: from the start, from `after`, or the last ones `before` a seq."""
        archive, limit = self.gateway.archive, min(limit, LONGEST_PAGE)
        if nest not in self.flock.nests and archive.list_title(nest) is None:
            raise Refusal(f"There is no nest named {quoted(nest)}.", 404)
        if not self.reads(nest):
            raise Refusal(f"{self.name} is not a member of {nest}.", 403)
        if self.name != OWNER:
            found, more = archive.page_of_messages(nest, after, limit, before)
            return Messages(self._as_seen(found), more)
        if before is None:
            return Messages(archive.messages(nest, after, limit))
        return Messages(archive.messages_before(nest, before, limit))

    async def nests(self) -> Nests:
        return Nests([nest for nest in overview.nest_views(self.flock) if self.reads(nest.name)])

    def reads(self, nest: str) -> bool:
        return self.name == OWNER or self.flock.is_member(posts.check_standing(self.flock, self.name), nest)
