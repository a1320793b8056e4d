"""Tool calls, and what they showed to an attempt."""

from crows_shared.protocol.calls import ToolCall
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.events.jobs import Receipt
from crows_shared.protocol.text import Text, Value


class ToolsAsked(Event, frozen=True, tag="tools_asked"):
    """An attempt wants `calls` run or, with none, its first passages. All must fit in `room` tokens."""

    step: str
    job: str
    attempt: str
    room: int
    calls: tuple[ToolCall[Text], ...] = ()


class ToolResult(Value, frozen=True):
    receipts: tuple[Receipt, ...] = ()  # the fold numbers them
    note: Text = ""  # why it failed, or what was left out
    failed: bool = False


class ToolsRan(Event, frozen=True, tag="tools_ran"):
    """The tool-runner's result for each call of a step. Only this adds to an attempt's receipts."""

    step: str
    job: str
    results: tuple[ToolResult, ...]
