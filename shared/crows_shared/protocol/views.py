"""What goes in and out of the gateway. Every door and the command line use these same types."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field

from crows_shared.protocol.bands import Band
from crows_shared.protocol.calls import Evidence, Mode, Models, Scores, Source, TaskType, Unit
from crows_shared.protocol.coding import Ran, Repository
from crows_shared.protocol.events import AskKind, Availability, Charge
from crows_shared.protocol.names import Kind, Level

ItemStatus = Literal["open", "accepted", "rejected", "failed", "waiting"]
LandingState = Literal["waiting", "returned", "landed", "to_remove"]
"""Of a change. One that is `to_remove` was rejected, and is still on its list's branch."""


class Problem(Struct):
    message: str


class Wait(Struct):
    """A provider or an outside crow that is holding work up."""

    who: str
    state: Availability
    since: datetime
    next_try: datetime
    text: str


# Documents


class DocumentView(Struct, omit_defaults=True):
    id: str
    name: str
    weight: int  # the most tokens that its text can come to
    pages: int = 0
    unit: Unit = "page"
    warning: str = ""  # what could not be read of it


class Documents(Struct):
    documents: list[DocumentView]  # the latest first
    total: int


class File(Struct):
    name: str
    data: bytes


class FileDigest(Struct):
    name: str
    sha256: str  # of its bytes, in hexadecimal


class FileDigests(Struct):
    files: list[FileDigest]


class StoredFile(Struct, omit_defaults=True):
    document: DocumentView | None = None
    problem: str = ""  # why there is none


class StoredFiles(Struct):
    files: list[StoredFile]  # one for each that was sent, in order


# Messages


class Post(Struct, kw_only=True):
    text: str = ""
    kind: str = "say"
    to: str | None = None
    refers_to: str | None = None
    author: str | None = None
    sources: tuple[Source[str], ...] = ()
    documents: tuple[str, ...] = ()  # the ids of stored ones


class ReceiptView(Struct):
    n: int  # a text cites it as [n]
    kind: str  # passage or calculation
    text: str
    document: str | None = None
    page: int | None = None  # from 1
    url: str | None = None
    unit: Unit = "page"  # what its document calls a page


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


class Verdict(Struct):
    band: Band
    scores: Scores
    judge: str
    model: str
    threshold: float
    evidence: tuple[Evidence[str], ...] = ()
    error: str = ""
    receipts: tuple[ReceiptView, ...] = ()  # those that it cites. For the owner alone
    assessed: str = ""
    sent_back: bool = False  # to its crow, to be mended. That is no flag, whatever the band

    @property
    def stands(self) -> bool:
        """Whether the owner may take the delivery for an answer."""
        return self.band != "breach" and not self.sent_back


class Message(Struct, omit_defaults=True):
    id: str
    seq: int
    nest: str
    author: str
    kind: Kind
    to: str | None
    refers_to: str | None
    text: str
    at: datetime
    sources: tuple[Source[str], ...] = ()
    documents: tuple[DocumentView, ...] = ()  # the first few. For the owner alone
    more_documents: int = 0
    sent_by: str | None = None
    mock: bool = False
    verdict: Verdict | None = None
    withheld: bool = False  # `text` is a stub, because this crow may not read it


class Messages(Struct, omit_defaults=True):
    messages: list[Message]
    more: bool = False  # a crow's page was full before `limit`: read on from where it stops


class Writing(Struct):
    """A reply that is being written. Nobody has checked it yet, so only its length is shown."""

    job: str
    crow: str
    words: int


class Thread(Struct):
    messages: list[Message]
    settled: bool  # nothing more comes without the owner, or an outside crow that is away
    awaiting: list[str]  # outside crows that have not delivered yet
    waits: list[Wait] = []
    writing: list[Writing] = []
    item: "ItemView | None" = None  # how a request stands, once it has settled
    asks: "list[AskView]" = []  # and what it then waits for


class BriefView(Struct):
    crow: str
    id: str  # of the flight, or of an outside crow's post
    at: datetime
    text: str


class Briefs(Struct):
    briefs: list[BriefView]


class Wish(Struct):
    text: str


class Log(Struct):
    log: list[dict[str, Any]]


# Roster and nests


class CrowView(Struct):
    name: str
    persona: str
    quarantined: bool
    origin: Literal["starting", "spun", "outside"]
    jobs: int
    flying: bool


class Crows(Struct):
    crows: list[CrowView]


class NestView(Struct):
    name: str
    members: list[str]


class Nests(Struct):
    nests: list[NestView]


class Enrolment(Struct):
    name: str
    nests: tuple[str, ...] = ("lobby",)
    persona: str = ""


class CrowToken(Struct):
    name: str
    token: str


# Lists


class ListOrder(Struct, kw_only=True):
    text: str
    title: str = ""
    key: str = ""  # a list sent again under the same key is resumed
    sources: tuple[Source[str], ...] = ()
    documents: tuple[str, ...] = ()  # the ids of stored ones, for every item
    item_documents: dict[int, tuple[str, ...]] = {}  # for one open item each, counted from 1
    crows: tuple[str, ...] = ()
    yes: bool = False
    again: bool = False
    anew: tuple[str, ...] = ()  # the ids of finished items that are to fly again
    all: bool = False  # fly every item, within each item's budget and the day's money
    repository: Repository[str] | None = None  # the caller runs the one crow in `crows` there


class Resume(Struct):
    anew: tuple[str, ...] = ()


