"""What a round of work needs, and whether that fits."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from crows_boss.prompts import CROW_FRAME
from crows_shared.briefing import rejected_try, rival_answers
from crows_shared.protocol.bounds import PROMPT_FRAME, SCHEMA_FRAME, judge_bound, text_bound
from crows_shared.protocol.calls import Mode
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job, Work

FLOOR = 500
"""The smallest `max_tokens` worth paying for: thinking counts against it, and a cut-off reply fails."""
ROOMY = 1000
"""A `max_tokens` that seldom cuts an answer off. Advice on a budget allows for it."""
CEILING = 16_000
TYPICAL_ANSWER = 300
SETTLES_AT = 0.65
"""The share of its bound that prose is taken to cost. If text costs more, a check may not fit."""
MERGE_FRAME = SCHEMA_FRAME + 400  # the Elder's instructions
EARLIER = 300  # a crow's earlier words, in a check


class Cost(NamedTuple):
    """What to hold for some flights. It grows in step with the `max_tokens` allowed, all of it used."""

    bounds: tuple[int, ...]  # of each flight, apart from the answers in it
    per_token: int

    @property
    def fixed(self) -> int:
        """Each flight must fit at its bound, but the ones before it will have settled for less."""
        largest = max(self.bounds, default=0)
        return largest + int((sum(self.bounds) - largest) * SETTLES_AT)

    @property
    def typical(self) -> int:
        return sum(self.bounds) // 2 + self.per_token * TYPICAL_ANSWER

    def at(self, max_tokens: int) -> int:
        return self.fixed + self.per_token * max_tokens

    def most_within(self, tokens: int) -> int:
        """The largest `max_tokens` that keeps the cost within `tokens`."""
        if tokens < self.fixed:
            return 0
        return (tokens - self.fixed) // self.per_token if self.per_token else CEILING


def round_cost(flock: Flock, job: Job, mode: Mode, crows: Sequence[str]) -> Cost:
    """Every crow's flight and check and, unless it is solo, the merge and its check."""
    cost = crew_cost(flock, job, crows)
    if mode == "solo":
        return cost
    merge = merge_cost(flock, job, 0)
    # Each answer is read by the Elder, and by the judge of the merge. A split's merge is twice as long.
    per_token = (len(crows) + (2 if mode == "split" else 1)) * merge.per_token
    return Cost(cost.bounds + merge.bounds, cost.per_token + per_token)


def crew_cost(flock: Flock, job: Job, crows: Sequence[str], rivals: Sequence[Work] = ()) -> Cost:
    """Every crow's flight and check."""
    longest_part = max(job.subtasks, key=len, default="")
    shown = _room(job, longest_part) + text_bound(job.history, rival_answers(rivals))
    metered = sum(not (crow := flock.crow(name)) or not crow.outside for name in crows)
    flight = PROMPT_FRAME + CROW_FRAME + shown + text_bound(rejected_try(job))
    check = judge_bound(shown + (0 if job.listed else EARLIER), flock.judge)
    return Cost((flight,) * metered + (check,) * len(crows), metered + (len(crows) if check else 0))


def merge_cost(flock: Flock, job: Job, answers: int) -> Cost:
    """The merge of `answers` tokens of text, and its check."""
    merge = MERGE_FRAME + text_bound(job.brief(), *job.subtasks) + answers
    check = judge_bound(_room(job) + text_bound(job.history) + answers, flock.judge)
    return Cost((merge, check), 2 if check else 1)


def _room(job: Job, subtask: str = "") -> int:
    sources = (part for source in job.sources for part in (source.title, source.text))
    return text_bound(job.brief(subtask), *sources) + 40 * len(job.sources)


def longest_answer(settings: Settings) -> int:
    """A sixth of the item's budget, so that a full list of long answers still fits its own."""
    return max(FLOOR, min(CEILING, settings.tokens_per_item // 6))


def item_shortfall(needs: int, settings: Settings, job: Job | None = None) -> str:
    sources = text_bound(*(source.text for source in job.sources)) if job and job.sources else 0
    cause = f" Each flight that reads its sources reserves {sources:,}." if sources > ROOMY else ""
    return (
        f"It needs a budget of {math.ceil(needs / 1000) * 1000:,} tokens, and the limit for one item is "
        f"{settings.tokens_per_item:,}.{cause} Raise CROWS_TOKENS_PER_ITEM."
    )


def list_shortfall(needs: int, left: int, settings: Settings) -> str:
    again = "Run the list again, or raise" if needs <= settings.tokens_per_list else "Raise"
    return (
        f"It needs {needs:,} tokens, and {max(0, left):,} of the list's {settings.tokens_per_list:,} "
        f"are left. {again} CROWS_TOKENS_PER_LIST."
    )


class PendingBudget:
    """The budgets as they will stand once this turn's decisions are folded."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._reserved: Counter[str] = Counter()  # by budget
        self._committed: dict[str, int] = {}  # by budget, in place of its own figure
        self._added: Counter[str] = Counter()  # by list

    def clear(self) -> None:
        self._reserved.clear()
        self._committed.clear()
        self._added.clear()

    def used(self, flock: Flock, job: str) -> int:
        """What a budget has spent, or has in the air."""
        budget = flock.budgets[job]
        return budget.spent + budget.reserved + self._reserved[job]

    def item_room(self, flock: Flock, job: str) -> int:
        return self._settings.tokens_per_item - self.used(flock, job)

    def list_room(self, flock: Flock, job: str) -> int:
        """What a budget may still take from its list, its own unused hold included."""
        run = flock.runs.get(flock.budgets[job].run)
        if run is None:
            return self._settings.tokens_per_item
        free = max(0, self._settings.tokens_per_list - run.committed - self._added[run.id])
        return free + self.committed(flock, job) - self.used(flock, job)

    def committed(self, flock: Flock, job: str) -> int:
        return self._committed.get(job) or flock.budgets[job].committed

    def unsettled(self, flock: Flock, run: str) -> int:
        """What a list has reserved or held, some of which will come back."""
        return flock.runs[run].committed + self._added[run] - flock.runs[run].spent

    def reserve(self, flock: Flock, job: str, tokens: int) -> None:
        self._reserved[job] += tokens
        self.hold(flock, job, 0)

    def hold(self, flock: Flock, job: str, tokens: int) -> int:
        """Set `tokens` more aside, and return the level that the budget is then held to."""
        before, level = self.committed(flock, job), self.used(flock, job) + tokens
        self._committed[job] = max(before, level)
        self._added[flock.budgets[job].run] += max(0, level - before)
        return level
