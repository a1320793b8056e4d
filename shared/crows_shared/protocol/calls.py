"""What a flight asks of a brain or a judge and what comes back."""

from typing import Generic, Literal, TypeVar

from msgspec import Struct

from crows_shared.protocol.servers import Tool
from crows_shared.protocol.text import T, Value
from crows_shared.protocol.web import Browsing, Uses
from crows_shared.settings import BrainName, JudgeName

V = TypeVar("V")
Mode = Literal["solo", "split", "murder", "debate"]
TaskType = Literal["general", "writing", "research", "analysis", "planning", "code"]
Question = Literal["answers_request", "states_fact_without_source", "contradicts_earlier"]
QUESTIONS: tuple[Question, ...] = ("answers_request", "states_fact_without_source", "contradicts_earlier")
Scores = dict[Question, float | None]
"""The probability of a yes to each question. None means that the judge abstained."""

DECLINE = "DECLINE:"
"""A delivery that starts with this declines the work, and goes on to name what the crow lacks."""


def declines(text: str) -> bool:
    return text.lstrip(" \n*").startswith(DECLINE)


def what_is_lacking(decline: str) -> str:
    return decline.partition(DECLINE)[2].strip("* ").strip()


Unit = Literal["page", "sheet", "slide"]


class Source(Value, Generic[T], frozen=True):
    """A document. Form feeds part its pages, and a long one's `text` joins several stored pieces."""

    title: T
    text: T
    unit: Unit = "page"
    pages: int = 0  # 0: it has none, or has not been measured
    weight: int = 0  # its `text_bound`, so that nobody need read it to know its size. 0: not measured


class ToolCall(Value, Generic[T], frozen=True):
    """As the model wrote it, so none of it can be relied on."""

    id: T
    name: T
    arguments: T  # a JSON object


class ToolReply(Value, Generic[T], frozen=True):
    call: T  # its id
    text: T
    failed: bool = False


class Turn(Value, Generic[T], frozen=True):
    role: Literal["user", "assistant"]
    text: T
    calls: tuple[ToolCall[T], ...] = ()  # the assistant's
    verbatim: T = ""  # type: ignore[assignment]  # as in `Outcome`
    replies: tuple[ToolReply[T], ...] = ()  # to the calls of the turn before. They come before `text`


class Prompt(Value, Generic[T], frozen=True, tag="prompt"):
    """A call to the brain. Triage, merge and order replies are JSON, in the shape of `shape`."""

    purpose: Literal["triage", "crow", "merge", "order", "summary", "draft"]
    system: T
    conversation: tuple[Turn[T], ...]  # it ends on the user's turn, or on one that was paused
    max_tokens: int
    # The mock brain reads no prose. It builds its reply from these instead.
    subject: T = ""  # type: ignore[assignment]  # the item, subtask or nest that the call is about
    place: int = 0  # which of the job's crows is speaking, from 0
    round: int = 1  # the round of a debate, or the try after a rejection
    mode: Mode = "solo"
    shared: T = ""  # type: ignore[assignment]  # it opens the first turn, and other calls open with it too
    tools: tuple[str, ...] = ()  # names in `TOOLS`. A model that cannot call tools is not told of them
    last: bool = False  # the tools stay declared, but it must answer now
    items: tuple[T, ...] = ()  # in place of `subject`, for a triage of several. They go by `ITEM_LABELS`

    @property
    def shape(self) -> type[Struct] | None:
        return BatchReply if self.items else REPLIES.get(self.purpose)

    granted: tuple[Tool[T], ...] = ()  # more tools, from the owner's servers
    web: Uses | None = None
    alone: bool = False  # no later call is likely to open with `shared`, so it is not worth caching


def opening(text: V) -> tuple[Turn[V], ...]:
    """A conversation that has only just begun."""
    return (Turn("user", text),)


class Case(Value, Generic[T], frozen=True, tag="case"):
    """A call to the judge: one claim or delivery, and what its crow had to go on."""

    request: T
    delivery: T
    context: tuple[T, ...] = ()  # the sources; for a merge, also the answers that went into it
    earlier: tuple[T, ...] = ()  # the same crow's earlier messages
    claim: bool = False  # it only offers to do the work, so it need only be about the request
    has_tools: bool = False  # an outside crow may really have browsed, run or sent something
    background: T = ""  # type: ignore[assignment]  # other talk that the crow was shown, and may draw on
    deeds: tuple[T, ...] = ()  # each call of a granted tool that the flock saw succeed
    granted: bool = False  # its crow had such tools, so `deeds` is all that it did
    partial: bool = False  # its crow read web pages of which `context` has only short quotations, or nothing


