"""A job: one request on its way to a result."""

from collections.abc import Iterable
from itertools import count
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from crows_shared.protocol.bands import SHOWABLE
from crows_shared.protocol.calls import Mode, Source, TaskType
from crows_shared.protocol.coding import AgentRun, Change
from crows_shared.protocol.events import (
    Action,
    Asked,
    ChangeAccepted,
    ChangeLanded,
    Lack,
    Posted,
    Prerequisite,
    Receipt,
    Said,
    ToolResult,
    ToolsAsked,
    Version,
    Watch,
)
from crows_shared.protocol.servers import WEB
from crows_shared.protocol.text import Text, join
from crows_shared.protocol.web import Visit

UNASKED = "-unasked-"
CITABLE = ("passage", "calculation", "tool", "action", "result", "web")
BATCH = "-batch"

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
    "landing",  # the owner's command puts its change on the list's branch
    "rejected",
    "cancelled",
]


class Work(Struct, omit_defaults=True, gc=False):
    """A delivery that counts towards a job."""

    id: str
    author: str
    text: Text
    declined: bool = False
    watch: Watch[Text] | None = None
    cut_short: Text = ""  # why it stops before its end
    run: AgentRun[Text] | None = None

    @property
    def band(self) -> str:
        return self.watch.band if self.watch else ""

    @property
    def passed(self) -> bool:
        """Whether it may be merged, or shown to another crow."""
        return self.band in SHOWABLE


class ToolStep(Struct, omit_defaults=True, gc=False):
    asked: ToolsAsked
    results: tuple[ToolResult, ...] | None = None  # once they have run, with their receipts numbered

    @property
    def receipts(self) -> list[Receipt]:
        return [each for result in self.results or () for each in result.receipts]


class Attempt(Struct, omit_defaults=True, gc=False):
    """One crow's try at its part of a job: steps, and then a delivery."""

    crow: str  # empty once the part has been given up
    subtask: Text = ""
    turn: int = 0  # counts fresh starts, so that each has an id of its own
    steps: tuple[str, ...] = ()  # the ids of its flights so far. An outside crow's are its own affair
    work: Work | None = None
    failure: Text = ""
    offered_at: float = 0
    claimed_at: float = 0  # an outside crow's lease runs from here
    leases: int = 1  # for which its claim holds
    setbacks: int = 0  # met while its crow was answering other work
    tried: tuple[str, ...] = ()  # crows that had this part before
    after_breach: bool = False
    tools: tuple[ToolStep, ...] = ()
    sent_back: Work | None = None  # its last delivery, with the verdict that it is to mend
    sent_back_by: tuple[str, ...] = ()  # the judge of each verdict that did so
    not_landed: Text = ""  # why that delivery came back although it was accepted
    run: AgentRun[Text] | None = None  # until it delivers
    seen: tuple[Receipt, ...] = ()  # found for its crow before it started over, and so still its to cite

    @property
    def receipts(self) -> list[Receipt]:
        """What its tools have shown it."""
        return [each for step in self.tools for each in step.receipts]

    @property
    def opening(self) -> ToolStep | None:
        """The step that finds its first passages."""
        return next((step for step in self.tools if not step.asked.calls), None)

    @property
    def has_ended(self) -> bool:
        return bool(self.work or self.failure)

    def found_by(self, flight: str) -> list[Receipt]:
        """On the web, in the order of that flight's `Browsing.found`."""
        return [
            each for step in self.tools if step.asked.step == web_step_id(flight) for each in step.receipts
        ]


class Removal(Struct, omit_defaults=True, gc=False):
    """A change that landed and was then rejected, until it is off its branch."""

    crow: str
    change: Change[Text]
    problem: Text = ""


class Shown(Struct, gc=False):
    """A result as it stood before the owner, to go back to if what they asked for comes to nothing."""

    asked: Asked
    mode: Mode | None
    subtasks: tuple[Text, ...]
    attempts: list[Attempt]
    merge: Work | None
    disagreed: bool
    independent: bool


