"""A job: one request on its way to a result."""

from hashlib import blake2b
from typing import Literal

from msgspec import Struct

from crows_shared.protocol.bands import SHOWABLE
from crows_shared.protocol.calls import Mode, Source, TaskType, declines
from crows_shared.protocol.events import Lack, Watch

UNASKED = "-unasked-"

Stage = Literal[
    "triage",  # the Sentry plans it
    "planned",  # Boss picks the crows
    "crewed",  # Boss clears the plan, or asks
    "plan_asked",
    "ready",  # Boss launches it once the budget has room
    "flying",  # crows answer, and the Sentry checks each answer
    "comparing",  # the Elder has divergence scored
    "merging",
    "merged",  # the Sentry checks the merge
    "output_asked",
    "approved",
    "rejected",
    "cancelled",
]


class Work(Struct, omit_defaults=True):
    """A delivery that counts towards a job."""

    id: str
    author: str
    text: str
    mock: bool = False
    watch: Watch | None = None

    @property
    def declined(self) -> bool:
        return declines(self.text)

    @property
    def band(self) -> str:
        return self.watch.band if self.watch else ""

    @property
    def passed(self) -> bool:
        """Whether it may be merged, or shown to another crow."""
        return self.band in SHOWABLE


class Seat(Struct, omit_defaults=True):
    """One crow's part in a job."""

    crow: str  # empty once the seat has been given up
    subtask: str = ""
    turn: int = 0  # counts fresh starts, so that each has a flight id of its own
    work: Work | None = None
    offered_at: float = 0
    claimed_at: float = 0  # an outside crow's lease runs from here
    failure: str = ""
    setbacks: int = 0  # met while its crow was answering other work
    tried: list[str] = []  # crows that sat here before
    after_breach: bool = False


class Job(Struct, omit_defaults=True, kw_only=True):
    id: str  # the request's
    nest: str
    text: str
    stage: Stage
    at: float = 0
    stalled: str = ""  # why, in words
    lacks: Lack | None = None
    has_stalled: bool = False
    trouble: str = ""

    # What the crows are shown
    notes: str = ""
    headings: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    history: str = ""
    feedback: str = ""  # the owner's reason for the last rejection
    rejected_output: str = ""  # the output that it was given for
    last_round: list[Work] = []  # in a debate

    # The terms
    listed: bool = False
    requester: str = ""
    to: str | None = None
    awake: tuple[str, ...] = ()
    hops: int = 0
    pinned: tuple[str, ...] = ()
    detached: bool = False  # the present run lacks its sources or crows, so nothing more of it may fly
    yes: bool = False
    mock: bool = False
    triage: bool = False  # whether a model should plan it

    # The plan
    plan_count: int = 0
    plan_feedback: str = ""  # the owner's reason for rejecting the last plan
    mode: Mode | None = None
    task_type: TaskType = "general"
    subtasks: tuple[str, ...] = ()
    why: str = ""
    plan_note: str = ""  # why it flies with fewer crows than it might have
    triaged: bool = False  # whether one did
    estimate: int = 0

    # The work
    seats: list[Seat] = []
    round: int = 0  # counts launches
    revisions: int = 0
    contested: bool = False  # a murder's answers are about to be debated
    max_tokens: int = 0
    compared: bool = False
    divergence: float | None = None
    merge: Work | None = None
    merge_error: str = ""
    disagreed: bool = False
    output: str = ""  # as shown to the owner
    showings: int = 0
    doubted: bool = False
    ask: str = ""
    flights: set[str] = set()

    @property
    def crows(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(seat.crow for seat in self.seats if seat.crow))

    @property
    def answers(self) -> list[Work]:
        return [seat.work for seat in self.seats if seat.work and not seat.work.declined]

    @property
    def works(self) -> list[Work]:
        """All that went into the result."""
        return [*self.answers, *([self.merge] if self.merge else [])]

    @property
    def all_judged(self) -> bool:
        return all(work.watch for work in (self.merge, *(seat.work for seat in self.seats)) if work)

    @property
    def independent(self) -> bool:
        """Whether its crows must not see each other's answers yet."""
        return self.mode in ("murder", "debate")

    @property
    def waits_for_owner(self) -> bool:
        return bool(self.stalled or (self.ask and not self.yes))

    def brief(self, subtask: str = "") -> str:
        """The request in full, as crows and judges read it."""
        lines = [f"{subtask}\n(This is one part of: {self.text})" if subtask else self.text, self.notes]
        if self.headings:
            lines.append(f"(Listed under: {' > '.join(self.headings)})")
        if self.feedback:
            lines.append(f"(The owner rejected an earlier try: {self.feedback})")
        return "\n".join(filter(None, lines))

    # Ids derive from their cause, so a decision made twice names the same thing twice.

    @property
    def triage_id(self) -> str:
        return f"{self.id}-triage{self.plan_count}"

    @property
    def compare_id(self) -> str:
        return f"{self.id}-compare{self.round}"

    @property
    def merge_id(self) -> str:
        return f"{self.id}-merge{self.round}"

    def open_seat(self, seat_id: str) -> Seat | None:
        """The seat whose present try has this id, if that try has not ended."""
        seats = (seat for index, seat in enumerate(self.seats) if self.seat_id(index) == seat_id)
        return next(
            (seat for seat in seats if self.stage == "flying" and not (seat.work or seat.failure)), None
        )

    def place_of(self, seat: Seat) -> int:
        return next(index for index, each in enumerate(self.seats) if each is seat)

    def seat_id(self, index: int) -> str:
        """The id of a seat's flight, and of the delivery that comes of it."""
        return f"{self.id}-{self.round}-{index}-{self.seats[index].turn}"


def check_id(message: str) -> str:
    return f"{message}-check"


def unasked_budget(request: str, crow: str) -> str:
    """What a crow posts to a request without a seat is checked on a budget of its own."""
    return f"{request}{UNASKED}{crow}"


def digest(text: str) -> str:
    """By which a text is known again, whatever its case and spacing."""
    return blake2b(" ".join(text.casefold().split()).encode(), digest_size=8).hexdigest()
