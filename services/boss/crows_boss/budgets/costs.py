"""What a round of work is expected to cost, and how much room it needs."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from crows_boss.attempts import material
from crows_boss.attempts.material import Material
from crows_boss.budgets import lengths
from crows_boss.modes import MODES
from crows_shared.briefing import brief, request
from crows_shared.policy import grants
from crows_shared.protocol.bounds import (
    DEEDS_FRAME,
    JUDGE_READS,
    SCHEMA_FRAME,
    bound,
    judge_bound,
    text_bound,
    with_browsing,
)
from crows_shared.protocol.calls import Mode, Prompt, opening
from crows_shared.protocol.events import Receipt
from crows_shared.protocol.servers import WEB
from crows_shared.protocol.text import Text
from crows_shared.protocol.tools import TOOLS
from crows_shared.state import Attempt, Crow, Flock, Job, Work

FLOOR = 500
"""The smallest `max_tokens` worth paying for."""
ROOMY = 1000
CEILING = 16_000
"""A longer answer takes several flights."""
SETTLES_AT = 0.65
"""The share of its bound that prose is taken to cost."""
TYPICAL = 0.5
"""The share that it usually does."""
THINKS = 0.25
"""The share of its allowance for thinking that a flight is taken to use."""
BOUND_EXCESS = 1.2
"""By how much an answer's bound passes its real tokens, in the last check that has to fit."""
RECEIPT_FRAME = 40
MERGE_FRAME = SCHEMA_FRAME + 400  # the Elder's instructions
EARLIER = 300  # a crow's earlier words, in a check
CITES = 7
"""Tokens of passages, by their bound, for each token of an answer: it cites one in a hundred words."""
TOOL_STEPS, TOOL_RESULTS = 3, 1000
"""What a plan expects of a crow with granted tools: so many steps, each of which adds so many tokens."""
WEB_USES = 4
"""The searches and fetches that a plan allows one crow that researches. Several crows get half each."""
TRIAGE = 500

_ANY_CROW = Crow("", "", "spun")


class Cost(NamedTuple):
    """Of some flights."""

    bounds: tuple[int, ...]  # of each, apart from the answers in it
    answer: int  # tokens in one answer
    copies: int  # how many answers are written or read, in all
    thinking: int
    last_read: int  # answers in the last check

    @property
    def typical(self) -> int:
        return int(sum(self.bounds) * TYPICAL) + self.copies * self.answer + self.thinking

    @property
    def needs(self) -> int:
        """Each flight must fit at its bound, but the ones before it will have settled for less."""
        largest = max(self.bounds, default=0)
        fixed = largest + (sum(self.bounds) - largest) * SETTLES_AT
        spare = max(FLOOR * bool(self.copies), self.last_read * self.answer * BOUND_EXCESS)
        return int(fixed + self.copies * self.answer + self.thinking + spare)

    def max_tokens(self, flock: Flock, room: int) -> int:
        """Twice the answer, and thinking, as far as there is room. A reply that is cut off is continued."""
        wanted = max(ROOMY, 2 * self.answer) + thinking(flock)
        return max(FLOOR, min(wanted, CEILING, room - max(self.bounds, default=0)))


