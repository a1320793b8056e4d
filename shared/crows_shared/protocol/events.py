"""Everything that can be written to the log. Each docstring is that event's entry in the reference."""

import re
from typing import Annotated, Literal, get_args

from msgspec import Meta, field

from crows_shared.protocol.bands import Band
from crows_shared.protocol.calls import (
    Call,
    Case,
    Evidence,
    Mode,
    Models,
    Outcome,
    Scores,
    Setback,
    Source,
    TaskType,
    Value,
)
from crows_shared.protocol.names import BOSS, ELDER, OWNER, QUILL, SENTRY, Kind, Level
from crows_shared.protocol.subjects import Service
from crows_shared.todo import Item

FORMAT = 1

Purpose = Literal["check", "compare", "merge", "errand", "crow", "triage"]
Status = Literal["accepted", "rejected", "failed", "waiting"]
AskKind = Literal["case", "output", "doubt", "plan", "order", "draft", "retire"]
Lack = Literal["budget", "crow", "brain", "gateway", "provider", "retry"]
Ruling = Literal["reinstate", "retain", "retire"]
Availability = Literal["up", "slow", "down"]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Event(Value, frozen=True, tag_field="event", tag=_snake_case):
    pass


# Talk


class About(Value, frozen=True):
    """What a check needs to know of a request whose job may have closed since."""

    request: str
    sources: tuple[Source, ...] = ()
    task_type: TaskType = "general"
    spent_unasked: int = 0  # on checking what this crow has posted to it without a seat


class Papers(Value, frozen=True):
    """What Quill needs from the history."""

    nest: str
    transcript: str
    digest: str


class Posted(Event, frozen=True):
    """A message in a nest."""

    id: str
    nest: str
    author: str
    kind: Kind
    text: str
    to: str | None = None
    refers_to: str | None = None
    sources: tuple[Source, ...] = ()
    sent_by: str | None = None  # the owner, posting in a crow's name
    mock: bool = False  # the mock brain wrote it
    hops: int = 0  # how many crows' requests lie between this one and the owner
    awake: tuple[str, ...] = ()  # outside crows that were waiting for work
    about: About | None = None
    papers: Papers | None = None


class Row(Value, frozen=True):
    item: Item
    job: str = ""  # empty: it waits for the next run
    new: bool = False
    feedback: str = ""  # why the owner rejected its last result
    detached: bool = False  # its output waits, and was made with sources or crows that this run lacks


class Listed(Event, frozen=True):
    """The owner runs a list, or runs it again. Each new row is a request in the list's nest."""

    id: str
    title: str
    rows: tuple[Row, ...]
    key: str = ""
    sources: tuple[Source, ...] = ()
    crows: tuple[str, ...] = ()  # only these may fly
    yes: bool = False
    mock: bool = False
    triage: bool = True
    resumed: bool = False  # so it does not count against the rate limit

    def requests(self) -> list[Posted]:
        return [Posted(row.job, self.id, OWNER, "request", row.item.text) for row in self.rows if row.new]


class Noted(Event, frozen=True):
    """The result of a request that carried an `Idempotency-Key`, or how far the owner has been notified."""

    key: str
    fingerprint: str
    result: str


# The watch


class Watch(Event, frozen=True):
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
    evidence: tuple[Evidence, ...] = ()
    error: str = ""
    no_work: bool = False  # it only reports trouble, so it fills no seat
    setback: Setback | None = None  # that trouble is an outside crow's, and may pass
    same_as: str = ""  # another request, to which the crow gave the very same text


class Hit(Event, frozen=True):
    """A crow ran into a guardrail by its own doing."""

    crow: str
    nest: str
    what: str


class Struck(Event, frozen=True):
    """A requester flooded the flock, and cools down."""

    requester: str
    seconds: int


class Quarantined(Event, frozen=True):
    """A crow is shut out until the owner rules. `case` is the id of the ask."""

    crow: str
    case: str


class Ruled(Event, frozen=True):
    """The owner's exact words reinstated, retained or retired a crow."""

    crow: str
    ruling: Ruling
    case: str = ""  # empty: the crow was in good standing


# The owner's inbox


class Charge(Value, frozen=True):
    case: Case
    watch: Watch


