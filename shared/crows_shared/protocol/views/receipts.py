"""What a result rests on, and what a coding agent did."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from crows_shared.protocol.calls import Unit
from crows_shared.protocol.coding import Ran


class ReceiptView(Struct):
    n: int  # a text cites it as [n]
    kind: str  # such as passage, calculation, tool or action
    text: str
    document: str | None = None
    page: int | None = None  # from 1
    url: str | None = None  # of a web page. It is always http or https
    unit: Unit = "page"  # what its document calls a page
    arguments: str | None = None  # as JSON, of the call that gave it. Its `document` is then the tool


class ActionView(Struct, kw_only=True):
    """A call that could change or send something, and that was started."""

    id: str
    tool: str
    arguments: str  # as JSON, exactly as they were sent
    state: Literal["running", "done", "failed", "unknown"]  # with the first or the last, it may have happened
    permitted: bool  # by a standing permission. Otherwise the owner approved it
    crow: str
    at: datetime
    said: str = ""  # the start of the tool's answer, or why there is none


class ChangeView(Struct, kw_only=True):
    repository: str
    branch: str  # the item's own
    lands_on: str
    commit: str
    summary: str
    diff: str
    files_left_out: int = 0  # of `diff`
    command: str  # the git command that shows all of it
    checks: tuple[Ran[str], ...]
    own_edits: str = ""  # existing tests or configuration: it passes only as edited


class RunView(Struct, kw_only=True):
    """One run of a coding agent. It is whole among a request's receipts, and short everywhere else."""

    change: ChangeView | None = None
    commands: tuple[Ran[str], ...] = ()  # when short, the last few without their output
    earlier_commands: int = 0
    denied: tuple[str, ...] = ()
    tokens: int = 0
    dollars: float = 0


class Receipts(Struct, omit_defaults=True):
    receipts: list[ReceiptView]
    runs: list[RunView] = []  # oldest first
