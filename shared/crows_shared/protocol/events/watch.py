"""Verdicts, guardrails and quarantine."""

from typing import Generic, Literal

from crows_shared.protocol.bands import Band
from crows_shared.protocol.calls import Case, Evidence, Scores, Setback
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.events.jobs import Receipt
from crows_shared.protocol.text import T, Text, Value

Ruling = Literal["reinstate", "retain", "retire"]


class Watch(Event, Generic[T], frozen=True, tag="watch"):
    """The Sentry's verdict on one claim or delivery."""

    message: str
    nest: str
    crow: str
    request: str
    band: Band
    scores: Scores
    judge: str
    model: str
    threshold: float
    evidence: tuple[Evidence[T], ...] = ()
    error: T = ""  # type: ignore[assignment]
    no_work: bool = False  # it only reports trouble, so its attempt has delivered nothing
    setback: Setback | None = None  # that trouble is an outside crow's, and may pass
    same_as: str = ""  # another request, to which the crow gave the very same text
    receipts: tuple[Receipt, ...] = ()  # that the delivery cites
    verified: int = 0  # citations
    unread: int = 0  # citations of web pages, for words of which the watch was shown too little
    check_passed: bool | None = None  # of a change in a repository
    sent_back: bool = False  # to its crow, which has this one chance to mend it
    from_files: bool = False  # made from documents or with tools, so no other outside crow is shown it


class Charge(Value, Generic[T], frozen=True):
    """Why a crow is quarantined: what the judge saw, and what it found."""

    case: Case[T]
    watch: Watch[T]


class Hit(Event, frozen=True, tag="hit"):
    """A crow ran into a guardrail by its own doing."""

    crow: str
    nest: str
    what: Text


class Struck(Event, frozen=True, tag="struck"):
    """A requester flooded the flock, and cools down."""

    requester: str
    seconds: int


class Quarantined(Event, frozen=True, tag="quarantined"):
    """A crow is shut out until the owner rules. `case` is the id of the ask."""

    crow: str
    case: str


class Ruled(Event, frozen=True, tag="ruled"):
    """The owner's exact words reinstated, retained or retired a crow."""

    crow: str
    ruling: Ruling
    case: str = ""  # empty: the crow was in good standing