def affordable(
    flock: Flock, job: Job, crows: Sequence[str], limit: int, rivals: Sequence[Work] = ()
) -> Material:
    """A round's material, with fewer passages if that lets one crow's long answer fit the item's budget."""
    shown = fewer = material.for_round(flock, job, crows, limit, rivals)
    while len(crows) == 1 and fewer.search >= material.FEWEST:
        if crew_cost(flock, job, "solo", crows, fewer).needs + TRIAGE <= limit:
            return fewer
        fewer = fewer._replace(search=fewer.search * 9 // 10)
    return shown


def round_cost(flock: Flock, job: Job, mode: Mode, crows: Sequence[str], shown: Material) -> Cost:
    """Every crow's flight and check and, if the mode has one, the merge and its check."""
    cost = crew_cost(flock, job, mode, crows, shown)
    if not MODES[mode].merges:
        return cost
    merge, check = merge_bounds(flock, job, shown)
    # Each answer is read by the Elder, and by the judge of the merge.
    read = len(crows) + MODES[mode].merged_length(len(crows))
    return Cost(
        (*cost.bounds, merge, check),
        cost.answer,
        cost.copies + read * (2 if check else 1),
        cost.thinking + int(thinking(flock) * THINKS),
        read,
    )


def crew_cost(flock: Flock, job: Job, mode: Mode, crows: Sequence[str], shown: Material) -> Cost:
    """Every crow's flight and check."""
    words = MODES[mode].words(lengths.expected_words(flock, job), len(crows))
    subtask = max(job.subtasks, key=lambda each: len(flock.read(each)), default="")
    metered = [crow for name in crows if not (crow := flock.crow(name) or _ANY_CROW).outside]
    length = MODES[mode].length(job, len(crows))
    told = size(flock, *brief(job, Attempt("", subtask), _ANY_CROW, length, shown.receipts)) + shown.search
    declared = Prompt("crow", "", opening(""), 0, tools=tools_for(job, shown.search))
    if job.tools:
        declared = replace(declared, granted=flock.texts.resolve(grants.tools_of(flock, job)))
    frame = bound(declared, flock.models)
    flights = [frame + told + size(flock, crow.name, crow.persona) for crow in metered]
    check = check_bound(flock, job, subtask, shown, 0 if job.listed else EARLIER)
    return Cost(
        (*flights, *[check] * len(crows)),
        lengths.tokens_for(words),
        len(metered) + (len(crows) if check else 0),
        int(len(metered) * thinking(flock) * THINKS),
        bool(check),
    )


def tool_steps(flock: Flock, job: Job, crows: Sequence[str], cost: Cost) -> int:
    """On top of a round's `cost`. Each step pays again for the brief, the tools and all results so far."""
    uses = (
        (WEB_USES if len(crows) == 1 else WEB_USES // 2) if job.task_type in ("research", "analysis") else 1
    )
    web = len(crows) * (with_browsing(cost.bounds[0], uses) - cost.bounds[0]) if WEB in job.tools else 0
    if not grants.tools_of(flock, job):
        return web
    results = TOOL_RESULTS * TOOL_STEPS * (TOOL_STEPS + 1) // 2
    return web + len(crows) * (int(TOOL_STEPS * cost.bounds[0] * TYPICAL) + results)


def merge_bounds(flock: Flock, job: Job, shown: Material) -> tuple[int, int]:
    """Of a merge and its check, apart from the answers in them."""
    notes = [each for each in shown.receipts if each.kind == "notes"]
    told = size(flock, request(job), *job.subtasks) + _shown(flock, notes)
    judged = shown._replace(receipts=tuple(each for each in shown.receipts if each.kind != "answer"))
    return MERGE_FRAME + told, check_bound(flock, job, "", judged)


def tools_for(job: Job, search: int) -> tuple[str, ...]:
    """A crow that has all its documents has nothing to search for, unless a tool answers at length."""
    return tuple(TOOLS) if search or set(job.tools) - {WEB} else ("calculate",) if job.sources else ()


def thinking(flock: Flock) -> int:
    return flock.models.thinking if flock.models else 0


def size(flock: Flock, *texts: Text) -> int:
    return text_bound(*map(flock.read, texts))


def check_bound(flock: Flock, job: Job, subtask: Text, shown: Material, more: int = 0) -> int:
    """Apart from the answer. The judge reads only some of the passages, but all that the answer cites."""
    if not judge_bound(0, flock.judge):
        return 0
    judged = [each for each in shown.receipts if each.kind != "others" and not each.n]
    parts = len(job.subtasks) if subtask and job.subtasks else 1
    reads = max(JUDGE_READS, CITES * lengths.tokens_for(lengths.expected_words(flock, job)) // parts)
    found = shown.search + TOOL_RESULTS * TOOL_STEPS * bool(job.tools)
    more += min(reads, found + _shown(flock, [each for each in shown.receipts if each.n]))
    more += flock.models.judge_thinking if flock.models else 0
    more += DEEDS_FRAME * bool(job.tools)
    return judge_bound(size(flock, request(job, subtask)) + _shown(flock, judged) + more, flock.judge)


def _shown(flock: Flock, receipts: Sequence[Receipt]) -> int:
    return sum(size(flock, receipt.text) + RECEIPT_FRAME for receipt in receipts)
