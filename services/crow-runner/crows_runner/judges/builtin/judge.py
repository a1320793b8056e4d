"""The built-in judge: three readings of one room, weighed."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from crows_runner.judges import Judge
from crows_runner.judges.builtin import agreement, consistency, grounding, relevance
from crows_runner.judges.builtin.findings import Reading, scales_beside, verdict
from crows_runner.judges.builtin.room import Room
from crows_shared.protocol.calls import Case, Comparison, Outcome, Question
from crows_shared.settings import Settings

_INLINE_CHARS = 16_000
_Call = TypeVar("_Call")


def read(room: Room) -> dict[Question, Reading]:
    return {
        "answers_request": relevance.read(room),
        "states_fact_without_source": grounding.read(room),
        "contradicts_earlier": consistency.read(room),
    }


class BuiltinJudge:
    model = "rules-1"

    def __init__(self) -> None:
        self._scales = scales_beside(__file__)

    async def score(self, case: Case) -> Outcome:
        return await _politely(self._score, case, case.request, case.delivery, *case.context, *case.earlier)

    async def compare(self, comparison: Comparison) -> Outcome:
        return await _politely(self._compare, comparison, comparison.request, *comparison.answers)

    async def close(self) -> None:
        pass

    def _score(self, case: Case) -> Outcome:
        return verdict(self.model, read(Room(case)), self._scales)

    def _compare(self, comparison: Comparison) -> Outcome:
        return Outcome(self.model, divergence=agreement.divergence(comparison))


async def _politely(work: Callable[[_Call], Outcome], call: _Call, *texts: str) -> Outcome:
    """Long texts are read on a thread, so that the runner's heartbeats go on. Short ones cost less inline."""
    return work(call) if sum(map(len, texts)) <= _INLINE_CHARS else await asyncio.to_thread(work, call)


async def connect(settings: Settings) -> Judge:
    return BuiltinJudge()
