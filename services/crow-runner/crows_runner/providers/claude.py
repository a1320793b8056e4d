"""Claude as the brain, through the `anthropic` SDK."""

from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crows_runner.messages_api import MessagesApi, reply_schema
from crows_runner.providers import Brain
from crows_shared.protocol.calls import REPLIES, MergeReply, Outcome, Prompt
from crows_shared.settings import Settings

SMALL_PURPOSES = ("triage", "order")

SCHEMAS = {purpose: reply_schema(reply) for purpose, reply in REPLIES.items()}


class ClaudeBrain:
    def __init__(self, settings: Settings) -> None:
        self.model = settings.model
        self._api = MessagesApi(settings)

    async def write(self, prompt: Prompt) -> Outcome:
        schema = SCHEMAS.get(prompt.purpose)
        model = self._api.small if prompt.purpose in SMALL_PURPOSES else self._api.large
        outcome = await self._api.send(model, prompt.system, prompt.conversation, prompt.max_tokens, schema)
        if outcome.error or schema is None:
            return outcome
        try:
            return replace(outcome, text=_in_shape(outcome.text, REPLIES[prompt.purpose]))
        except (ValueError, RecursionError):
            return replace(
                outcome, text="", error=f"Claude's {prompt.purpose} reply was empty or out of shape."
            )

    async def close(self) -> None:
        await self._api.close()


def _in_shape(text: str, shape: type[Struct]) -> str:
    """JSON that is certain to decode as `shape`. The API does not promise an enum's case."""
    fields = msgspec.json.decode(text, type=dict[str, Any])
    for enum in fields.keys() & {"mode", "task_type"}:
        fields[enum] = str(fields[enum]).lower()
    reply = msgspec.convert(fields, shape)
    if isinstance(reply, MergeReply) and not reply.answer.strip():
        raise ValueError("empty merge")
    return msgspec.json.encode(reply).decode()


async def connect(settings: Settings) -> Brain:
    return ClaudeBrain(settings)
