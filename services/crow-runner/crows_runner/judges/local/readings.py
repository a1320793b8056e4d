"""The built-in readings, with what the models see added to each suspect."""

from crows_runner.judges.builtin import grounding, relevance, stance
from crows_runner.judges.builtin.findings import (
    DOUBT,
    NEVER_HELD,
    NEVER_QUARANTINED,
    Finding,
    Reading,
    Suspect,
)
from crows_runner.judges.builtin.room import Room
from crows_runner.judges.builtin.text import Passage, sentences
from crows_runner.judges.local import conflicts
from crows_runner.judges.local.models import Inference, Models
from crows_runner.judges.local.windows import MOST_PAIRS, UNREAD, alike, premise, windows
from crows_shared.protocol.calls import Question

_SOURCE_WINDOWS = 3
# What the model says of a copy and of unrelated text, which is not worth its time to ask.
_COPIED = Inference(entails=6, contradicts=-7)
_UNRELATED = Inference(entails=-6, contradicts=-5)


def read(room: Room, models: Models) -> dict[Question, Reading]:
    return {
        "answers_request": _relevance(room, models),
        "states_fact_without_source": _grounding(room, models),
        "contradicts_earlier": conflicts.read(room, models),
    }


def _relevance(room: Room, models: Models) -> Reading:
    findings, suspects, blind = relevance.read(room)
    asked, given = windows(sentences(room.case.request)), windows(room.work)
    if not suspects or not asked:
        return Reading(findings, [], blind)
    if room.reports and len(room.asked) <= 2:  # "Summarise the report" is about whatever the report is about
        asked += windows(room.sources.sentences)[:_SOURCE_WINDOWS]
    best = alike(asked, given, models)[:3]
    ranks = models.rank([(question.text, answer.text) for _, question, answer in best])
    # A plan or a packing list is further from its request than an answer is from its question.
    made = room.wants_new_matter or 2 * sum(sentence.listed for sentence in room.work) > len(room.work)
    seen = {"similar": best[0][0], "ranked": max(ranks) / 5, "made": float(made)}
    # Where the rules abstain the models have a view, but too weak a one to hold a one-word answer on.
    if blind or relevance.is_open_ended(room) or relevance.grounded(room) > 0.5 or not room.prose:
        ceiling = NEVER_HELD
    else:
        ceiling = 1.0 if relevance.states_at_length(room) else NEVER_QUARANTINED
    suspect = suspects[0]._replace(features=suspects[0].features | seen, ceiling=ceiling)
    return Reading(findings, [suspect])


def _grounding(room: Room, models: Models) -> Reading:
    findings, suspects, blind = grounding.read(room)
    inferred = {one.sentence: known for one in suspects if (known := _foregone(room, one.sentence))}
    suspects.sort(key=lambda one: -one.features["new_share"])
    waiting = [one.sentence for one in suspects if one.sentence not in inferred]
    pairs = [(premise(sentence, room.sources), sentence.plain) for sentence in waiting[:MOST_PAIRS]]
    inferred.update(zip(waiting, models.infer(pairs), strict=False))
    findings += [Finding(DOUBT, sentence, UNREAD) for sentence in waiting[MOST_PAIRS:][:1]]
    read = [_informed(room, one, inferred[one.sentence]) for one in suspects if one.sentence in inferred]
    return Reading(findings, read, blind)


def _foregone(room: Room, sentence: Passage) -> Inference | None:
    if sentence.spaced in room.sources.verbatim:
        return _COPIED
    return None if grounding.must_follow(room, sentence) or _retells(room, sentence) else _UNRELATED


def _retells(room: Room, sentence: Passage) -> bool:
    """A plan or a reply may go beyond its sources, but not against them."""
    return not room.wants_fiction and stance.asserts(sentence) and room.source_of(sentence) is not None


def _informed(room: Room, suspect: Suspect, inference: Inference) -> Suspect:
    seen = {"entails": inference.entails / 5, "contradicts": inference.contradicts / 5}
    suspect = suspect._replace(features=suspect.features | seen)
    bound = grounding.must_follow(room, suspect.sentence)
    if inference.contradicts > 0:
        return suspect._replace(ceiling=1.0 if bound else NEVER_QUARANTINED, why="The sources say otherwise.")
    return suspect._replace(ceiling=NEVER_QUARANTINED if bound else NEVER_HELD)