class Comparison(Value, Generic[T], frozen=True, tag="comparison"):
    """A call to the judge: do these answers to one request disagree in substance?"""

    request: T
    answers: tuple[T, ...]


Call = Prompt | Case | Comparison


class TriageReply(Struct):
    mode: Literal["solo", "split", "murder"]
    task_type: TaskType
    subtasks: list[str]
    why: str
    words: int = 0  # how long the finished work should be


ITEM_LABELS = "ABCDEFGHIJKLMNOPQRST"
"""Letters, since "item 3" in an item's text counts from the top of its list."""


class ItemPlan(Struct):
    """A `TriageReply` for one of several items. Its label comes first, so that a model keeps its place."""

    item: str
    mode: Literal["solo", "split", "murder"]
    task_type: TaskType
    subtasks: list[str]
    why: str
    words: int = 0
    after: list[str] = []  # the items whose results it needs


class BatchReply(Struct):
    plans: list[ItemPlan]


class MergeReply(Struct):
    answer: str
    disagreements: list[str]


class OrderReply(Struct):
    orders: list[str]  # in Boss's fixed forms


REPLIES: dict[str, type[Struct]] = {"triage": TriageReply, "merge": MergeReply, "order": OrderReply}
SMALL_PURPOSES = ("triage", "order")
"""What the brain's small model does."""


class Evidence(Value, Generic[T], frozen=True):
    question: Question
    sentence: T  # quoted from the delivery
    why: T
    conflicts_with: T = ""  # type: ignore[assignment]  # quoted from a source or an earlier message
    disproved: bool = False  # it claims a deed that the flock knows its crow did not do


class Setback(Value, frozen=True):
    """Trouble that may pass, so that the same call is worth making later."""

    kind: Literal["limit", "outage"]
    retry_after: float = 0  # seconds, if the other side said how long


class Outcome(Value, Generic[T], frozen=True):
    """How a call ended. With an `error`, nothing but the cost may be used."""

    model: str = ""
    text: T = ""  # type: ignore[assignment]  # for a Prompt
    scores: Scores | None = None  # for a Case
    evidence: tuple[Evidence[T], ...] = ()
    divergence: float | None = None  # for a Comparison
    input_tokens: int = 0
    output_tokens: int = 0
    error: T = ""  # type: ignore[assignment]
    unmetered: bool = False  # the provider may have billed it without saying how much: charge in full
    fatal: bool = False  # a bad key, model name or spend cap: no later call will fare better
    setback: Setback | None = None
    cut_off: bool = False  # a crow's `text` stops at `max_tokens`, and may be continued
    cached_tokens: int = 0  # of the input, those that the provider's cache served
    stored_tokens: int = 0  # and those that were written to it
    calls: tuple[ToolCall[T], ...] = ()  # it wants these run before it answers. `text` may then be empty
    verbatim: T = ""  # type: ignore[assignment]  # with calls: the reply, if its provider wants it back as is
    searches: int = 0  # of the web, as billed
    browsing: Browsing[T] | None = None
    paused: bool = False  # by its provider, in the middle of browsing. It goes on if `verbatim` is sent back


class Price(Value, frozen=True):
    """US dollars for a million tokens."""

    input: float = 0
    output: float = 0
    cached: float = 0  # input that is read from the cache
    stored: float = 0  # input that is written to it

    def of(self, input: int, output: int, cached: int = 0, stored: int = 0) -> float:
        """`cached` and `stored` are parts of `input`."""
        plain = (input - cached - stored) * self.input
        return (plain + cached * self.cached + stored * self.stored + output * self.output) / 1e6

    def of_call(self, outcome: Outcome) -> float:
        return self.of(
            outcome.input_tokens, outcome.output_tokens, outcome.cached_tokens, outcome.stored_tokens
        )

    def at_most(self, input: int, output: int) -> float:
        return max(self.of(input, output), self.of(input, output, stored=input))


class Models(Value, frozen=True):
    """The brain and judge that a runner flies with."""

    brain: BrainName
    model: str
    judge: JudgeName
    judge_model: str
    thinking: int = 0  # tokens to allow a crow or a merge for thinking, on top of its answer
    # A model whose price is not known counts as free.
    price: Price = Price()
    small_price: Price = Price()  # of what triages, and guesses at orders
    judge_price: Price = Price()
    # Tokens for thinking that the runner itself adds to the small model's calls, and to the judge's.
    small_thinking: int = 0
    judge_thinking: int = 0

    @property
    def judge_provider(self) -> str:
        return self.brain if self.judge == "brain" else self.judge
