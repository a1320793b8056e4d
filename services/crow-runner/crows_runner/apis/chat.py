"""What the APIs of chat models have in common: a request, and how its reply becomes an outcome."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, Protocol

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from crows_runner.apis.declarations import Schemas
from crows_runner.failures import Endpoint
from crows_shared.protocol.calls import Outcome, ToolCall, ToolReply, Turn
from crows_shared.protocol.servers import Tool
from crows_shared.protocol.tools import Declaration, declaration
from crows_shared.protocol.verbatim import Verbatim
from crows_shared.protocol.web import Uses
from crows_shared.settings import BrainName, Effort

THINKING: dict[Effort, int] = {
    "none": 0,
    "low": 1000,
    "medium": 2000,
    "high": 6000,
    "xhigh": 12_000,
    "max": 24_000,
}
"""The tokens to allow for thinking at each effort."""
FENCED = re.compile(r"```[a-z]*\s*(\{.*\})\s*```", re.DOTALL | re.IGNORECASE)

Tokens = Annotated[int, Meta(ge=0)] | None
Stop = Literal["finished", "max_tokens"]


class Request(NamedTuple):
    to: Endpoint
    system: str
    turns: Sequence[Turn]
    max_tokens: int
    effort: Effort = "none"  # a model that cannot stop thinking thinks as little as it can
    shape: type[Struct] | None = None  # of a reply in JSON
    shared: str = ""
    tools: tuple[str, ...] = ()
    last: bool = False  # it may call none of them
    granted: tuple[Tool, ...] = ()
    web: Uses | None = None
    alone: bool = False  # no later call is likely to open with `shared`

    @property
    def has_tools(self) -> bool:
        return bool(self.tools or self.granted or self.web)

    def declared(self, schemas: Schemas) -> list[Declaration]:
        return [*map(declaration, self.tools), *schemas.declared(self.to.model, self.granted)]

    def conversation(self) -> list[Turn]:
        first, *later = self.turns
        return [replace(first, text=f"{self.shared}\n\n{first.text}") if self.shared else first, *later]

    def without_tools(self) -> "Request":
        """Earlier calls are left out, and what they found joins the user's turn before them."""
        turns: list[Turn] = []
        calls: dict[str, ToolCall] = {}
        for turn in self.turns:
            calls |= {call.id: call for call in turn.calls}
            if turn.replies:
                found = (_told(calls.get(each.call), each) for each in turn.replies)
                turns.append(Turn("user", "\n\n".join(filter(None, (turns.pop().text, *found, turn.text)))))
            elif not turn.calls:
                turns.append(turn)
        return self._replace(turns=turns, tools=(), granted=())


def _told(call: ToolCall | None, reply: ToolReply) -> str:
    """A crow must know what it did with a granted tool, and what failed or was refused."""
    if call and "__" in call.name:
        return f"You called {call.name} {call.arguments}{', and it failed' * reply.failed}:\n{reply.text}"
    return "" if reply.failed else reply.text


class ChatApi(Protocol):
    large: Endpoint
    small: Endpoint

    def thinking(self, model: str, effort: Effort) -> int:
        """The tokens to allow for thinking."""

    async def send(self, request: Request) -> Outcome:
        """Any reply with text may come back `cut_off`."""

    async def close(self) -> None: ...


def written(request: Request, cost: Outcome, text: str, stop: Stop) -> Outcome:
    """Space is kept wherever one piece of an answer may meet another."""
    model = request.to.model
    if not text.strip() and stop == "max_tokens":
        return _out_of_tokens(request, cost, "began to answer")
    if not text.strip():
        return replace(cost, error=f"The reply from {model} was empty.")
    text = text if len(request.turns) > 1 and not request.turns[-1].replies else text.lstrip()
    return (
        replace(cost, text=text, cut_off=True) if stop == "max_tokens" else replace(cost, text=text.rstrip())
    )


def called(request: Request, cost: Outcome, text: str, stop: Stop, calls: Sequence[ToolCall]) -> Outcome:
    """A reply with tool calls. If it was cut off, none is run: the last may look whole and not be."""
    if stop == "max_tokens":
        return _out_of_tokens(request, cost, "finished a tool call")
    if request.last or not request.has_tools:
        return replace(cost, error=f"{request.to.model} called a tool when it had to answer.")
    return replace(cost, text=text.strip(), calls=tuple(calls))


def with_verbatim(
    request: Request, outcome: Outcome, brain: BrainName, reply: object, found: int = 0, waiting: bool = False
) -> Outcome:
    """`found` is the tokens that the web has added to `reply`."""
    if not (outcome.calls or outcome.paused):
        return outcome
    tokens = found + (request.max_tokens if outcome.unmetered else outcome.output_tokens)
    kept = Verbatim(brain, outcome.input_tokens, tokens, Raw(msgspec.json.encode(reply)), waiting)
    return replace(outcome, verbatim=kept.as_text())


def verbatim_of(turn: Turn, brain: BrainName) -> Verbatim | None:
    """The owner may have changed the brain since the turn was written."""
    kept = Verbatim.of(turn.verbatim)
    return kept if kept and kept.brain == brain else None


def arguments_of(text: str) -> dict[str, Any]:
    """For sending a call back. Servers refuse a conversation with arguments that are no JSON object."""
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, RecursionError):
        return {}


def _out_of_tokens(request: Request, cost: Outcome, before: str) -> Outcome:
    way_on = "Change" if request.effort == "none" else "Lower CROWS_EFFORT, or change"
    error = f"{request.to.model} used all {request.max_tokens:,} tokens before it {before}."
    return replace(cost, error=f"{error} {way_on} {request.to.model_variable}.")


def whole(request: Request, outcome: Outcome) -> Outcome:
    """For a reply that cannot be continued."""
    if not outcome.cut_off:
        return outcome
    error = f"The reply from {request.to.model} was cut off at its {request.max_tokens:,} tokens."
    return replace(outcome, text="", cut_off=False, error=error)


@cache
def schema(shape: type[Struct]) -> Raw:
    """Every field is required, and nothing is there that would only cost tokens."""
    known = msgspec.json.schema(shape)["$defs"]

    def closed(name: str) -> dict[str, Any]:
        fields = known[name]["properties"]
        for field in fields.values():
            field.pop("default", None)
            field.setdefault("type", "string")  # an enum
            if inner := field.get("items", {}).get("$ref"):
                field["items"] = closed(inner.rpartition("/")[2])
        return {"type": "object", "properties": fields, "additionalProperties": False, "required": [*fields]}

    return Raw(msgspec.json.encode(closed(shape.__name__)))


def read_object(text: str) -> dict[str, Any]:
    """The JSON object that `text` is, or holds in a code fence. Raises `ValueError` if there is none."""
    fenced = None if text.lstrip().startswith("{") else FENCED.search(text)
    try:
        return msgspec.json.decode(fenced[1] if fenced else text, type=dict[str, Any])
    except RecursionError:
        raise ValueError("nested too deeply") from None
