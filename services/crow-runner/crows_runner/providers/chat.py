"""A chat model as the brain, whichever API it is behind."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crows_runner.chat import ChatApi, Request, read_object, whole
from crows_shared.protocol.calls import REPLIES, SMALL_PURPOSES, MergeReply, Outcome, Prompt
from crows_shared.settings import Effort


class ChatBrain:
    def __init__(self, api: ChatApi, effort: Effort) -> None:
        self.model, self.small_model = api.large.model, api.small.model
        self.thinking = api.thinking(self.model, effort)
        self.small_thinking = api.thinking(self.small_model, "none")
        self._api = api
        self._effort = effort

    async def write(self, prompt: Prompt) -> Outcome:
        small, shape = prompt.purpose in SMALL_PURPOSES, REPLIES.get(prompt.purpose)
        request = Request(
            self._api.small if small else self._api.large,
            prompt.system,
            prompt.conversation,
            prompt.max_tokens + self.small_thinking * small,
            self._effort if prompt.purpose in ("crow", "merge") else "none",
            shape,
            prompt.shared,
            prompt.tools,
            prompt.last,
            prompt.granted,
        )
        outcome = await self._api.send(request)
        if prompt.purpose != "crow":
            outcome = whole(request, outcome)
        if outcome.error or shape is None:
            return outcome
        try:
            return replace(outcome, text=_in_shape(outcome.text, shape))
        except (ValueError, RecursionError):
            error = f"The {prompt.purpose} reply from {request.to.model} was empty or out of shape."
            return replace(outcome, text="", error=error)

    async def close(self) -> None:
        await self._api.close()


def _in_shape(text: str, shape: type[Struct]) -> str:
    """JSON that is certain to decode as `shape`. No API promises an enum's case."""
    fields = read_object(text)
    for enum in fields.keys() & {"mode", "task_type"}:
        fields[enum] = str(fields[enum]).lower()
    reply = msgspec.convert(fields, shape, strict=False)
    if isinstance(reply, MergeReply) and not reply.answer.strip():
        raise ValueError("empty merge")
    return msgspec.json.encode(reply).decode()
