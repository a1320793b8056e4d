"""Which answer, if any, a message from the command line follows up."""

from typing import NamedTuple

from crows_cli.attach import PAST_ALL_NEWS, Client
from crows_shared.errors import Refusal
from crows_shared.protocol.names import BOSS, ELDER, OWNER, QUILL, SENTRY
from crows_shared.protocol.views import Message, Post

SOONEST = 3
"""Seconds after an answer. Nobody has read it and replied by then, so a script's requests stay new ones."""
LATEST = 10 * 60
LOOK_BACK = 200  # messages


class Intent(NamedTuple):
    reply: bool
    new: bool
    typed_at: float


class Recent:
    """The owner's latest requests in a nest, and their answers."""

    def __init__(self, messages: list[Message]) -> None:
        self._requests = [
            m.id
            for m in messages
            if (m.author, m.kind) == (OWNER, "request") and m.to not in (BOSS, SENTRY, QUILL)
        ]
        self._answers = [m for m in messages if is_answer(m)]

    @classmethod
    async def read(cls, client: Client, nest: str) -> "Recent":
        return cls((await client.messages(nest, limit=LOOK_BACK, before=PAST_ALL_NEWS)).messages)

    def named(self, id: str) -> Message | None:
        """By its own id or its request's."""
        return next((m for m in reversed(self._answers) if id in (m.id, m.refers_to)), None)

    def latest(self, post: Post) -> Message:
        """That of the crow which `post` addresses, if it has given one."""
        ours = [m for m in reversed(self._answers) if m.refers_to in self._requests]
        if not ours:
            raise Refusal("There is no recent answer to reply to in that nest. Use --to NAME or --ask.", 404)
        return next((m for m in ours if _is_for(post, m)), ours[0])

    def just_given(self, post: Post, typed_at: float) -> Message | None:
        """The answer that the owner is most likely talking about, without having said so."""
        answer = self.named(self._requests[-1]) if self._requests else None
        if (
            answer is None
            or answer.author == ELDER
            or post.sources
            or post.documents
            or not _is_for(post, answer)
        ):
            return None
        return answer if SOONEST <= typed_at - answer.at.timestamp() <= LATEST else None


def is_answer(message: Message) -> bool:
    return message.kind == "deliver" and message.verdict is not None and message.verdict.stands


def _is_for(post: Post, answer: Message) -> bool:
    return not post.to or post.to.lower() == answer.author.lower()
