"""What waits for the owner, and what the owner has said that Boss has yet to count."""

from typing import Literal

from msgspec import Struct

from crows_shared.protocol.calls import TaskType
from crows_shared.protocol.events import Asked
from crows_shared.protocol.text import Text


class OpenAsk(Struct, gc=False):
    asked: Asked
    seq: int
    at: float


class Opinion(Struct, frozen=True):
    """The owner's yes or no, as it was given. What it does to anybody's trust is for Boss to say."""

    seq: int
    of: Literal["result", "doubt", "plan", "flag"]
    approved: bool
    mock: bool
    task_type: str = ""
    crows: tuple[str, ...] = ()
    second_try: bool = False  # of a result
    was_upheld_on_mock: bool | None = None  # for a flag that had been upheld: on which brain


class Reason(Struct, frozen=True):
    """Why the owner sent a result back."""

    id: str  # of the ask or the request that it came with
    job: str
    task_type: TaskType
    text: Text


class Flag(Struct, frozen=True):
    """A flag that the owner has ruled on."""

    risk: float
    upheld: bool
    case: str = ""
