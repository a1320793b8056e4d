"""A job, from its plan to its end."""

from typing import Literal

from msgspec import field

from crows_shared.protocol.calls import Mode, Setback, TaskType, Unit
from crows_shared.protocol.coding import AgentRun
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.servers import ActionState
from crows_shared.protocol.text import Cuts, Text, Value

Status = Literal["accepted", "rejected", "failed", "waiting"]
Lack = Literal["budget", "money", "crow", "brain", "gateway", "provider", "retry"]

CALLED_OFF = "It was called off."


class Planned(Event, frozen=True, tag="planned"):
    """The Sentry's triage of a list item."""

    job: str
    mode: Mode
    task_type: TaskType
    why: Text
    subtasks: tuple[Text, ...] = ()
    triaged: bool = True  # false: no model made this plan, so the owner's answer moves no trust
    words: int = 0  # how long the result should be, if that is known
    after: tuple[str, ...] = ()  # other jobs of its run, whose results it seems to need


class Crewed(Event, frozen=True, tag="crewed"):
    """Boss chose who flies, one crow an attempt."""

    job: str
    mode: Mode
    crows: tuple[str, ...]
    estimate: int
    note: Text = ""
    independent: bool = False  # as for a launch, since a crow may deliver before that
    needs: int = 0  # the budget that it takes, if that is more than the item has


class Cleared(Event, frozen=True, tag="cleared"):
    """A plan flies without asking: it is trusted, it is a chat request, or the owner said `--yes`."""

    job: str


class Receipt(Value, frozen=True):
    """Something that the flock itself showed to an attempt. Its brief and its check are made of these."""

    kind: Literal[
        "date", "notes", "list", "others", "source", "section", "history", "draft", "answer",
        "documents", "passage", "calculation", "tool", "action", "result", "web",
    ]  # fmt: skip
    text: Text
    n: int = 0  # by which it is cited. It means the same throughout a job and its revisions. 0: not citable
    document: Text = ""
    page: int = 0  # from 1. 0: its document has no pages
    unit: Unit = "page"
    of: int = 0  # passages in its document
    cuts: Cuts | None = None  # in a launch: it stands for these passages of its text
    arguments: Text = ""  # of the call that gave it, whose tool is then its `document`
    url: Text = ""  # of a web page, whose title is then its `document`
    partial: bool = False  # its crow read more of that page than this
    of_type: bool = False  # notes that only jobs of one task type are shown


class ToolResult(Value, frozen=True):
    receipts: tuple[Receipt, ...] = ()  # the fold numbers them
    note: Text = ""  # why it failed, or what was left out
    failed: bool = False


class Action(Value, frozen=True):
    """A call that needs the owner's consent, and what has come of it."""

    id: str
    tool: str
    arguments: Text
    state: ActionState
    crow: str = ""
    step: str = ""
    identity: str = ""
    permitted: bool = False  # by a standing permission, and so never asked
    runner: str = ""  # that started it
    result: ToolResult | None = None  # what its crow is told, once it is over
    at: float = 0  # when it started


class Version(Value, frozen=True):
    """An earlier result, and what the owner wanted changed in it."""

    output: Text
    wish: Text
    showable: bool = True  # to a crow
    rejected: bool = False  # `wish` is then the reason


class Launched(Event, frozen=True, tag="launched"):
    """A round of attempts starts, with `hold` tokens set aside for its crows, checks and merge."""

    job: str
    hold: int
    max_tokens: int
    receipts: tuple[Receipt, ...] = ()  # what each of its attempts starts with
    independent: bool = False  # its crows must not read each other's answers
    revise: bool = False  # a further round of a debate
    expected: int = 0  # tokens in each answer, as the hold has it
    search: int = 0  # its documents do not fit, so each attempt starts with this many tokens of passages
    overview: bool = False  # those should come from all over the documents
    from_files: bool = False  # its history shows an answer that was made from documents, or with tools


class Placed(Event, frozen=True, tag="placed"):
    """Boss gave a claim or delivery that a crow made unasked the attempt at `place`, or none."""

    job: str
    message: str
    place: int | None = None


class Reassigned(Event, frozen=True, tag="seated"):
    """An attempt went to another crow, was offered again to the same one, or with no crow was given up."""

    job: str
    place: int = field(name="seat")
    crow: str
    why: Text


class Renewed(Event, frozen=True, tag="renewed"):
    """An outside crow is still working on what it claimed."""

    job: str
    crow: str
    attempt: str = field(name="seat")
    leases: int = 1  # for which the claim holds without another renewal


class GaveUp(Event, frozen=True, tag="gave_up"):
    """An outside crow could not do what it claimed. With no `why`, or a `setback`, it is offered again."""

    job: str
    crow: str
    attempt: str = field(name="seat")
    why: Text
    setback: Setback | None = None


class Retried(Event, frozen=True, tag="retried"):
    """The attempts at `places` start over, these deliveries are checked again, or the merge is redone."""

    job: str
    places: tuple[int, ...] = ()
    checks: tuple[str, ...] = ()
    merge: bool = False


class Gathered(Event, frozen=True, tag="gathered"):
    """Every answer is in and checked. The Elder compares them, or merges them within `max_tokens`."""

    job: str
    compare: bool = False
    max_tokens: int = 0
    hold: int = 0
    task: str = ""  # what a merge is to make of the answers
    heading: str = ""  # over the comparison, or over the points on which the crows differ


class Compared(Event, frozen=True, tag="compared"):
    """The judge's probability that the answers disagree, if it gave one."""

    job: str
    divergence: float | None
    disagreed: bool = False


class Merged(Event, frozen=True, tag="merged"):
    """The Elder has delivered its merge, or says why there is none."""

    job: str
    disagreed: bool = False
    error: Text = ""


class Stalled(Event, frozen=True, tag="stalled"):
    """A job keeps its plan and its work, but cannot go on until it gets what it `lacks`."""

    job: str
    lacks: Lack
    why: Text
    so_far: Text = ""  # the parts of a split that did not fail
    aloud: Text = ""  # what Boss says of it in the nest, if it takes effect


class Resumed(Event, frozen=True, tag="resumed"):
    """A stalled job now has the crow, brain or gateway that it lacked."""

    job: str


class Reverted(Event, frozen=True, tag="reverted"):
    """A round of a debate failed, so the Elder rules on the round before."""

    job: str


class Restored(Event, frozen=True, tag="restored"):
    """A revision, another try or a debate came to nothing, so the result before it stands again."""

    job: str


class Cancelled(Event, frozen=True, tag="cancelled"):
    """The owner called jobs off, or ran their list without them."""

    jobs: tuple[str, ...]


class Finished(Event, frozen=True, tag="finished"):
    """A job closed."""

    job: str
    nest: str
    status: Status
    mode: Mode | None
    task_type: TaskType
    crows: tuple[str, ...]
    output: Text = ""
    note: Text = ""
    reviewed: bool = False
    mock: bool = False
    disagreed: bool = False
    spot_check: bool = False
    works: tuple[str, ...] = ()
    built_on: tuple[str, ...] = ()  # the jobs whose accepted work it came after
    versions: tuple[Version, ...] = ()
    receipts: tuple[Receipt, ...] = ()  # that the output or an earlier version cites
    assessed: Text = ""  # what the watch checked, and what the crows did not read
    run: AgentRun[Text] | None = None  # that made the output. If that is accepted, its change has landed
    dollars: float = 0  # that agents reported, over all their runs
    actions: tuple[Action, ...] = ()  # that were started, for it or for an earlier try at its request
    aloud: Text = ""  # what Boss says of it in the nest, if it takes effect
