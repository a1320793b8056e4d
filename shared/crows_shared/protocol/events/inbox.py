"""Asks, the owner's answers, and the trust that they move."""

from typing import Literal

from crows_shared.protocol.calls import TaskType
from crows_shared.protocol.coding import AgentRun, Change
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.events.jobs import Receipt
from crows_shared.protocol.events.limits import Grant
from crows_shared.protocol.events.talk import Posted
from crows_shared.protocol.events.watch import Charge
from crows_shared.protocol.names import OWNER
from crows_shared.protocol.text import Text, Value, join

AskKind = Literal[
    "case", "action", "output", "doubt", "budget", "plan", "order", "draft", "note", "permission", "retire"
]


class Asked(Event, frozen=True, tag="asked"):
    """A question for the owner. It is also an `ask_owner` message, with the same id."""

    id: str
    nest: str
    author: str
    kind: AskKind
    text: Text
    shown: Text = ""  # exactly what a yes approves
    refers_to: str | None = None
    job: str = ""
    crow: str = ""
    task_type: TaskType = "general"
    charge: Charge[Text] | None = None
    works: tuple[str, ...] = ()  # the deliveries that the answer passes judgement on
    doubts: tuple[Text, ...] = ()  # an output that has any is not accepted by a later `--yes`
    grant: Grant | None = None
    reasons: tuple[str, ...] = ()  # of a proposed note: the asks whose answers it comes from
    receipts: tuple[Receipt, ...] = ()  # of an output, as in `Finished`
    assessed: Text = ""
    run: AgentRun[Text] | None = None
    tool: str = ""  # of an action or a permission
    identity: str = ""  # of a permission's server

    def message(self) -> Posted:
        in_the_nest_already = self.kind in ("output", "doubt", "draft")
        text = join(self.text, *self.doubts, "" if in_the_nest_already else self.shown, between="\n")
        return Posted(self.id, self.nest, self.author, "ask_owner", text, OWNER, self.refers_to)


class Answered(Event, frozen=True, tag="answered"):
    """The owner said yes or no to one ask, or to several at once."""

    asks: tuple[str, ...]
    approved: bool
    reason: Text = ""
    solo: bool = False  # a plan is approved for one crow only
    strike: bool = False  # the item is not wanted, which is no word on its plan
    revise: bool = False  # `reason` is a wish for the output, and no word on its crows


class Contested(Event, frozen=True, tag="contested"):
    """The owner sent a murder that disagreed on to debate, in place of a yes or no."""

    job: str


class Reviewed(Event, frozen=True, tag="reviewed"):
    """The owner looked at work that had been accepted without review."""

    job: str
    approved: bool
    crows: tuple[str, ...]
    task_type: TaskType
    mock: bool = False
    reason: Text = ""
    spot_check: bool = False
    works: tuple[str, ...] = ()
    change: Change[Text] | None = None  # that has landed, and is to come off again


class Dismissed(Event, frozen=True, tag="dismissed"):
    """The owner took work that closed with no result out of the inbox."""

    jobs: tuple[str, ...]


class Rating(Value, frozen=True):
    """One record of a ledger, as it now stands."""

    who: str
    task_type: str
    mock: bool
    level: int
    streak: int
    approvals: int
    rejections: int


class TrustMoved(Event, frozen=True, tag="trust_moved"):
    """Boss counted the owner's answers up to the seq `through`. Nothing else changes anybody's trust."""

    through: int
    ratings: tuple[Rating, ...]


class Paused(Event, frozen=True, tag="paused"):
    """The owner stopped new flights, or let them go on."""

    on: bool
