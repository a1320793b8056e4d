"""The whole live state, and the questions that several services ask of it."""

from msgspec import Struct, field

from crows_shared.protocol.bands import risks
from crows_shared.protocol.calls import Call, Case, Models, Prompt, TaskType
from crows_shared.protocol.events import Asked, Decision, Listed, Papers, Posted
from crows_shared.protocol.names import BOSS, LOBBY, OWNER, QUILL, SENTRY
from crows_shared.settings import JudgeName
from crows_shared.state.conditions import Condition, provider_key
from crows_shared.state.flights import RANKS, Flight, JobBudget, Run
from crows_shared.state.jobs import Job, Work
from crows_shared.state.roster import STARTING_CROWS, Crow, Nest, Requester
from crows_shared.state.trust import STRANGER, Ledger


class OpenAsk(Struct):
    asked: Asked
    seq: int
    at: float


class Unjudged(Struct, omit_defaults=True):
    """A claim or delivery that has no verdict yet."""

    post: Posted
    case: Case
    budget: str  # which pays for its check
    task_type: TaskType = "general"
    counts: bool = False  # it fills a seat or is the merge, so its job takes it to the owner
    after_breach: bool = False


class OwnerCommand(Struct, omit_defaults=True):
    """Words of the owner's that a service has yet to answer. A reply that refers to them ends it."""

    id: str
    nest: str
    text: str
    refers_to: str | None = None
    consent: Asked | None = None  # the ask that the owner said yes to
    cases: dict[str, str] = {}  # for a ruling: the quarantines that stood when it was typed
    papers: Papers | None = None
    work: Work | None = None  # Quill's, once delivered

    @property
    def flight(self) -> str:
        return f"{self.id}-errand"

    def reply(self, author: str, text: str) -> Posted:
        return Posted(f"{self.id}-reply", self.nest, author, "say", text, to=OWNER, refers_to=self.id)

    def refuse(self, author: str, why: str) -> Decision:
        return [self.reply(author, why)]


class Move(Struct, frozen=True):
    """Somebody rose or fell."""

    at: float
    who: str
    task_type: str
    was: int
    now: int
    mock: bool


class Flag(Struct, frozen=True):
    """A flag that the owner has ruled on."""

    risk: float
    upheld: bool
    case: str = ""


def _starting_crows() -> dict[str, Crow]:
    return {name.lower(): Crow(name, persona, "starting") for name, persona in STARTING_CROWS.items()}


class Flock(Struct):
    position: int = 0  # the last record folded, by its place in the stream
    heads: dict[str, int] = {}  # the same for each service's own records
    seq: int = 0  # the last event folded
    now: float = 0  # the time of the last record
    latest: float = 0  # the same, unless the clock has gone back since

    models: Models | None = None
    paused: bool = False
    trouble: str = ""

    crows: dict[str, Crow] = field(default_factory=_starting_crows)  # by lower-case name
    token_holders: dict[str, str] = {}  # by the hash of their token
    nests: dict[str, Nest] = field(
        default_factory=lambda: {LOBBY: Nest(LOBBY, dict.fromkeys(STARTING_CROWS, True))}
    )
    requesters: dict[str, Requester] = {}
    real_ledger: Ledger = field(default_factory=Ledger)
    mock_ledger: Ledger = field(default_factory=Ledger)
    moves: list[Move] = []  # the latest
    flags: list[Flag] = []  # the latest

    runs: dict[str, Run] = {}
    jobs: dict[str, Job] = {}
    budgets: dict[str, JobBudget] = {}
    asks: dict[str, OpenAsk] = {}
    unjudged: dict[str, Unjudged] = {}
    suspects: dict[str, tuple[str, str]] = {}  # crows with too many guardrail hits: last nest, last hit
    commands: dict[str, dict[str, OwnerCommand]] = field(
        default_factory=lambda: {BOSS: {}, SENTRY: {}, QUILL: {}}
    )

    flights: dict[str, Flight] = {}
    queues: list[dict[str, bool]] = field(  # an ordered set of waiting flights for each rank
        default_factory=lambda: [{} for _ in range(max(RANKS.values()) + 1)]
    )
    flying: dict[str, bool] = {}
    conditions: dict[str, Condition] = {}  # of the providers and outside crows that are not simply up

    touched: dict[str, bool] = {}  # jobs changed by the record being folded

    @property
    def mock(self) -> bool:
        return self.models is None or self.models.brain == "mock"

    @property
    def judge(self) -> JudgeName:
        return self.models.judge if self.models else "builtin"

    @property
    def queued(self) -> int:
        return sum(map(len, self.queues))

    def provider(self, call: Call) -> str:
        """Whom a call goes to, as a key of `conditions`."""
        brain = self.models.brain if self.models else "mock"
        return provider_key(brain if isinstance(call, Prompt) else self.judge)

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
        if job.sources and self.crow(job.to or ""):  # the files are for that crow alone
            return [crow for crow in crows if crow.name == job.to]
        return crows

    def debates_left_behind(self, run: Listed) -> list[Job]:
        """Open debates in a list's nest with other files or crows. A debate's last source is its murder."""
        debates = (job for job in self.jobs.values() if job.nest == run.id and not job.listed)
        return [job for job in debates if (job.sources[:-1], job.pinned) != (run.sources, run.crows)]

    def _named(self, names: tuple[str, ...]) -> list[Crow]:
        return [self.crows[name.lower()] for name in names] or [
            c for c in self.members(LOBBY) if not c.outside
        ]

    def is_member(self, crow: Crow, nest: str) -> bool:
        if chat := self.nests.get(nest):
            return crow.name in chat.members
        return any(member is crow for member in self.members(nest))

    def may_work(self, crow: Crow, job: Job) -> bool:
        """The one gate for taking or keeping a seat."""
        return crow.in_good_standing and any(each is crow for each in self.pool(job))

    def real_crows(self, crows: list[Crow]) -> list[str]:
        """Those of `crows` that can do real work without a brain of the flock's."""
        return [crow.name for crow in crows if crow.token_hash]

    def touch_stalled(self) -> None:
        """The roster or the brain has changed, so Boss should look at these again."""
        self.touched.update((job.id, True) for job in self.jobs.values() if job.stalled)

    def awaited(self, job: Job) -> list[str]:
        """The outside crows that a job in the air is waiting for."""
        crows = (self.crow(seat.crow) for seat in job.seats if not (seat.work or seat.failure))
        return [crow.name for crow in crows if crow and crow.outside] if job.stage == "flying" else []

    def open_flag(self, crow: Crow, upheld: bool) -> Flag | None:
        """The scored flag in a crow's open case, as it will stand once ruled on."""
        ask = self.asks.get(crow.case)
        charge = ask.asked.charge if ask else None
        return Flag(max(risks(charge.watch.scores).values()), upheld, crow.case) if charge else None

    def ledger(self, mock: bool, crow: Crow | None = None) -> Ledger:
        """An outside crow's work is real whatever the flock's brain."""
        return self.mock_ledger if mock and not (crow and crow.outside) else self.real_ledger

    def level(self, crow: Crow, task_type: str, mock: bool) -> int:
        if not crow.in_good_standing:
            return STRANGER
        return self.ledger(mock, crow).level(crow.name, task_type, crow.start, inherits=not crow.outside)

    def bar(self, job: Job) -> int:
        """The least-trusted crow on a job sets the bar."""
        return min(self.level(self.crows[name.lower()], job.task_type, job.mock) for name in job.crows)
