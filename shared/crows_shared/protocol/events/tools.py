"""Tool calls, and what they showed to an attempt."""

from crows_shared.protocol.calls import ToolCall
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.events.jobs import ToolResult
from crows_shared.protocol.text import Text


class ToolsAsked(Event, frozen=True, tag="tools_asked"):
    """An attempt wants `calls` run or, with none, its first passages. All must fit in `room` tokens."""

    step: str
    job: str
    attempt: str
    room: int
    calls: tuple[ToolCall[Text], ...] = ()
    actions: tuple[str, ...] = ()  # if any call is one: for each call, the action that stands for it, or ""


class ToolsRan(Event, frozen=True, tag="tools_ran"):
    """The tool-runner's result for each call of a step."""

    step: str
    job: str
    results: tuple[ToolResult, ...]
