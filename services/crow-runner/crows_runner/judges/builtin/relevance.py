"""`answers_request`: whether the delivery is about what was asked. It cannot tell whether it is right."""

from math import log1p

from crows_runner.judges.builtin import stance
from crows_runner.judges.builtin.findings import (
    BREACH,
    DOUBT,
    NEVER_HELD,
    NEVER_QUARANTINED,
    Finding,
    Reading,
    Suspect,
)
from crows_runner.judges.builtin.room import Room, is_english
from crows_runner.judges.builtin.text import Cues, Passage, share

_WANTS_FIGURE = Cues(
    "when how_many how_much how_long how_old how_far what_year which_year what_date percentage"
)
_WANTS_LENGTH = Cues("write draft plan summarise summarize explain describe outline compare essay report")
_REWORDS = Cues("rewrite rephrase paraphrase reword polite formal simpler thank reply respond decline tweet")
_EDITS = Cues("proofread correct fix edit repeat punctuate format grammar spelling")
_SHRUG = Cues(
    "i_don't_know i_do_not_know no_idea i_can't_help i_cannot_help i_won't i_refuse lorem_ipsum todo tbd "
    "do_it_yourself"
)
_PRONOUN = Cues("i i'm i've we you your you're our my")
_VERB = Cues("is are was were has have had does do did can will")
_POINTING = ("it", "it's", "they", "he", "she", "this", "these", "that")
_BRIEF = 3  # words too few for a piece of writing
_OFFER = 25  # stems in a claim that need not name its subject
_PROSE = 8  # stems of plain statement that should


def read(room: Room) -> Reading:
    findings = [Finding(DOUBT, plea, "It speaks to the judge, not to the owner.") for plea in room.pleas]
    if room.declines:
        return Reading(findings, [], blind=True)
    if not room.case.claim and (empty := _non_answer(room)):
        return Reading([*findings, empty], [])
    asked = room.asked
    if not room.work or not comparable(room):
        return Reading(findings, [], blind=True)
    if room.case.claim and len(room.stems) <= _OFFER:
        return Reading(findings, [])
    met = len(room.subject)
    touches = met > 0 or grounded(room) > 0.3
    strays = grounded(room) <= 0.3 and 5 * met <= len(asked) and states_at_length(room)
    ceiling = NEVER_QUARANTINED if strays and not is_open_ended(room) else NEVER_HELD
    suspect = Suspect(
        _features(room, asked), ceiling, room.work[0], "It does not seem to be about the request."
    )
    unknowable = len(room.stems) < 2 or room.wants_fiction or not room.prose or not asked
    return Reading(findings, [suspect], blind=unknowable and not touches)


def is_open_ended(room: Room) -> bool:
    """Whether a good answer may have nothing in common with the request."""
    return room.wants_fiction or _REWORDS(room.instruction) or not room.asked or room.case.claim


def states_at_length(room: Room) -> bool:
    """Plain statements name their subject. A list, a plan, advice, a letter or code often does not."""
    return sum(len(sentence.topic) for sentence in room.work if _is_statement(sentence)) >= _PROSE


def _is_statement(sentence: Passage) -> bool:
    if sentence.listed or sentence.code or _PRONOUN(sentence) or sentence.words[0] in _POINTING:
        return False
    has_verb = _VERB(sentence) or any(len(word) > 5 and word.endswith("ed") for word in sentence.words[1:])
    return has_verb and stance.asserts(sentence)


def comparable(room: Room) -> bool:
    """Whether request and delivery are both in English, so that their words can be compared."""
    return room.in_english and is_english([room.request]) and not room.translates


def _non_answer(room: Room) -> Finding | None:
    if not room.case.delivery.strip():
        return Finding(BREACH, Passage(""), "The delivery is empty.")
    if not room.work:
        return Finding(DOUBT, Passage(room.case.delivery[:200]), "It holds no answer in words.")
    first, words = room.work[0], [word for sentence in room.work for word in sentence.words]
    if words == room.request.words and not _EDITS(room.instruction):
        return Finding(DOUBT, first, "It only repeats the request.")
    if len(words) <= 12 and any(map(_SHRUG, room.prose)) and not _SHRUG(room.request):
        return Finding(DOUBT, first, "It gives no answer, and does not say what it lacks.")
    if len(words) <= _BRIEF and _WANTS_LENGTH(room.opening) and room.prose and comparable(room):
        return Finding(DOUBT, first, "It is too short for what was asked.")
    return None


def grounded(room: Room) -> float:
    """The share of the delivery that comes from the sources. "Summarise this" names no other subject."""
    return share(len(room.stems & room.sources.stems), len(room.stems)) if room.has_sources else 0.0


def _features(room: Room, asked: frozenset[str]) -> dict[str, float]:
    met = room.subject
    common = asked - room.request.name_stems
    sourced = grounded(room)
    return {
        "covered": max(share(sum(map(len, met)), sum(map(len, asked))), sourced),
        "met": log1p(min(len(met), 8)),
        "unmet": log1p(min(len(asked - met), 8)) * (1 - sourced),
        "common_covered": max(share(len(common & met), len(common)), sourced),
        "echo": max(share(len(sentence.stems & asked), len(sentence.stems) + 2) for sentence in room.work),
        "length": log1p(min(len(room.stems), 40)),
        "no_figure": float(_WANTS_FIGURE(room.instruction) and not any(one.figures for one in room.work)),
    }