class Job(Struct, omit_defaults=True, kw_only=True, gc=False):
    id: str  # the request's
    nest: str
    text: Text
    stage: Stage
    seq: int = 0
    at: float = 0
    stalled: Text = ""  # why, in words
    lacks: Lack | None = None
    has_stalled: bool = False  # ever, since its nest is told only once
    trouble: Text = ""  # a refusal of its triage that no retry will cure

    # What there is to show the crows
    notes: Text = ""
    headings: tuple[Text, ...] = ()
    sources: tuple[Source[Text], ...] = ()
    context: tuple[Receipt, ...] = ()  # from its list
    thread: tuple[Said, ...] = ()  # that it follows up
    from_files: bool = False  # that, or an answer in its nest's history, was made from documents or tools
    feedback: Text = ""  # why the owner rejected the item's result in an earlier run
    versions: tuple[Version, ...] = ()
    revising: bool = False  # the owner's latest word was a wish, not a rejection
    was_rejected: bool = False
    last_round: tuple[Work, ...] = ()  # in a debate

    # The terms
    listed: bool = False
    requester: str = ""
    to: str | None = None
    awake: tuple[str, ...] = ()  # outside crows that were waiting for work when it was posted
    hops: int = 0
    pinned: tuple[str, ...] = ()  # the crows that its run named
    tools: tuple[str, ...] = ()  # servers, or the web
    detached: bool = False  # the present run lacks its sources or crows, so nothing more of it may fly
    yes: bool = False  # the owner gave `--yes`, and it covers what the job is asking now
    mock: bool = False
    triage: bool = False  # whether a model should plan it

    # What it builds on
    after: tuple[str, ...] = ()  # the jobs that must be accepted first
    proposed: tuple[str, ...] = ()  # those of them that its plan names, and its list does not
    ticked: tuple[str, ...] = ()  # those that its list has ticked, which are met whatever came of them
    alone: bool = False  # it takes no proposals
    awaits: set[str] = set()  # those that are still open
    needed_by: set[str] = set()  # the jobs that may await it
    prerequisites: tuple[Prerequisite, ...] = ()  # as last read. Their results end its `sources`
    read_at: str = ""  # the stage at which they were

    # The plan
    plan_count: int = 0
    batches: int = 0  # counts the flights that were to triage it with other jobs
    plan_feedback: Text = ""  # the owner's reason for rejecting the last plan
    mode: Mode | None = None
    task_type: TaskType = "general"
    subtasks: tuple[Text, ...] = ()
    why: Text = ""
    plan_note: Text = ""  # why it flies with fewer crows than it might have
    triaged: bool = False  # whether a model made its plan
    words: int = 0  # that its result should have
    estimate: int = 0  # tokens
    needs: int = 0  # a budget beyond the item's
    budget_asks: int = 0
    refused: bool = False  # the owner will not raise its budget

    # The work
    attempts: list[Attempt] = []
    offers: tuple[Posted, ...] = ()  # claims and deliveries made unasked, until Boss has placed them
    receipts: tuple[Receipt, ...] = ()  # what each attempt of this round was shown
    numbered: tuple[Receipt, ...] = ()  # all that any of its attempts could cite
    search: int = 0  # this and the next two are as in `Launched`
    overview: bool = False
    independent: bool = False
    round: int = 0  # counts launches
    revisions: int = 0  # counts a debate's rounds after the first
    contested: bool = False  # a murder's answers are about to be debated
    max_tokens: int = 0
    expected: int = 0  # tokens in each answer
    flights: set[str] = set()
    actions: tuple[Action, ...] = ()  # they outlast their attempts, so that no other repeats them
    awaits_consent: bool = False  # to an action, and none of its attempts can go on without
    long_results: tuple[Source[Text], ...] = ()  # of tools, to be searched like its documents
    visits: tuple[Visit[Text], ...] = ()  # to the web, by any of its attempts

    # The result
    task: str = ""  # the Elder's, while it compares or merges
    heading: str = ""
    compared: bool = False
    divergence: float | None = None
    merge: Work | None = None
    merge_error: Text = ""
    disagreed: bool = False
    output: Text = ""  # as shown to the owner
    cited: tuple[Receipt, ...] = ()  # by that, or by an earlier version
    assessed: Text = ""
    showings: int = 0  # counts the times that a result was put before the owner
    doubted: bool = False  # the last came with doubts
    ask: str = ""  # its open question about a plan, a result or its budget
    before: Shown | None = None  # while it flies again at the owner's wish

    # A coding agent's
    run: AgentRun[Text] | None = None  # as last shown to the owner
    dollars: float = 0
    accepted: ChangeAccepted | None = None
    landed: ChangeLanded | None = None
    landings_failed: int = 0

    @property
    def agent_run(self) -> AgentRun[Text] | None:
        """The one that made its present answer."""
        return answers[0].run if len(answers := self.answers) == 1 else None

    @property
    def change(self) -> Change[Text] | None:
        return run.change if (run := self.agent_run) else None

    @property
    def crows(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(attempt.crow for attempt in self.attempts if attempt.crow))

    @property
    def answers(self) -> list[Work]:
        return [attempt.work for attempt in self.attempts if attempt.work and not attempt.work.declined]

    @property
    def authors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(work.author for work in self.answers))

    @property
    def works(self) -> list[Work]:
        """All that went into the result."""
        return [*self.answers, *([self.merge] if self.merge else [])]

    @property
    def all_cited(self) -> tuple[Receipt, ...]:
        """By its works, or by an earlier version."""
        now = (receipt for work in self.works if work.watch for receipt in work.watch.receipts)
        return by_number((*self.cited, *now))

    @property
    def all_judged(self) -> bool:
        works = (self.merge, *(attempt.work for attempt in self.attempts))
        return not self.offers and all(work.watch for work in works if work)

    @property
    def waits_for_owner(self) -> bool:
        """One that only awaits another job counts too, since that job shows whether both can go on."""
        if self.actions and (self.is_acting or self.next_actions):
            return False
        is_asking = self.awaits_consent or (self.ask and not self.yes)
        return bool(self.stalled or is_asking or (self.awaits and self.stage == "ready"))

    @property
    def awaits_triage(self) -> bool:
        """Whether it may share a flight that has yet to be asked for."""
        return self.stage == "triage" and not (self.flights or self.stalled or self.trouble)

    @property
    def wants_results(self) -> bool:
        """They are read for its plan if they are there by then, and afresh just before it flies."""
        is_due = self.stage in ("planned", "ready") and self.read_at != self.stage
        return bool(self.after) and is_due and not (self.awaits or self.round)

    @property
    def results(self) -> tuple[Source[Text], ...]:
        return tuple(each.result for each in self.prerequisites if each.result)

    @property
    def documents(self) -> tuple[Source[Text], ...]:
        """Its `sources` without those results."""
        return self.sources[: len(self.sources) - len(self.results)]

    @property
    def is_acting(self) -> bool:
        return any(action.state == "running" for action in self.actions)

    @property
    def next_actions(self) -> list[Action]:
        """Those that may start. One step's actions run in the order in which they were called."""
        approved = (action for action in self.actions if action.state == "approved")
        return [
            each for each in approved if (step := self.open_step(each.step)) and self.awaited(step) is each
        ]

    def awaited(self, step: ToolStep) -> Action | None:
        """The first of a step's actions that is not over. Another attempt may have called it first."""
        actions = filter(None, map(self.action, step.asked.actions))
        return next((action for action in actions if action.result is None), None)

    @property
    def started_actions(self) -> tuple[Action, ...]:
        return tuple(action for action in self.actions if action.runner)

    @property
    def actions_so_far(self) -> tuple[Action, ...]:
        """For another try at its request, to which one that is still under way may have happened."""
        lost = ToolResult(note=join("An earlier try made this call. It may have happened."), failed=True)
        started = self.started_actions
        return tuple(each if each.result else replace(each, state="unknown", result=lost) for each in started)

    def action(self, id: str) -> Action | None:
        return next((action for action in self.actions if action.id == id), None)

    def change_action(self, changed: Action) -> None:
        self.actions = tuple(changed if action.id == changed.id else action for action in self.actions)

    def open_step(self, id: str) -> ToolStep | None:
        """The tool step with this id, if its attempt still waits for it."""
        attempts = (each for each in self.attempts if self.stage == "flying" and not each.has_ended)
        steps = (step for attempt in attempts for step in attempt.tools if step.results is None)
        return next((step for step in steps if step.asked.step == id), None)

    def is_briefed(self, attempt: Attempt) -> bool:
        """Whether all that an attempt starts with is there."""
        opening = attempt.opening
        return not self.search or bool(opening and opening.results and not opening.results[0].failed)

    def number(self, receipts: Iterable[Receipt]) -> tuple[Receipt, ...]:
        """One that the job has had before keeps its number, and a new one takes the next."""
        numbers = {_identity(each): each.n for each in self.numbered}
        fresh = count(max(numbers.values(), default=0) + 1)
        return tuple(
            replace(each, n=numbers.get(key := _identity(each)) or numbers.setdefault(key, next(fresh)))
            if each.kind in CITABLE
            else each
            for each in receipts
        )

    # Ids derive from their cause, so a decision made twice names the same thing twice.

    @property
    def triage_id(self) -> str:
        return f"{self.id}-triage{self.plan_count}"

    @property
    def batch_id(self) -> str:
        return f"{self.id}{BATCH}{self.batches}"

    @property
    def compare_id(self) -> str:
        return f"{self.id}-compare{self.round}"

    @property
    def merge_id(self) -> str:
        return f"{self.id}-merge{self.round}"

    def attempt_id(self, place: int) -> str:
        """The id of an attempt, of its first step, and of the delivery that comes of it."""
        return f"{self.id}-{self.round}-{place}-{self.attempts[place].turn}"

    def next_step_id(self, place: int) -> str:
        taken = len(self.attempts[place].steps)
        return f"{self.attempt_id(place)}-step{taken + 1}" if taken else self.attempt_id(place)

    def open_attempt(self, id: str) -> Attempt | None:
        """The attempt with this id, if it has not ended."""
        found = (attempt for place, attempt in enumerate(self.attempts) if self.attempt_id(place) == id)
        return next((attempt for attempt in found if self.stage == "flying" and not attempt.has_ended), None)


def _identity(receipt: Receipt) -> tuple[Text, Text]:
    """Two pages may say the same, and two actions may both answer "ok"."""
    return receipt.text, receipt.arguments if receipt.kind == "action" else receipt.url


def by_number(receipts: Iterable[Receipt]) -> tuple[Receipt, ...]:
    """Those that can be cited, each once."""
    found = {each.n: each for each in receipts if each.n}
    return tuple(found[n] for n in sorted(found))


def check_id(message: str) -> str:
    return f"{message}-check"


def web_step_id(flight: str) -> str:
    return f"{flight}-{WEB}"


def unasked_budget(request: str, crow: str) -> str:
    """What a crow posts to a request outside any attempt is checked on a budget of its own."""
    return f"{request}{UNASKED}{crow}"
