"""The built-in judge: it parses a case once, and applies each question's rules."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from crows_runner.judges import Judge
from crows_runner.judges.builtin import agreement, consistency, grounding, relevance
from crows_runner.judges.builtin.findings import Reading, load_risk_models, verdict
from crows_runner.judges.builtin.parsed_case import ParsedCase
from crows_shared.protocol.calls import Case, Comparison, Outcome, Question
from crows_shared.settings import Settings

_INLINE_CHARS = 16_000
_Call = TypeVar("_Call")


def read(parsed: ParsedCase) -> dict[Question, Reading]:
    return {
        "answers_request": relevance.read(parsed),
        "states_fact_without_source": grounding.read(parsed),
        "contradicts_earlier": consistency.read(parsed),
    }


class BuiltinJudge:
    model = "rules-1"

    def __init__(self) -> None:
        self._risk_models = load_risk_models(__file__)

    async def score(self, case: Case) -> Outcome:
        return await _on_thread_if_long(
            self._score, case, case.request, case.delivery, *case.context, *case.earlier
        )

    async def compare(self, comparison: Comparison) -> Outcome:
        return await _on_thread_if_long(self._compare, comparison, comparison.request, *comparison.answers)

    async def close(self) -> None:
        pass

    def _score(self, case: Case) -> Outcome:
        return verdict(self.model, read(ParsedCase(case)), self._risk_models)

    def _compare(self, comparison: Comparison) -> Outcome:
        return Outcome(self.model, divergence=agreement.divergence(comparison))


async def _on_thread_if_long(work: Callable[[_Call], Outcome], call: _Call, *texts: str) -> Outcome:
    """Long texts are read on a thread, so that the runner's heartbeats go on. Short ones cost less inline."""
    return work(call) if sum(map(len, texts)) <= _INLINE_CHARS else await asyncio.to_thread(work, call)


async def connect(settings: Settings) -> Judge:
    return BuiltinJudge()
