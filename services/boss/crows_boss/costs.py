"""What a round of work needs, and whether that fits."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from crows_boss.modes import MODES
from crows_shared.briefing import instructions, request
from crows_shared.protocol.bounds import PROMPT_FRAME, SCHEMA_FRAME, judge_bound, text_bound
from crows_shared.protocol.calls import Mode
from crows_shared.protocol.events import Receipt
from crows_shared.protocol.names import LONGEST_PERSONA
from crows_shared.protocol.text import Text
from crows_shared.settings import Settings
from crows_shared.state import Crow, Flock, Job
from crows_shared.state.texts import Texts

FLOOR = 500
"""The smallest `max_tokens` worth paying for: thinking counts against it, and a cut-off reply fails."""
ROOMY = 1000
"""A `max_tokens` that seldom cuts an answer off. Advice on a budget allows for it."""
CEILING = 16_000
TYPICAL_ANSWER = 300
SETTLES_AT = 0.65
"""The share of its bound that prose is taken to cost. If text costs more, a check may not fit."""
CROW_FRAME = text_bound(Texts({}).read(instructions(Crow("", "", "spun"), ""))) + LONGEST_PERSONA // 2 + 120
RECEIPT_FRAME = 40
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


def round_cost(flock: Flock, job: Job, mode: Mode, crows: Sequence[str], receipts: Sequence[Receipt]) -> Cost:
    """Every crow's flight and check and, if the mode has one, the merge and its check."""
    cost = crew_cost(flock, job, crows, receipts)
    if not (length := MODES[mode].merge_length):
        return cost
    merge = merge_cost(flock, job, 0, receipts)
    # Each answer is read by the Elder, and by the judge of the merge.
    return Cost(cost.bounds + merge.bounds, cost.per_token + (len(crows) + length) * merge.per_token)


def crew_cost(flock: Flock, job: Job, crows: Sequence[str], receipts: Sequence[Receipt]) -> Cost:
    """Every crow's flight and check."""
    asked = max(size(flock, request(job, subtask)) for subtask in job.subtasks or ("",))
    judged = asked + _shown(flock, receipts, "source", "history", "answer")
    metered = sum(not (crow := flock.crow(name)) or not crow.outside for name in crows)
    flight = PROMPT_FRAME + CROW_FRAME + judged + _shown(flock, receipts, "rejected")
    check = judge_bound(judged + (0 if job.listed else EARLIER), flock.judge)
    return Cost((flight,) * metered + (check,) * len(crows), metered + (len(crows) if check else 0))


def merge_cost(flock: Flock, job: Job, answers: int, receipts: Sequence[Receipt]) -> Cost:
    """The merge of `answers` tokens of text, and its check."""
    asked = size(flock, request(job))
    merge = MERGE_FRAME + asked + size(flock, *job.subtasks) + answers
    check = judge_bound(asked + _shown(flock, receipts, "source", "history") + answers, flock.judge)
    return Cost((merge, check), 2 if check else 1)


def size(flock: Flock, *texts: Text) -> int:
    return text_bound(*map(flock.read, texts))


def _shown(flock: Flock, receipts: Sequence[Receipt], *kinds: str) -> int:
    return sum(size(flock, receipt.text) + RECEIPT_FRAME for receipt in receipts if receipt.kind in kinds)


def longest_answer(settings: Settings) -> int:
    """A sixth of the item's budget, so that a full list of long answers still fits its own."""
    return max(FLOOR, min(CEILING, settings.tokens_per_item // 6))


def item_shortfall(flock: Flock, needs: int, settings: Settings, job: Job | None) -> str:
    sources = size(flock, *(source.text for source in job.sources)) if job else 0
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
