"""A chat model as the brain, whichever API it is behind."""

from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crows_runner.apis.chat import ChatApi, Request, read_object, whole
from crows_shared.protocol.calls import SMALL_PURPOSES, BatchReply, ItemPlan, MergeReply, Outcome, Prompt
from crows_shared.settings import Effort

S = TypeVar("S", bound=Struct)


class ChatBrain:
    def __init__(self, api: ChatApi, effort: Effort) -> None:
        self.model, self.small_model = api.large.model, api.small.model
        self.thinking = api.thinking(self.model, effort)
        self.small_thinking = api.thinking(self.small_model, "none")
        self._api = api
        self._effort = effort

    async def write(self, prompt: Prompt) -> Outcome:
        small, shape = prompt.purpose in SMALL_PURPOSES, prompt.shape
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
            prompt.web,
            prompt.alone,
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
    """JSON that is certain to decode as `shape`."""
    fields = read_object(text)
    reply = _sound_plans(fields.get("plans")) if shape is BatchReply else _convert(fields, shape)
    if isinstance(reply, MergeReply) and not reply.answer.strip():
        raise ValueError("empty merge")
    return msgspec.json.encode(reply).decode()


def _sound_plans(written: object) -> BatchReply:
    """One garbled plan does not spoil the others."""
    plans = []
    for each in msgspec.convert(written, list[Any]):
        with suppress(ValueError):
            plans.append(_convert(msgspec.convert(each, dict[str, Any]), ItemPlan))
    return BatchReply(plans)


def _convert(fields: dict[str, Any], shape: type[S]) -> S:
    """No API promises an enum's case."""
    for enum in fields.keys() & {"mode", "task_type"}:
        fields[enum] = str(fields[enum]).lower()
    return msgspec.convert(fields, shape, strict=False)
