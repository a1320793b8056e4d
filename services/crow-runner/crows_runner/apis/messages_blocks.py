"""A conversation as the content blocks of Anthropic's Messages API, and a streamed reply's blocks."""

import re
from collections import defaultdict
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crows_runner.apis.chat import Request, arguments_of, verbatim_of
from crows_runner.apis.messages_cache import can_be_cached
from crows_shared.protocol.calls import Turn

CACHE = {"type": "ephemeral"}
NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")
NOTHING = "(nothing)"

Json = dict[str, Any]


class Block(Struct):
    """What is read of one. It goes back with all its other fields."""

    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None


class Delta(Struct):
    text: str = ""
    thinking: str = ""
    signature: str = ""
    partial_json: str = ""
    citation: Json | None = None
    stop_reason: str | None = None


class StreamedBlocks:
    def __init__(self) -> None:
        self._begun: dict[int, Json] = {}
        self._deltas: defaultdict[int, list[Delta]] = defaultdict(list)

    def begin(self, index: int, block: Json) -> None:
        self._begun[index] = block

    def add(self, index: int, delta: Delta) -> None:
        self._deltas[index].append(delta)

    def whole(self) -> list[Json]:
        """As they would have come without streaming."""
        for index, block in self._begun.items():
            deltas = self._deltas[index]
            for field in ("text", "thinking", "signature"):
                if more := "".join([getattr(delta, field) for delta in deltas]):
                    block[field] = f"{block.get(field) or ''}{more}"
            if arguments := "".join([delta.partial_json for delta in deltas]):
                block["input"] = arguments_of(arguments)
            if citations := [delta.citation for delta in deltas if delta.citation]:
                block["citations"] = [*(block.get("citations") or ()), *citations]
        return list(self._begun.values())


def messages(request: Request, marked: bool) -> list[Json]:
    """A turn is always sent alike: a change before a replayed thinking block is refused."""
    turns = request.conversation()
    if request.web:
        turns[1:] = map(_after, turns, turns[1:])
    sent = [{"role": turn.role, "content": _content(turn)} for turn in turns]
    if can_be_cached(request):
        sent[0]["content"] = [
            {"type": "text", "text": request.shared} | ({"cache_control": CACHE} if marked else {}),
            {"type": "text", "text": f"\n\n{request.turns[0].text}"},
        ]
    return sent


def _after(before: Turn, turn: Turn) -> Turn:
    """While a search waits to run, only tool results may be sent, so any words join the last of them."""
    if not (turn.replies and turn.text and (kept := verbatim_of(before, "claude")) and kept.waiting):
        return turn
    *others, last = turn.replies
    return replace(turn, text="", replies=(*others, replace(last, text=f"{last.text}\n\n{turn.text}")))


def _content(turn: Turn) -> str | list[Json] | msgspec.Raw:
    if turn.verbatim and (kept := verbatim_of(turn, "claude")):
        return kept.reply
    if not turn.calls and not turn.replies:
        return turn.text
    results = [
        {"type": "tool_result", "tool_use_id": _name(each.call), "content": each.text or NOTHING}
        | ({"is_error": True} if each.failed else {})
        for each in turn.replies
    ]
    uses = [
        {
            "type": "tool_use",
            "id": _name(each.id),
            "name": _name(each.name),
            "input": arguments_of(each.arguments),
        }
        for each in turn.calls
    ]
    return [*results, *[{"type": "text", "text": turn.text}] * bool(turn.text.strip()), *uses]


def _name(text: str) -> str:
    """Another provider may have begun the conversation."""
    return NOT_IN_A_NAME.sub("_", text) or "_"
