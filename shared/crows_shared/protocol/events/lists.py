"""A list: as the owner sent it, and as Boss decided to run it."""

from datetime import date

from crows_shared.protocol.calls import Source
from crows_shared.protocol.coding import Repository
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.events.jobs import Action, Receipt, Status
from crows_shared.protocol.events.order import Needs
from crows_shared.protocol.events.talk import Posted
from crows_shared.protocol.names import OWNER
from crows_shared.protocol.text import Text, Value, join
from crows_shared.todo import Item


class Past(Value, frozen=True, array_like=True):
    """An earlier job for an item, as the history shows it."""

    job: str
    seq: int
    status: Status | None  # None: it is open
    mock: bool
    same_sources: bool
    discredited: bool = False  # its result has turned out to be no work, or is forgotten
    feedback: Text = ""  # why the owner rejected its result
    struck: bool = False  # from its plan
    actions: tuple[Action, ...] = ()  # that it started, unless its result was accepted


class LastResult(Value, frozen=True, array_like=True):
    """What an item that has come round gave the time before."""

    output: Text
    day: date

    def receipt(self) -> Receipt:
        return Receipt("result", self.output, document=join(f"This item's last result, of {self.day}"))


class SentItem(Value, frozen=True):
    item: Item[Text]
    past: tuple[Past, ...] = ()  # its latest job on a real brain and its latest on the mock, newest first
    put_off: bool = False  # the last run left it for this one
    prose: Text = ""  # under its headings
    sources: tuple[Source[Text], ...] = ()  # that it names, and the list does not have
    anew: bool = False  # the owner wants it flown again, even if it is finished
    needs: Needs | None = None
    stays: bool = False  # it is unfinished, and this run is only for what an edit has changed
    due: bool = False  # it has come round since its latest job
    last: LastResult | None = None
    was: str = ""  # a job that it had under other headings, whose history is now its own
    ticks: int = 0  # ticked entries with its words
    number: str = ""  # by which the list refers to it, unless that is its place from 1


class ListSent(Event, frozen=True, tag="list_sent"):
    """The owner sent a list, or sent it again. Boss decides which of its items fly."""

    id: str
    run: str  # the start of the id of each job that it opens
    title: Text
    items: tuple[SentItem, ...]
    key: Text = ""
    sources: tuple[Source[Text], ...] = ()
    crows: tuple[str, ...] = ()  # only these may fly
    yes: bool = False
    again: bool = False
    resumed: bool = False  # so it does not count against the rate limit
    has_real_work: bool = False
    detached: tuple[str, ...] = ()  # open jobs that hold a result whose documents or crows this run lacks
    opening: Text = ""
    overview: Text = ""  # its items, in short
    text: Text = ""  # all of it, to be edited. Lists of release 0.1.0 have none
    stamp: str = ""  # of its file
    ticked: tuple[str, ...] = ()  # jobs whose items have been ticked since the last run
    leave_rejected: bool = False
    all: bool = False  # every item flies, and only their own budgets and the day's money bound the run
    repository: Repository[Text] | None = None  # its one crow is a coding agent that the owner's command runs
    left_out: str = ""  # how much of it was read as done or as context
    tools: tuple[str, ...] = ()  # servers, or the web, that the owner grants for this run


class Row(Value, frozen=True):
    item: Item[Text]
    job: str = ""  # empty: it waits for the next run
    new: bool = False
    feedback: Text = ""  # why the owner rejected its last result
    actions: tuple[Action, ...] = ()  # of its earlier tries, which are not to be repeated
    detached: bool = False  # its output waits, and was made with sources or crows that this run lacks
    held: bool = False  # its output waits, and is not one that `yes` accepts
    needs: Needs | None = None
    prose: Text = ""
    sources: tuple[Source[Text], ...] = ()  # for it alone
    outdated: bool = False  # its result is kept, but was made from other documents than it has now
    last: LastResult | None = None
    was: str = ""
    ticks: int = 0
    number: str = ""


class Listed(Event, frozen=True, tag="listed"):
    """A run of a list starts. Each new row is a request in the list's nest."""

    id: str
    title: Text
    rows: tuple[Row, ...]
    key: Text = ""
    sources: tuple[Source[Text], ...] = ()
    crows: tuple[str, ...] = ()
    yes: bool = False
    mock: bool = False
    triage: bool = True
    resumed: bool = False
    detached: tuple[str, ...] = ()  # other jobs in its nest, whose sources or crows this run lacks
    opening: Text = ""
    overview: Text = ""
    text: Text = ""
    stamp: str = ""
    ticked: tuple[str, ...] = ()
    left_out: str = ""
    granted: int = 0  # tokens on top of the list's budget
    repository: Repository[Text] | None = None
    tools: tuple[str, ...] = ()

    def context(self, row: Row) -> tuple[Receipt, ...]:
        """What the list tells the crows of one of its items."""
        receipts = (
            Receipt("list", self.opening),
            Receipt("others", self.overview),
            Receipt("section", row.prose),
            *([row.last.receipt()] if row.last else []),
        )
        return tuple(receipt for receipt in receipts if receipt.text)

    def numbers(self) -> dict[str, str]:
        """Of each item, by its job."""
        return {row.job: row.number or str(place) for place, row in enumerate(self.rows, 1)}

    def sources_of(self, row: Row) -> tuple[Source[Text], ...]:
        """Its own come last, where a plan with room for only a few names looks."""
        return self.sources + row.sources

    def requests(self) -> list[Posted]:
        return [Posted(row.job, self.id, OWNER, "request", row.item.text) for row in self.rows if row.new]