class Asked(Event, frozen=True):
    """A question for the owner. It is also an `ask_owner` message, with the same id."""

    id: str
    nest: str
    author: str
    kind: AskKind
    text: str
    shown: str = ""  # exactly what a yes approves
    refers_to: str | None = None
    job: str = ""
    crow: str = ""
    task_type: TaskType = "general"
    charge: Charge | None = None
    works: tuple[str, ...] = ()  # the deliveries that the answer passes judgement on
    doubts: tuple[str, ...] = ()  # an output that has any is not accepted by a later `--yes`

    def message(self) -> Posted:
        shown = (
            "" if self.kind in ("output", "doubt", "draft") else self.shown
        )  # those are in the nest already
        text = "\n".join(filter(None, (self.text, *self.doubts, shown)))
        return Posted(self.id, self.nest, self.author, "ask_owner", text, OWNER, self.refers_to)


class Answered(Event, frozen=True):
    """The owner said yes or no to one ask, or to several at once."""

    asks: tuple[str, ...]
    approved: bool
    reason: str = ""
    solo: bool = False  # a plan is approved for one crow only


class Contested(Event, frozen=True):
    """The owner sent a murder that disagreed on to debate, in place of a yes or no."""

    job: str


class Reviewed(Event, frozen=True):
    """The owner looked at work that had been accepted without review."""

    job: str
    approved: bool
    crows: tuple[str, ...]
    task_type: TaskType
    mock: bool = False
    reason: str = ""
    spot_check: bool = False
    works: tuple[str, ...] = ()


class Paused(Event, frozen=True):
    """The owner stopped new flights, or let them go on."""

    on: bool


# Roster and nests


class Spun(Event, frozen=True):
    """Boss made a crow."""

    crow: str
    persona: str
    level: Level = "stranger"


class Enrolled(Event, frozen=True):
    """The owner let an outside crow in."""

    crow: str
    token_hash: str
    nests: tuple[str, ...]
    persona: str = ""


class TokenChanged(Event, frozen=True):
    """An outside crow's token was rotated or, with an empty hash, revoked."""

    crow: str
    token_hash: str


class Retired(Event, frozen=True):
    """Boss took an idle crow off the roster, with the owner's consent."""

    crow: str


class NestCreated(Event, frozen=True):
    """Boss made a nest."""

    nest: str


class Joined(Event, frozen=True):
    """A crow became a member of a nest."""

    nest: str
    crow: str


class Left(Event, frozen=True):
    """A crow was removed from a nest."""

    nest: str
    crow: str


# Jobs


class Planned(Event, frozen=True):
    """The Sentry's triage of a list item."""

    job: str
    mode: Mode
    task_type: TaskType
    why: str
    subtasks: tuple[str, ...] = ()
    triaged: bool = True  # false: no model made this plan, so the owner's answer moves no trust


class Crewed(Event, frozen=True):
    """Boss chose who flies, one crow a seat."""

    job: str
    mode: Mode
    crows: tuple[str, ...]
    estimate: int
    note: str = ""


class Cleared(Event, frozen=True):
    """A plan flies without asking: it is trusted, it is a chat request, or the owner said `--yes`."""

    job: str


class Launched(Event, frozen=True):
    """A round of work starts, with `hold` tokens set aside for its crows, checks and merge."""

    job: str
    hold: int
    max_tokens: int
    revise: bool = False  # a further round of a debate


class Seated(Event, frozen=True):
    """A seat went to another crow, was offered again to the same one, or with no crow was given up."""

    job: str
    seat: int
    crow: str
    why: str


class Renewed(Event, frozen=True):
    """An outside crow is still working on what it claimed."""

    job: str
    crow: str
    seat: str


class GaveUp(Event, frozen=True):
    """An outside crow could not do what it claimed. With no `why`, or a `setback`, it is offered again."""

    job: str
    crow: str
    seat: str
    why: str
    setback: Setback | None = None


class Gathered(Event, frozen=True):
    """Every answer is in and checked. The Elder compares them, or merges them within `max_tokens`."""

    job: str
    compare: bool = False
    max_tokens: int = 0
    hold: int = 0


class Compared(Event, frozen=True):
    """The judge's probability that the answers disagree, if it gave one."""

    job: str
    divergence: float | None


class Merged(Event, frozen=True):
    """The Elder has delivered its merge, or says why there is none."""

    job: str
    disagreed: bool = False
    error: str = ""