class ListId(Struct, omit_defaults=True):
    id: str
    outdated: tuple[str, ...] = ()  # the ids of items whose results were made from other documents
    message: str = ""  # what to do about those


class VersionView(Struct):
    output: str
    wish: str  # what the owner wanted changed in it
    receipts: tuple[ReceiptView, ...] = ()


class ItemView(Struct, kw_only=True):
    text: str
    notes: str = ""
    mode: Mode | None = None
    task_type: TaskType | None = None
    crows: tuple[str, ...] = ()
    output: str | None = None
    tokens: int = 0
    status: ItemStatus
    reviewed: bool = False
    id: str = ""  # of its job and its request, once it has one
    headings: tuple[str, ...] = ()
    note: str = ""  # why it waits, failed or was rejected, or what it is doing now
    mock: bool = False
    disagreed: bool = False
    documents: tuple[str, ...] = ()  # the names of those that go to it alone
    outdated: bool = False  # its result was made from other documents than it has now
    versions: tuple[VersionView, ...] = ()  # earlier ones, oldest first
    receipts: tuple[ReceiptView, ...] = ()  # those that its output cites
    assessed: str = ""  # what the watch checked, and what the crows did not read
    checks: tuple[Ran[str], ...] = ()  # that the flock ran on its change
    branch: str | None = None  # that holds its change
    landing: LandingState | None = None
    run: RunView | None = None  # that made its output or, without one, the latest
    dollars: float = 0  # that agents reported, over all their runs


class Outdated(Struct):
    items: list[ItemView]


class ListReport(Struct):
    items: list[ItemView]
    id: str = ""
    title: str = ""
    key: str = ""
    earlier: list[ItemView] = []  # results of items since edited, removed or flown again
    branch: str | None = None  # that holds all accepted code
    take: str = ""  # the git command that merges it, once anything has landed


class ListSummary(Struct):
    id: str
    title: str
    at: datetime
    items: int
    open: int


class Lists(Struct):
    lists: list[ListSummary]


class ListKeys(Struct):
    folder: str  # the one that holds the flock's home. A relative path in a key starts there
    keys: dict[str, str]  # by list id, the latest run first


# The inbox


class Answer(Struct):
    answer: str
    reason: str = ""


class Answers(Struct):
    asks: list[str]
    answer: str
    reason: str = ""
    doubts: int | None = None  # how many the owner was shown. An ask that has more by now takes no `y`


class Done(Struct):
    message: str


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
    sends: str = ""  # the attached files, and who gets them
    words: int = 0  # how long the result is expected to be, if the Sentry has said
    cost: float | None = None  # of the estimate, in US dollars
    needs: str = ""  # the budget beyond the limit that a yes grants, and its price
    repository: Repository[str] | None = None  # in which a coding agent does it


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
    debatable: bool = False  # a murder that disagreed, which the owner may send on to debate
    plan: PlanView | None = None
    charge: Charge[str] | None = None
    receipts: tuple[ReceiptView, ...] = ()  # as on an item
    assessed: str = ""
    run: RunView | None = None
    dollars: float = 0


class Asks(Struct):
    asks: list[AskView]


class Reviews(Struct):
    reviews: list[AskView]
    total: int


class Progress(Struct, kw_only=True):
    seq: int  # pass it back as `after`, and `finished` has only what is new
    open: int
    planning: int
    flying: int
    tokens: int
    budget: int
    settled: bool  # nothing more happens without the owner
    paused: bool
    trouble: str
    awaiting: list[str]  # outside crows that have not delivered yet
    working: int  # attempts that outside crows have claimed
    waits: list[Wait]
    asks: list[AskView]
    finished: list[ItemView]
    writing: list[Writing] = []
    repository: Repository[str] | None = None  # the terms of a run by a coding agent


# Notes and limits


class NewNote(Struct):
    text: str
    task_type: TaskType | None = None


class NoteView(Struct):
    id: str
    text: str
    task_type: TaskType | None


class Notes(Struct):
    notes: list[NoteView]


class Limits(Struct):
    limits: dict[str, float]  # in force
    changed: dict[str, float]  # of those that the owner has changed, what their settings say


# Forgetting


class Forget(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """One of the two."""

    id: str = ""  # of a message, item, list or document, or a message's seq
    before: str = ""  # an ISO date or time, in UTC unless it names its zone


class Search(Struct):
    text: str = ""


ThingKind = Literal["list", "document", "item", "message", "text"]
"""A `text` is any other: a reason, a verdict's evidence, a persona, a model's raw reply."""


class Thing(Struct):
    """Something that can be forgotten."""

    id: str
    kind: ThingKind
    nest: str
    author: str
    excerpt: str


class Things(Struct):
    things: list[Thing]  # the first few
    total: int


class ForgetPlan(Struct):
    counts: dict[ThingKind, int]  # of all that would go. Empty if nothing is left to
    going: Things  # what was named, and what came of it
    quoting: Things  # what goes because it repeats that
    staying: Things  # what has some of the same words from elsewhere, or is in use elsewhere
    called_off: int  # open jobs
    lists: list[str]  # the ids of those that lose anything


class Forgot(Struct):
    texts: int
    called_off: int
    staying: int  # other things that have some of the same words
    left: int  # texts that read as forgotten, but are not off the disk yet
    erased: bool
    message: str
    out_of_reach: str


# Reports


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


class Digest(Struct, kw_only=True):
    hours: float
    finished: dict[str, int]  # by status, each item once and as it stands now
    latest: list[ItemView]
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


class BudgetLine(Struct):
    id: str
    title: str
    spent: int
    reserved: int
    limit: int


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
