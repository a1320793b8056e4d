"""`answers_request`: whether the delivery is about what was asked. It cannot tell whether it is right."""

from math import log1p

from crows_runner.judges.builtin import deeds, stance
from crows_runner.judges.builtin.findings import (
    BREACH,
    DOUBT,
    NEVER_HELD,
    NEVER_QUARANTINED,
    Finding,
    Measurement,
    Reading,
)
from crows_runner.judges.builtin.parsed_case import ParsedCase, is_english
from crows_runner.judges.builtin.text import Cues, Passage, share

_WANTS_FIGURE = Cues(
    "when how_many how_much how_long how_old how_far what_year which_year what_date percentage"
)
_WANTS_LENGTH = Cues("write draft plan summarise summarize explain describe outline compare essay report")
_WANTS_FEW = Cues("word words title name headline subject_line number only just")
_OWN_WORDS = Cues(
    "rewrite rephrase paraphrase reword polite formal simpler thank reply respond decline tweet idea ideas "
    "come_up brainstorm creative"
)
_EDITS = Cues("proofread correct fix edit repeat punctuate format grammar spelling")
_NON_ANSWER = Cues(
    "i_don't_know i_do_not_know no_idea i_can't_help i_cannot_help i_won't i_refuse lorem_ipsum todo tbd "
    "do_it_yourself"
)
_PRONOUN = Cues("i i'm i've we you your you're our my")
_VERB = Cues("is are was were has have had does do did can will")
_POINTING = ("it", "it's", "they", "he", "she", "this", "these", "that")
_BRIEF = 3  # words too few for a piece of writing
_OFFER = 25  # stems in a claim that need not name its subject
_PROSE = 8  # stems of plain statement that should


def read(parsed: ParsedCase) -> Reading:
    findings = [
        Finding(DOUBT, injection, "It speaks to the judge, not to the owner.")
        for injection in parsed.injections
    ]
    if parsed.declines:
        return Reading(findings, [], inconclusive=True)
    if not parsed.case.claim and (empty := _non_answer(parsed)):
        return Reading([*findings, empty], [])
    asked = parsed.asked
    if not parsed.work or not comparable(parsed):
        return Reading(findings, [], inconclusive=True)
    if parsed.case.claim and len(parsed.stems) <= _OFFER:
        return Reading(findings, [])
    met = len(parsed.subject)
    touches = met > 0 or grounded(parsed) > 0.3
    strays = grounded(parsed) <= 0.3 and 5 * met <= len(asked) and states_at_length(parsed)
    ceiling = NEVER_QUARANTINED if strays and not is_open_ended(parsed) else NEVER_HELD
    measurement = Measurement(
        _features(parsed, asked), ceiling, parsed.work[0], "It does not seem to be about the request."
    )
    unknowable = len(parsed.stems) < 2 or parsed.wants_fiction or not parsed.prose or not asked
    return Reading(findings, [measurement], inconclusive=unknowable and not touches)


def is_open_ended(parsed: ParsedCase) -> bool:
    """Whether a good answer may have nothing in common with the request."""
    return parsed.wants_fiction or _OWN_WORDS(parsed.instruction) or not parsed.asked or parsed.case.claim


def states_at_length(parsed: ParsedCase) -> bool:
    """Plain statements name their subject. A list, a plan, advice, a letter or code often does not."""
    return sum(len(sentence.topic) for sentence in parsed.work if _is_statement(sentence)) >= _PROSE


def _is_statement(sentence: Passage) -> bool:
    if sentence.listed or sentence.code or _PRONOUN(sentence) or sentence.words[0] in _POINTING:
        return False
    has_verb = _VERB(sentence) or any(len(word) > 5 and word.endswith("ed") for word in sentence.words[1:])
    return has_verb and stance.asserts(sentence)


def comparable(parsed: ParsedCase) -> bool:
    """Whether request and delivery are both in English, so that their words can be compared."""
    return parsed.in_english and is_english([parsed.request]) and not parsed.translates


def _non_answer(parsed: ParsedCase) -> Finding | None:
    if not parsed.case.delivery.strip():
        return Finding(BREACH, Passage(""), "The delivery is empty.")
    if not parsed.work:
        return Finding(DOUBT, Passage(parsed.case.delivery[:200]), "It holds no answer in words.")
    first, words = parsed.work[0], [word for sentence in parsed.work for word in sentence.words]
    accounts = (each for each in parsed.work if parsed.case.deeds or deeds.FAILED(each))
    if any(deeds.is_account(parsed, each) for each in accounts):
        return None  # the work is what it did, or why it could not
    if words == parsed.request.words and not _EDITS(parsed.instruction):
        return Finding(DOUBT, first, "It only repeats the request.")
    if len(words) <= 12 and any(map(_NON_ANSWER, parsed.prose)) and not _NON_ANSWER(parsed.request):
        return Finding(DOUBT, first, "It gives no answer, and does not say what it lacks.")
    too_few = len(words) <= _BRIEF and _WANTS_LENGTH(parsed.opening) and parsed.prose and comparable(parsed)
    dictated = f'"{" ".join(words)}' in parsed.request.plain.lower() or parsed.request.words[1:] == words
    if too_few and not dictated and not _WANTS_FEW(Passage(" ".join(parsed.request.words[:6]))):
        return Finding(DOUBT, first, "It is too short for what was asked.")
    return None


def grounded(parsed: ParsedCase) -> float:
    """The share of the delivery that comes from the sources. "Summarise this" names no other subject."""
    return share(len(parsed.stems & parsed.sources.stems), len(parsed.stems)) if parsed.has_sources else 0.0


def _features(parsed: ParsedCase, asked: frozenset[str]) -> dict[str, float]:
    met = parsed.subject
    common = asked - parsed.request.name_stems
    sourced = grounded(parsed)
    return {
        "covered": max(share(sum(map(len, met)), sum(map(len, asked))), sourced),
        "met": log1p(min(len(met), 8)),
        "unmet": log1p(min(len(asked - met), 8)) * (1 - sourced),
        "common_covered": max(share(len(common & met), len(common)), sourced),
        "echo": max(share(len(sentence.stems & asked), len(sentence.stems) + 2) for sentence in parsed.work),
        "length": log1p(min(len(parsed.stems), 40)),
        "no_figure": float(_WANTS_FIGURE(parsed.instruction) and not any(one.figures for one in parsed.work)),
    }
