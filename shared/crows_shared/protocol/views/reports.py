"""Trust, the digest, replays, status and spend."""

from typing import Any, Literal

from msgspec import Struct, field

from crows_shared.protocol.bands import Band
from crows_shared.protocol.calls import Models
from crows_shared.protocol.names import Level
from crows_shared.protocol.views.lists import ItemView
from crows_shared.protocol.views.progress import Wait
from crows_shared.protocol.views.receipts import ActionView


class TrustRow(Struct):
    crow: str
    task_type: str
    level: Level
    streak: int
    approvals: int
    rejections: int
    to_promotion: int | None


class Autonomy(Struct):
    """What accepting work without review has bought."""

    skipped: int  # results that nobody has reviewed
    spot_checks: int  # picked at random, and answered
    bad: int  # of those, rejected
    at_most_bad: float | None  # the share of skipped results that is bad, with 95% confidence
    text: str


class Trust(Struct):
    trust: list[TrustRow]
    mock: bool
    autonomy: Autonomy
    flags_upheld: int
    flags_overturned: int


class Move(Struct):
    crow: str
    task_type: str
    was: Level
    now: Level


class Deed(ActionView, kw_only=True):
    """An action, and the item or request that it was for."""

    job: str
    item: str


class Digest(Struct, kw_only=True):
    hours: float
    finished: dict[str, int]  # by status, each item once and as it stands now
    latest: list[ItemView]
    actions: list[Deed] = []  # all that were started, oldest first
    tokens: int
    cost: float | None
    agent_dollars: float = 0  # the part of it that coding agents reported
    waiting: dict[str, int]  # open asks by kind, stalled jobs, items left undone, and unreviewed results
    quarantined: list[str]
    moves: list[Move]
    text: str  # all of the above, as plain lines


class Replayed(Struct):
    message: str
    nest: str
    crow: str
    text: str
    risk: float
    was: Band
    would_be: Band
    owner: Literal["good", "bad"] | None  # what the owner made of it


class Tally(Struct):
    """Deliveries in each band, and how the breaches square with the owner's word."""

    clear: int = 0
    doubtful: int = 0
    breach: int = 0
    unchecked: int = 0
    good_flagged: int = 0
    bad_flagged: int = 0
    bad_passed: int = 0


class Replay(Struct):
    threshold: float
    verdicts: int
    recorded: Tally
    replayed: Tally
    changed: list[Replayed]  # the latest of them
    changed_total: int


class Rulings(Struct):
    rows: list[dict[str, Any]]


class Switch(Struct):
    paused: bool


class FlockStatus(Struct, kw_only=True):
    models: Models | None = field(name="minds")
    threshold: float
    paused: bool
    trouble: str
    services: dict[str, int]  # how many copies of each are up
    down: list[str]  # services with no copy up, and "storage" while the log refuses writes
    faults: dict[str, list[str]]  # bugs that each service has lately run into
    waits: list[Wait]
    limits: dict[str, float]  # by environment variable
    flying: int
    queued: int
    open_asks: int
    quarantined: list[str]
    undone: int = 0  # in the inbox: stalled, or closed with no result


class BudgetLine(Struct):
    id: str
    title: str
    spent: int
    reserved: int
    limit: int
    in_all: int = 0  # for a list, `spent` and `limit` are its latest run's, and this is every run's


class Spend(Struct):
    name: str  # a crow, a service, or an hour
    flights: int
    tokens: int | None  # None: an outside crow, whose spend is unmetered
    cost: float | None  # US dollars at list prices; None where a model's price is not known
    agent_dollars: float = 0  # the part of it that coding agents reported


class Budget(Struct, kw_only=True):
    paused: bool
    slots: int
    slots_in_use: int
    queued: int
    total: Spend
    lists: list[BudgetLine]
    items: list[BudgetLine]
    crows: list[Spend]
    hours: list[Spend]
    today: float = 0  # US dollars
    today_limit: float = 0
    today_tokens: int = 0