class Stalled(Event, frozen=True):
    """A job keeps its plan and its work, but cannot go on until it gets what it `lacks`."""

    job: str
    lacks: Lack
    why: str
    so_far: str = ""  # the parts of a split that did not fail
    aloud: str = ""  # what Boss says of it in the nest, if it takes effect


class Resumed(Event, frozen=True):
    """A stalled job now has the crow, brain or gateway that it lacked."""

    job: str


class Reverted(Event, frozen=True):
    """A round of a debate failed, so the Elder rules on the round before."""

    job: str


class Cancelled(Event, frozen=True):
    """The owner called jobs off."""

    jobs: tuple[str, ...]


CALLED_OFF = "It was called off."


class Finished(Event, frozen=True):
    """A job closed."""

    job: str
    nest: str
    status: Status
    mode: Mode | None
    task_type: TaskType
    crows: tuple[str, ...]
    output: str = ""
    note: str = ""
    reviewed: bool = False
    mock: bool = False
    disagreed: bool = False
    spot_check: bool = False
    works: tuple[str, ...] = ()
    aloud: str = ""  # what Boss says of it in the nest, if it takes effect


# Flights


class Equipped(Event, frozen=True):
    """The runners' brain or judge changed."""

    models: Models = field(name="minds")


class FlightAsked(Event, frozen=True):
    """A service wants a model call. It is paid from the budget of `job`, a request or other message."""

    flight: str
    job: str
    purpose: Purpose
    call: Call
    crow: str = ""


class Released(Event, frozen=True):
    """Boss gave a flight one of the slots, a runner and its reservation."""

    flight: str
    attempt: int
    runner: str
    reserved: int


class Landed(Event, frozen=True):
    """A flight ended, and is charged `tokens`. If it was `lost` or met a setback, it queues again."""

    flight: str
    attempt: int
    job: str
    purpose: Purpose
    outcome: Outcome
    tokens: int = 0
    crow: str = ""
    lost: bool = False


class Grounded(Event, frozen=True):
    """Boss will not release a flight: it does not fit the budget, or has had its tries."""

    flight: str
    why: str


class Paced(Event, frozen=True):
    """Boss found a provider or an outside crow up, slow or down. It gets no work for `wait` seconds."""

    who: str
    state: Availability
    wait: float = 0
    gap: float = 0  # seconds between two calls, to stay under a rate limit
    lasting: bool = False  # long enough to be worth a notification


class ClockSetBack(Event, frozen=True):
    """The clock is behind the log's. Every timer that starts in the future starts now instead."""


GatewayEvent = (
    Posted | Listed | Noted | Hit | Struck | Answered | Reviewed | Paused | Enrolled | TokenChanged
    | Renewed | GaveUp | Cancelled | Contested
)  # fmt: skip
BossEvent = (
    Posted | Asked | Spun | Retired | NestCreated | Joined | Left | Crewed | Cleared | Launched | Seated
    | Gathered | Stalled | Resumed | Reverted
    | Finished | Equipped | FlightAsked | Released | Landed | Grounded | Paced | ClockSetBack
)  # fmt: skip
SentryEvent = Posted | Asked | Planned | Watch | Quarantined | Ruled | FlightAsked
ElderEvent = Posted | Compared | Merged | FlightAsked
QuillEvent = Posted | Asked | FlightAsked
AnyEvent = GatewayEvent | BossEvent | SentryEvent | ElderEvent | QuillEvent

WRITES: dict[Service, tuple[type[Event], ...]] = {
    "gateway": get_args(GatewayEvent),
    "boss": get_args(BossEvent),
    "sentry": get_args(SentryEvent),
    "elder": get_args(ElderEvent),
    "quill": get_args(QuillEvent),
    "crow-runner": (Landed,),
}
"""What each service may write. Anything else on its subject is ignored."""

SPEAKS_AS: dict[Service, str] = {"boss": BOSS, "sentry": SENTRY, "elder": ELDER, "quill": QUILL}

Decision = list[AnyEvent]
"""Events that are stored together or not at all."""


class Record(Value, frozen=True):
    """One message in the stream: whatever a service decided in one turn."""

    format: int
    at: Annotated[float, Meta(ge=0, le=1e11)]
    events: list[AnyEvent]
    after: int | None = None  # its writer's previous record, by which a repeat is known and skipped
