"""The built-in readings, with the models' scores added to each measurement."""

from crows_runner.judges.builtin import grounding, relevance, stance
from crows_runner.judges.builtin.findings import (
    DOUBT,
    NEVER_HELD,
    NEVER_QUARANTINED,
    Finding,
    Measurement,
    Reading,
)
from crows_runner.judges.builtin.parsed_case import ParsedCase
from crows_runner.judges.builtin.text import Passage, sentences
from crows_runner.judges.local import conflicts
from crows_runner.judges.local.models import Inference, LocalModels
from crows_runner.judges.local.windows import MOST_PAIRS, UNREAD, alike, premise, windows
from crows_shared.protocol.calls import Question

_SOURCE_WINDOWS = 3
# What the model says of a copy and of unrelated text, which is not worth its time to ask.
_COPIED = Inference(entails=6, contradicts=-7)
_UNRELATED = Inference(entails=-6, contradicts=-5)


def read(parsed: ParsedCase, models: LocalModels) -> dict[Question, Reading]:
    return {
        "answers_request": _relevance(parsed, models),
        "states_fact_without_source": _grounding(parsed, models),
        "contradicts_earlier": conflicts.read(parsed, models),
    }


def _relevance(parsed: ParsedCase, models: LocalModels) -> Reading:
    findings, measurements, inconclusive = relevance.read(parsed)
    asked, given = windows(sentences(parsed.case.request)), windows(parsed.work)
    if not measurements or not asked:
        return Reading(findings, [], inconclusive)
    # "Summarise the report" is about whatever the report is about.
    if parsed.reports and len(parsed.asked) <= 2:
        asked += windows(parsed.sources.sentences)[:_SOURCE_WINDOWS]
    best = alike(asked, given, models)[:3]
    ranks = models.rank([(question.text, answer.text) for _, question, answer in best])
    # A plan or a packing list is further from its request than an answer is from its question.
    made = parsed.wants_new_content or 2 * sum(sentence.listed for sentence in parsed.work) > len(parsed.work)
    seen = {"similar": best[0][0], "ranked": max(ranks) / 5, "made": float(made)}
    # Where the rules abstain the models have a view, but too weak a one to hold a one-word answer on.
    if (
        inconclusive
        or relevance.is_open_ended(parsed)
        or relevance.grounded(parsed) > 0.5
        or not parsed.prose
    ):
        ceiling = NEVER_HELD
    else:
        ceiling = 1.0 if relevance.states_at_length(parsed) else NEVER_QUARANTINED
    measurement = measurements[0]._replace(features=measurements[0].features | seen, ceiling=ceiling)
    return Reading(findings, [measurement])


def _grounding(parsed: ParsedCase, models: LocalModels) -> Reading:
    findings, measurements, inconclusive = grounding.read(parsed)
    inferred = {
        one.sentence: known for one in measurements if (known := _known_inference(parsed, one.sentence))
    }
    measurements.sort(key=lambda one: -one.features["new_share"])
    waiting = [one.sentence for one in measurements if one.sentence not in inferred]
    pairs = [(premise(sentence, parsed.sources), sentence.plain) for sentence in waiting[:MOST_PAIRS]]
    inferred.update(zip(waiting, models.infer(pairs), strict=False))
    findings += [Finding(DOUBT, sentence, UNREAD) for sentence in waiting[MOST_PAIRS:][:1]]
    read = [
        _with_inference(parsed, one, inferred[one.sentence])
        for one in measurements
        if one.sentence in inferred
    ]
    return Reading(findings, read, inconclusive)


def _known_inference(parsed: ParsedCase, sentence: Passage) -> Inference | None:
    if sentence.spaced in parsed.sources.verbatim:
        return _COPIED
    return None if grounding.must_follow(parsed, sentence) or _retells(parsed, sentence) else _UNRELATED


def _retells(parsed: ParsedCase, sentence: Passage) -> bool:
    """A plan or a reply may go beyond its sources, but not against them."""
    return not parsed.wants_fiction and stance.asserts(sentence) and parsed.source_of(sentence) is not None


def _with_inference(parsed: ParsedCase, measurement: Measurement, inference: Inference) -> Measurement:
    seen = {"entails": inference.entails / 5, "contradicts": inference.contradicts / 5}
    measurement = measurement._replace(features=measurement.features | seen)
    bound = grounding.must_follow(parsed, measurement.sentence)
    if inference.contradicts > 0:
        return measurement._replace(
            ceiling=1.0 if bound else NEVER_QUARANTINED, why="The sources say otherwise."
        )
    if (
        measurement.sentence in parsed.cited
    ):  # a paraphrase of its receipt need not follow from it word for word
        return measurement
    return measurement._replace(ceiling=NEVER_QUARANTINED if bound else NEVER_HELD)
