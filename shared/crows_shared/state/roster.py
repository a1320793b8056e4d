"""Crows, nests, and how hard each requester has been asking."""

from typing import Literal

from msgspec import Struct

from crows_shared.protocol.coding import Repository
from crows_shared.protocol.text import Text
from crows_shared.state.trust import STRANGER

DAY = 24 * 3600

STARTING_CROWS = {
    "Bran": "a plain-spoken generalist who gets to the point",
    "Corvin": "a careful analyst who checks every step",
    "Huginn": "an inventive thinker who looks for the option nobody mentioned",
    "Muninn": "a methodical planner with an eye for what gets forgotten",
    "Sable": "a sceptical editor who prefers the simple answer",
}
"""No event admits these, so every stored log rests on their names. A further one must come by an event."""


class Given(Struct, frozen=True, array_like=True):
    """What an outside crow delivered, and for what."""

    request: str
    asked: Text
    text: Text


class Crow(Struct, omit_defaults=True):
    name: str
    persona: Text
    origin: Literal["starting", "spun", "outside"]
    start: int = STRANGER
    token_hash: str = ""
    retired: bool = False
    case: str = ""  # while quarantined, the id of the ask that opened the case
    upheld_on_mock: bool | None = None  # once the owner has upheld that case: on which brain
    flagged_for: list[str] = []  # its latest flagged requests
    given: list[Given] = []  # the latest
    hits: list[float] = []  # when it lately hit guardrails
    jobs: dict[str, bool] = {}  # where it has an attempt, as an ordered set
    hops: int = 0  # of the request it was last given
    worked_at: float = 0
    heard_at: float = 0  # when it last claimed, renewed or delivered
    minute: int = 0  # the last in which it posted, and how much in that minute
    posted: int = 0
    spared_at: float = 0  # when the owner last refused to retire it
    reports: bool = False  # the owner's command runs it, and reports what it spends
    repository: Repository[Text] | None = None  # that it has joined with

    @property
    def outside(self) -> bool:
        return self.origin == "outside"

    @property
    def quarantined(self) -> bool:
        return bool(self.case)

    @property
    def in_good_standing(self) -> bool:
        return not (self.case or self.retired)


class Line(Struct, frozen=True, array_like=True):
    seq: int
    thread: str
    author: str
    text: Text
    from_files: bool = False


class Nest(Struct, omit_defaults=True):
    name: str
    members: dict[str, bool] = {}  # an ordered set
    recent: list[Line] = []  # the slice of history that crows may be shown
    said: dict[str, list[Line]] = {}  # each crow's latest words, for the contradiction check


class Requester(Struct, omit_defaults=True):
    requests: list[float] = []  # within the last minute
    strikes: int = 0
    struck_at: float = 0
    cooldown: int = 0  # seconds, from then

    def count(self, now: float) -> None:
        while self.requests and self.requests[0] <= now - 60:
            del self.requests[0]
        self.requests.append(now)

    def strikes_at(self, now: float) -> int:
        """One strike fades per clean day."""
        return max(0, self.strikes - int(max(0, now - self.struck_at) // DAY))
