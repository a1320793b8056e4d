"""Tool calls as OpenAI-compatible servers stream them, and a conversation as they want it back."""

from typing import Any

import msgspec
from msgspec import Struct

from crows_runner.apis.chat import Request, arguments_of, verbatim_of
from crows_shared.protocol.calls import ToolCall, Turn

Json = dict[str, Any]


class Function(Struct):
    name: str | None = None
    arguments: str | Json | None = None


class Fragment(Struct):
    index: int | None = None
    id: str | None = None
    function: Function | None = None
    extra_content: Json | None = None


class Thoughts(Struct, omit_defaults=True):
    """What a server that sends it wants back with the calls."""

    reasoning_content: str = ""
    extra_content: list[Json | None] = []  # for each call


class _Call(Struct):
    id: str = ""
    name: str = ""
    arguments: list[str] = []
    extra_content: Json | None = None


class StreamedCalls:
    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._open: dict[int | None, _Call] = {}

    def add(self, fragment: Fragment) -> None:
        """Some servers give every call the same index, or none. A name with no known id starts another."""
        function, call = fragment.function or Function(), self._open.get(fragment.index)
        if call is None or (function.name and call.name and (not fragment.id or fragment.id != call.id)):
            self._open[fragment.index] = call = _Call()
            self._calls.append(call)
        call.id = call.id or fragment.id or ""
        call.name = call.name or function.name or ""
        call.extra_content = fragment.extra_content or call.extra_content
        piece = function.arguments or ""
        call.arguments.append(piece if isinstance(piece, str) else msgspec.json.encode(piece).decode())

    def whole(self, request: Request) -> list[ToolCall]:
        """Each has an id that no other call in the conversation has."""
        taken, calls = {"", *(call.id for turn in request.turns for call in turn.calls)}, []
        for call in self._calls:
            unique = f"call{len(taken):05}" if call.id in taken else call.id
            taken.add(unique)
            calls.append(ToolCall(unique, call.name or "unnamed", "".join(call.arguments).strip() or "{}"))
        return calls

    def extra_content(self) -> list[Json | None]:
        return [call.extra_content for call in self._calls]


def messages(request: Request) -> list[Json]:
    sent: list[Json] = []
    for turn in request.conversation():
        sent += ({"role": "tool", "tool_call_id": each.call, "content": each.text} for each in turn.replies)
        if turn.calls:
            sent.append(_with_calls(turn))
        elif turn.text or not turn.replies:
            sent.append({"role": turn.role, "content": turn.text})
    return sent


def _with_calls(turn: Turn) -> Json:
    kept = verbatim_of(turn, "openai")
    thoughts = msgspec.json.decode(kept.reply, type=Thoughts) if kept else Thoughts()
    calls: list[Json] = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _object(call)}}
        for call in turn.calls
    ]
    for call, extra in zip(calls, thoughts.extra_content, strict=False):
        if extra:
            call["extra_content"] = extra
    message = {"role": "assistant", "content": turn.text, "tool_calls": calls}
    if thoughts.reasoning_content:
        message["reasoning_content"] = thoughts.reasoning_content
    return message


def _object(call: ToolCall) -> str:
    return call.arguments if arguments_of(call.arguments) else "{}"
