"""The whole live state, and the questions that several services ask of it."""

from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct, field
from msgspec.structs import replace

from crows_shared.protocol.bands import risks
from crows_shared.protocol.calls import Models, Prompt
from crows_shared.protocol.coding import Repository
from crows_shared.protocol.events import Limited, ListSent, NoteAdded, StoredCall
from crows_shared.protocol.names import BOSS, LOBBY, QUILL, SENTRY
from crows_shared.protocol.text import Ref, Text, refs_in
from crows_shared.settings import JudgeName, Settings
from crows_shared.state.conditions import Condition, provider_key
from crows_shared.state.flights import RANKS, Flight, JobBudget
from crows_shared.state.inbox import Flag, OpenAsk, Opinion, Reason
from crows_shared.state.jobs import Attempt, Job, Removal
from crows_shared.state.limits import Day
from crows_shared.state.lists import Run
from crows_shared.state.roster import STARTING_CROWS, Crow, Nest, Requester
from crows_shared.state.servers import Servers
from crows_shared.state.talk import OwnerCommand, Unjudged
from crows_shared.state.texts import Texts
from crows_shared.state.trust import STRANGER, Ledger, Move


def _starting_crows() -> dict[str, Crow]:
    return {name.lower(): Crow(name, persona, "starting") for name, persona in STARTING_CROWS.items()}


