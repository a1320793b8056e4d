"""What waits for the owner, and their answers."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from crows_shared.protocol.calls import Mode, TaskType
from crows_shared.protocol.coding import Repository
from crows_shared.protocol.events import AskKind, Charge
from crows_shared.protocol.views.lists import ItemView
from crows_shared.protocol.views.receipts import ActionView, ReceiptView, RunView


class Answer(Struct):
    answer: str
    reason: str = ""


class Answers(Struct):
    asks: list[str]
    answer: str
    reason: str = ""
    doubts: int | None = None  # how many the owner was shown. An ask that has more by now takes no `y`


class PrerequisiteView(Struct):
    id: str
    text: str
    proposed: bool  # by the Sentry: the list itself does not say so


class PlanView(Struct):
    mode: Mode
    task_type: TaskType
    crows: tuple[str, ...]
    subtasks: tuple[str, ...]
    why: str
    estimate: int
    fits: bool  # by the estimates, the list's budget reaches this far
    note: str = ""  # why it has fewer crows than it might
    unmetered: bool = False  # the estimate leaves out what outside crows spend
    after: tuple[PrerequisiteView, ...] = ()  # it flies once these are accepted, and gets their results
    sends: str = ""  # the attached files, and who gets them
    left_out: str = ""  # how much of its list was read as done or as context
    words: int = 0  # how long the result is expected to be, if the Sentry has said
    cost: float | None = None  # of the estimate, in US dollars
    needs: str = ""  # the budget beyond the limit that a yes grants, and its price
    repository: Repository[str] | None = None  # in which a coding agent does it
    tools: tuple[str, ...] = ()  # the servers that it is granted
    may_use: str = ""  # the same in words, with what asks first
    replans: bool = True  # whether a `n` with a reason gets a new plan
    number: str = ""  # its item's in its list, as in "item 3"


class AskView(Struct, omit_defaults=True):
    id: str
    text: str  # all of it: the question, then what is shown
    kind: AskKind | Literal["review"]
    nest: str
    at: datetime
    question: str
    shown: str = ""
    subject: str = ""  # the request that it is about
    job: str = ""
    crows: tuple[str, ...] = ()
    mock: bool = False
    doubts: tuple[str, ...] = ()  # why the owner should look closely
    rejected_for: str = ""  # the owner's reason against the plan before it, or an earlier run's result
    debatable: bool = False  # a murder that disagreed, which the owner may send on to debate
    retry: Literal["", "check", "merge"] = ""  # what failed for an output, and can be tried again
    plan: PlanView | None = None
    charge: Charge[str] | None = None
    tool: str = ""  # of a permission or an action, whose arguments are `shown` as JSON
    actions: tuple[ActionView, ...] = ()  # that were started for a result
    receipts: tuple[ReceiptView, ...] = ()  # as on an item
    assessed: str = ""
    run: RunView | None = None
    dollars: float = 0


class UndoneView(Struct, omit_defaults=True):
    item: ItemView
    nest: str
    ending: Literal["stalled", "failed", "cancelled", "left undone"]  # one that is stalled is still open
    at: datetime
    revises: str = ""  # the request whose result it was to rework
    tools: tuple[str, ...] = ()  # that asking again would grant


class Undone(Struct):
    undone: list[UndoneView]
    total: int


class Dismissal(Struct, forbid_unknown_fields=True):
    ids: tuple[str, ...] = ()
    all: bool = False


class Asks(Struct):
    asks: list[AskView]


class Reviews(Struct):
    reviews: list[AskView]
    total: int
