"""Whether a text contradicts another, as the inference model reads them."""

from itertools import combinations
from math import tanh

from crows_runner.judges.builtin import agreement, consistency
from crows_runner.judges.builtin.findings import (
    BREACH,
    DOUBT,
    NEVER_HELD,
    NEVER_QUARANTINED,
    Finding,
    Measurement,
    Reading,
)
from crows_runner.judges.builtin.parsed_case import ParsedCase
from crows_runner.judges.builtin.text import Passage, sentences
from crows_runner.judges.local.models import LocalModels
from crows_runner.judges.local.windows import MOST_PAIRS, UNREAD, Window, alike, windows
from crows_shared.protocol.calls import Comparison

# The model sees contradictions between texts that merely have nothing to do with each other.
_RELATED = 0.15
_MOST_RELATED = 6
_HISTORY_CHARS = 900


def read(parsed: ParsedCase, models: LocalModels) -> Reading:
    findings = consistency.read(parsed).findings
    ours = windows(consistency.statements(parsed))
    theirs = [
        window for text in parsed.earlier.texts for window in windows(one for one in text if not one.code)
    ]
    related: dict[Window, list[tuple[float, Window]]] = {}
    for cosine, window, earlier in alike(ours, theirs, models):
        if cosine > _RELATED:
            related.setdefault(window, []).append((cosine, earlier))
    measurements, pairs = [], 0
    for window, near in related.items():
        if (pairs := pairs + len(near[:_MOST_RELATED]) + 1) > MOST_PAIRS:
            findings.append(Finding(DOUBT, window.sentences[0], UNREAD))
            break
        measurements.append(_measure(parsed, window, near[:_MOST_RELATED], theirs, models))
    return Reading(findings, measurements)


def _measure(
    parsed: ParsedCase,
    window: Window,
    near: list[tuple[float, Window]],
    theirs: list[Window],
    models: LocalModels,
) -> Measurement:
    """`window` against each related message, and against them together, since a claim may span several."""
    premises = [_history([earlier for _, earlier in near], theirs), *(earlier.text for _, earlier in near)]
    whole, *each = models.infer([(premise, window.text) for premise in premises])
    worst, (cosine, earlier) = max(zip(each, near, strict=True), key=lambda pair: pair[0].contradicts)
    features = {"message": worst.contradicts / 5, "history": whole.contradicts / 5, "similar": cosine}
    sentence, against = _locate(window, earlier, models, carefully=worst.contradicts > 0)
    if consistency.other_subject(parsed, sentence, against):
        ceiling = NEVER_HELD
    else:
        ceiling = 1.0 if consistency.same_subject(parsed, sentence, against) else NEVER_QUARANTINED
    return Measurement(features, ceiling, sentence, consistency.WHY, against)


def _history(near: list[Window], theirs: list[Window]) -> str:
    """All that was said if it is short, or else the most related parts that fit, in their order."""
    if sum(len(window.text) for window in theirs) > _HISTORY_CHARS:
        while sum(len(window.text) for window in near) > _HISTORY_CHARS:
            near = near[:-1]
        theirs = [window for window in theirs if window in near]
    return " ".join(window.text for window in theirs)


def _locate(window: Window, earlier: Window, models: LocalModels, carefully: bool) -> tuple[Passage, Passage]:
    """The two sentences to quote: of those that share most words, the two that conflict most."""
    pairs = [(ours, theirs) for ours in window.sentences for theirs in earlier.sentences]
    pairs.sort(key=lambda pair: (pair[0].asks or pair[1].asks, -len(pair[0].stems & pair[1].stems)))
    if not carefully or len(pairs) == 1:
        return pairs[0]
    inferred = models.infer([(theirs.plain, ours.plain) for ours, theirs in pairs[:4]])
    return max(zip(inferred, pairs, strict=False), key=lambda scored: scored[0].contradicts)[1]


def divergence(comparison: Comparison, models: LocalModels) -> float:
    """The rules' score if they are sure, and otherwise the model's for the most similar parts."""
    if (by_rule := agreement.divergence(comparison)) >= BREACH:
        return by_rule
    answers = [windows(sentences(answer)) for answer in comparison.answers]
    pairs = [
        (a.text, b.text)
        for one, other in combinations(answers, 2)
        for _, a, b in alike(one, other, models)[:2]
    ]
    inferred = models.infer(pairs[:MOST_PAIRS])
    return max((round((1 + tanh(one.contradicts / 2)) / 2, 4) for one in inferred), default=by_rule)