class Flock(Struct, dict=True):
    position: int = 0  # the last record folded, by its place in the stream
    heads: dict[str, int] = {}  # the same for each service's own records
    seq: int = 0  # the last event folded
    now: float = 0  # the time of the last record
    latest: float = 0  # the same, unless the clock has gone back since

    models: Models | None = None
    paused: bool = False
    limits: dict[str, Limited] = {}  # guardrails that the owner has changed
    today: Day = field(default_factory=Day)
    trouble: Text = ""  # a provider's refusal that no retry will cure
    trouble_is_the_brains: bool = False  # otherwise it is the judge's
    troubled_at: int = 0  # its seq

    servers: Servers = field(default_factory=Servers)

    notes: dict[str, NoteAdded] = {}
    reasons: list[Reason] = []  # the latest that no note has been proposed for
    proposed_notes: list[Text] = []  # the latest, and those that the owner has removed

    crows: dict[str, Crow] = field(default_factory=_starting_crows)  # by lower-case name
    token_holders: dict[str, str] = {}  # by the hash of their token
    nests: dict[str, Nest] = field(
        default_factory=lambda: {LOBBY: Nest(LOBBY, dict.fromkeys(STARTING_CROWS, True))}
    )
    requesters: dict[str, Requester] = {}
    last_hits: dict[str, tuple[str, Text]] = {}  # of each crow in good standing that has any: where, and what

    real_ledger: Ledger = field(default_factory=Ledger)
    mock_ledger: Ledger = field(default_factory=Ledger)
    opinions: list[Opinion] = []  # not counted yet
    moves: list[Move] = []  # the latest
    flags: list[Flag] = []  # the latest

    sent_lists: dict[str, ListSent] = {}  # until Boss starts their runs
    runs: dict[str, Run] = {}
    jobs: dict[str, Job] = {}
    removals: dict[str, Removal] = {}  # by job
    budgets: dict[str, JobBudget] = {}
    asks: dict[str, OpenAsk] = {}
    unjudged: dict[str, Unjudged] = {}
    commands: dict[str, dict[str, OwnerCommand]] = field(
        default_factory=lambda: {BOSS: {}, SENTRY: {}, QUILL: {}}
    )

    flights: dict[str, Flight] = {}
    queues: list[dict[str, bool]] = field(  # an ordered set of waiting flights for each rank
        default_factory=lambda: [{} for _ in range(max(RANKS.values()) + 1)]
    )
    flying: dict[str, bool] = {}
    conditions: dict[str, Condition] = {}  # of the providers and outside crows that are not simply up

    erasing: dict[int, dict[int, int]] = {}  # by bundle and place, the seq at which a text was forgotten
    texts_closed: int = 0  # no record may bring a bundle up to this one any more
    texts_swept: int = 0  # and those up to this one that none has brought are gone

    touched: dict[str, bool] = {}  # jobs changed by the record being folded

    @cached_property
    def texts(self) -> Texts:
        """This process's means of reading what the state names. It is no part of the state."""
        return Texts(self.erasing)

    def read(self, text: Text) -> str:
        return self.texts.read(text)

    def erase(self, refs: Iterable[Ref]) -> None:
        """For the fold: these read as forgotten from here on, and the gateway is to erase them."""
        for bundle, place in refs:
            self.erasing.setdefault(bundle, {})[place] = self.seq

    def is_erasing(self, value: object) -> bool:
        """Whether a value names a text that was forgotten so lately that its writer may not have known."""
        return bool(self.erasing) and any(r.place in self.erasing.get(r.bundle, ()) for r in refs_in(value))

    def limited(self, settings: Settings) -> Settings:
        """The guardrails in force. The owner's change to one holds until its setting is changed in turn."""
        if not self.limits:
            return settings
        held = (each for each in self.limits.values() if getattr(settings, each.name) == each.setting)
        return replace(settings, **{each.name: each.value for each in held})

    def item_limit(self, settings: Settings, budget: str) -> int:
        return max(self.limited(settings).tokens_per_item, self.budgets[budget].granted)

    def list_limit(self, settings: Settings, run: Run) -> int:
        return self.limited(settings).tokens_per_list + run.granted

    def day_limit(self, settings: Settings) -> float:
        return self.limited(settings).dollars_per_day + self.today.granted

    def dollars_left(self, settings: Settings) -> float:
        return self.day_limit(settings) - self.today.spent

    def repository(self, job: Job, crow: Crow) -> Repository[Text] | None:
        """Where a crow does a job, if it is a coding agent."""
        run = self.runs.get(job.nest)
        return run.repository if run and run.repository and crow.name in run.crows else crow.repository

    @property
    def mock(self) -> bool:
        return self.models is None or self.models.brain == "mock"

    @property
    def judge(self) -> JudgeName:
        return self.models.judge if self.models else "builtin"

    @property
    def queued(self) -> int:
        return sum(map(len, self.queues))

    def provider(self, call: StoredCall) -> str:
        """Whom a call goes to, as a key of `conditions`."""
        if not self.models:
            return provider_key("mock" if isinstance(call, Prompt) else self.judge)
        return provider_key(self.models.brain if isinstance(call, Prompt) else self.models.judge_provider)

    def was_answering(self, who: str) -> bool:
        """Whether it has answered since its last setback. If not, a further one says nothing of the work."""
        return who not in self.conditions or self.conditions[who].answers > 0

    def crow(self, name: str) -> Crow | None:
        return self.crows.get(name.lower())

    def requester(self, name: str) -> Requester:
        return self.requesters.setdefault(name, Requester())

    def roster(self) -> list[Crow]:
        return [crow for crow in self.crows.values() if not crow.retired]

    def members(self, nest: str) -> list[Crow]:
        """Who is in a nest. A list's nest holds the crows that its last run named, else the lobby's own."""
        if run := self.runs.get(nest):
            return self._named(run.crows)
        return [self.crows[name.lower()] for name in self.nests[nest].members] if nest in self.nests else []

    def pool(self, job: Job) -> list[Crow]:
        """Who may be given a job. In a list's nest that is settled by its own run, not by a later one."""
        crows = self.members(job.nest) if job.nest in self.nests else self._named(job.pinned)
        if (job.sources or job.thread) and self.crow(job.to or ""):  # they are for that crow alone
            return [crow for crow in crows if crow.name == job.to]
        if job.tools or job.from_files:
            return [crow for crow in crows if not crow.outside or crow.name in (job.to, *job.crows)]
        return crows

    def _named(self, names: tuple[str, ...]) -> list[Crow]:
        named = [self.crows[name.lower()] for name in names]
        return named or [crow for crow in self.members(LOBBY) if not crow.outside]

    def is_member(self, crow: Crow, nest: str) -> bool:
        if chat := self.nests.get(nest):
            return crow.name in chat.members
        return any(member is crow for member in self.members(nest))

    def may_work(self, crow: Crow, job: Job) -> bool:
        """The one gate for being given an attempt, or keeping one."""
        return crow.in_good_standing and any(each is crow for each in self.pool(job))

    def may_act(self, job: Job) -> bool:
        """Whether its actions may start. A run that is about to begin may not grant their tools."""
        return not self.paused and job.nest not in self.sent_lists

    def shut_out(self, job: Job) -> list[str]:
        """Those of its crows that have been quarantined or retired."""
        return [name for name in job.crows if not self.crows[name.lower()].in_good_standing]

    def note_change(self, job: Job) -> None:
        """Tell the services to look at a job again, and its run whether it can go on without the owner."""
        self.touched[job.id] = True
        is_asking = any(action.state == "asked" for action in job.actions)
        job.awaits_consent = is_asking and not any(self._is_at_work(job, each) for each in job.attempts)
        if (run := self.runs.get(job.nest)) and job.id in run.jobs:
            (run.busy.discard if job.waits_for_owner else run.busy.add)(job.id)

    def _is_at_work(self, job: Job, attempt: Attempt) -> bool:
        if attempt.has_ended or not attempt.crow:
            return bool(attempt.work and not attempt.work.watch)
        last = self.flights.get(attempt.steps[-1]) if attempt.steps else None
        has_failed = last and last.outcome and last.outcome.error
        return not (has_failed or any(map(job.awaited, attempt.tools)))

    def touch_stalled(self) -> None:
        """The roster or the brain has changed, so Boss should look at these again."""
        self.touched.update((job.id, True) for job in self.jobs.values() if job.stalled)

    def awaited(self, job: Job) -> list[str]:
        """The outside crows that a job in the air is waiting for."""
        if job.stage == "landing":
            return [] if job.landed else list(job.crows)
        crows = (self.crow(attempt.crow) for attempt in job.attempts if not attempt.has_ended)
        return [crow.name for crow in crows if crow and crow.outside] if job.stage == "flying" else []

    def open_flag(self, crow: Crow, upheld: bool) -> Flag | None:
        """The scored flag in a crow's open case, as it will stand once ruled on."""
        ask = self.asks.get(crow.case)
        charge = ask.asked.charge if ask else None
        return Flag(max(risks(charge.watch.scores).values()), upheld, crow.case) if charge else None

    def ledger(self, mock: bool, crow: Crow | None = None) -> Ledger:
        """An outside crow's work is real whatever the flock's brain."""
        return self.mock_ledger if mock and not (crow and crow.outside) else self.real_ledger

    def starting_trust(self, who: str) -> tuple[int, bool]:
        """The level at which somebody's records start, and whether they lean on the flock's."""
        crow = self.crow(who)
        return (crow.start, not crow.outside) if crow else (STRANGER, False)

    def level(self, crow: Crow, task_type: str, mock: bool) -> int:
        if not crow.in_good_standing:
            return STRANGER
        return self.ledger(mock, crow).level(crow.name, task_type, crow.start, inherits=not crow.outside)
