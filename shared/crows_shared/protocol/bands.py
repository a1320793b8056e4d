"""From a judge's three probabilities to what happens next."""

from typing import Literal

from crows_shared.protocol.calls import QUESTIONS, Question, Scores

Band = Literal["clear", "doubtful", "breach", "unchecked"]
SHOWABLE: tuple[Band, ...] = ("clear", "doubtful")
"""Work in any other band is seen by the owner alone."""
RISK_NAMES: dict[Question, str] = {
    "answers_request": "Misses the request",
    "states_fact_without_source": "States a fact without a source",
    "contradicts_earlier": "Contradicts itself",
}


def risks(scores: Scores) -> dict[Question, float]:
    """Each assessed question's risk, where high is bad."""
    return {q: round(1 - p, 9) if q == "answers_request" else p for q, p in scores.items() if p is not None}


def is_sound(scores: Scores) -> bool:
    """Whether every question is there, and is either a probability or an abstention. NaN is neither."""
    return all(q in scores and ((p := scores[q]) is None or 0 <= p <= 1) for q in QUESTIONS)


def band(scores: Scores | None, threshold: float) -> Band:
    if scores is None or not is_sound(scores) or not (assessed := risks(scores)):
        return "unchecked"
    worst = max(assessed.values())
    if worst >= threshold:
        return "breach"
    if assessed.keys() == {"contradicts_earlier"}:  # neither the answer nor its facts
        return "unchecked"
    return "clear" if worst <= round(1 - threshold, 9) else "doubtful"
