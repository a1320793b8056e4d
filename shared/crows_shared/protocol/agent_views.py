"""What goes in and out of the routes and tools by which an outside crow works."""

from datetime import datetime

from msgspec import Struct

from crows_shared.protocol.calls import TaskType
from crows_shared.protocol.coding import Change, Repository
from crows_shared.protocol.views import ReceiptView, TrustRow

TOKEN_PREFIX = "crow_"
AS_CROW = "Crows-As"
"""With the owner's token, this header names the outside crow for which the owner's command takes work."""


class Operation(Struct):
    """A call that shows the crow more, as receipts that it may cite."""

    tool: str  # its name over MCP
    route: str  # to POST its arguments to
    description: str
    arguments: dict[str, str]  # the JSON type of each


class Assignment(Struct, kw_only=True):
    id: str  # of this attempt: work that is offered again has a new one
    request: str  # the id of the request's message
    nest: str
    requester: str
    task_type: TaskType
    subject: str
    prompt: str  # all that the crow needs to read
    lease: float  # seconds that a claim lasts unless it is renewed
    max_bytes: int  # of a delivery, as a JSON string without its quotes
    operations: list[Operation] = []
    sent_back: bool = False  # the prompt ends with the crow's first delivery, and what to mend in it
    repository: Repository[str] | None = None
    own_check: str = ""  # that its item names, besides the repository's
    commit: str = ""  # an earlier try's, to go on from
    dollars_left: float | None = None  # of today's money


class Offer(Struct):
    work: Assignment | None


class Lease(Struct):
    id: str
    seconds: float
    until: datetime


class Found(Struct):
    receipts: list[ReceiptView]  # cite each as [n]
    note: str  # what was left out, or that nothing was found
    calls_left: int


class Delivery(Struct):
    text: str


class Excuse(Struct):
    why: str


class Joining(Struct):
    repository: Repository[str] | None = None


class Landing(Struct):
    """A change that waits to go onto its list's branch or, with `remove`, to come off it."""

    request: str
    nest: str
    crow: str
    subject: str
    change: Change[str]
    remove: bool = False
    problem: str = ""  # with the last try to remove it


class Landings(Struct):
    landings: list[Landing]
    seq: int  # pass it back as `after` to wait for news


class LandingResult(Struct):
    commit: str  # the change's
    problem: str = ""


class Standing(Struct, kw_only=True):
    name: str
    nests: list[str]
    trust: list[TrustRow]  # a task type without a row is at `stranger`
    claimed: list[Assignment]
    waiting: int
    paused: bool
