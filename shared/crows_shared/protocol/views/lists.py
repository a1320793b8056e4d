"""Lists and their items."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from crows_shared.protocol.calls import Mode, Source, TaskType
from crows_shared.protocol.coding import Ran, Repository
from crows_shared.protocol.views.receipts import ActionView, ReceiptView, RunView
from crows_shared.todo import Item, Skipped

ItemStatus = Literal["open", "accepted", "rejected", "failed", "waiting"]


LandingState = Literal["waiting", "returned", "landed", "to_remove"]
"""Of a change. One that is `to_remove` was rejected, and is still on its list's branch."""


class ListOrder(Struct, kw_only=True):
    text: str
    title: str = ""
    key: str = ""  # a list sent again under the same key is resumed
    id: str = ""  # of the list that this replaces, and that is known by `key` from now on
    stamp: str = ""  # by which the caller would know its file under another name
    sources: tuple[Source[str], ...] = ()
    documents: tuple[str, ...] = ()  # the ids of stored ones, for every item
    item_documents: dict[int, tuple[str, ...]] = {}  # for one open item each, counted from 1
    crows: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()  # servers from CROWS_TOOLS, or "web", granted for this run
    yes: bool = False
    again: bool = False
    anew: tuple[str, ...] = ()  # the ids of finished items that are to fly again
    leave_rejected: bool = False  # rejected items do not fly again, but for those in `anew`
    only_changes: bool = False  # nor do those that failed, were cancelled or, without `all`, were left over
    all: bool = False  # fly every item, within each item's budget and the day's money
    repository: Repository[str] | None = None  # the caller runs the one crow in `crows` there


class ListReading(Struct):
    text: str  # to send as the list's `text`
    title: str
    items: list[Item[str]]
    skipped: tuple[Skipped, ...]
    unread: tuple[str, ...]  # the headers of an export's columns that are not read
    left_out: str  # what is skipped, in one sentence
    after_items: list[tuple[int, ...]]  # for each item, the places of those that it builds on, from 1
    numbers: list[str]  # for each item, the number by which another refers to it


class Resume(Struct):
    anew: tuple[str, ...] = ()
    leave_rejected: bool = False


class ListId(Struct, omit_defaults=True):
    id: str
    outdated: tuple[str, ...] = ()  # the ids of items whose results were made from other documents
    message: str = ""  # what to do about those


class VersionView(Struct):
    output: str
    wish: str  # what the owner wanted changed in it
    receipts: tuple[ReceiptView, ...] = ()
    rejected: bool = False  # `wish` is then the reason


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
    cancelled: bool = False  # it was called off. Its status is then "waiting"
    finished_at: datetime | None = None
    due: date | None = None  # when it flies again, if it repeats
    remarks: tuple[str, ...] = ()  # a few words each, on when it is due and how its list has changed since
    documents: tuple[str, ...] = ()  # the names of those that go to it alone
    outdated: bool = False  # its documents have changed since its result was made, or what it builds on
    why_outdated: str = ""
    after: tuple[str, ...] = ()  # the ids of the items that it builds on
    after_items: tuple[int, ...] = ()  # the same, by their places in `items` from 1, with or without an id
    struck: bool = False  # from its plan, by the owner
    versions: tuple[VersionView, ...] = ()  # earlier ones, oldest first
    receipts: tuple[ReceiptView, ...] = ()  # those that its output cites
    assessed: str = ""  # what the watch checked, and what the crows did not read
    actions: tuple[ActionView, ...] = ()  # that were started for it
    checks: tuple[Ran[str], ...] = ()  # that the flock ran on its change
    branch: str | None = None  # that holds its change
    landing: LandingState | None = None
    run: RunView | None = None  # that made its output or, without one, the latest
    dollars: float = 0  # that agents reported, over all their runs


class ListReport(Struct):
    items: list[ItemView]
    id: str = ""
    title: str = ""
    key: str = ""
    earlier: list[ItemView] = []  # results of items since edited, removed or flown again
    branch: str | None = None  # that holds all accepted code
    take: str = ""  # the git command that merges it, once anything has landed
    left_out: str = ""  # how much was read as done or as context
    context: str = ""  # what the crows are told beside the items
    skipped: tuple[Skipped, ...] = ()  # only in a dry run, since the flock does not keep them


class ListSummary(Struct):
    id: str
    title: str
    at: datetime
    items: int
    open: int
    standing: dict[str, int] = {}  # its items by status, with "cancelled" apart from "waiting"


class Lists(Struct):
    lists: list[ListSummary]


class ListKeys(Struct):
    folder: str  # the one that holds the flock's home. A relative path in a key starts there
    keys: dict[str, str]  # by list id, the latest run first
