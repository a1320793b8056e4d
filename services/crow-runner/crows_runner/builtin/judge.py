"""The built-in judge."""

from itertools import combinations

from crows_runner.builtin import citations
from crows_runner.builtin.findings import DOUBT
from crows_runner.builtin.room import Room
from crows_runner.builtin.text import Passage, share
from crows_shared.calls import Case, Comparison, Outcome, Scores


class BuiltinJudge:
    model = "rules-1"

    async def score(self, case: Case) -> Outcome:
        room = Room(case)
        found = sorted(citations.findings(room), key=lambda finding: -finding.risk)[:3]
        on_topic = share(len(room.request.stems & room.stems), len(room.request.stems))
        scores: Scores = {
            "answers_request": 0.8 + on_topic / 5 if on_topic else None if room.work else 1 - DOUBT,
            "states_fact_without_source": found[0].risk if found else None,
            "contradicts_earlier": None if case.earlier else 0.0,
        }
        return Outcome(self.model, scores=scores, evidence=tuple(finding.evidence for finding in found))

    async def compare(self, comparison: Comparison) -> Outcome:
        topics = [Passage(answer).stems for answer in comparison.answers]
        gaps = (1 - share(len(a & b), min(len(a), len(b))) for a, b in combinations(topics, 2))
        return Outcome(self.model, divergence=max(gaps, default=0.0))

    async def close(self) -> None:
        pass
