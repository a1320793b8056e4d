"""`states_fact_without_source`: each sentence against the sources in the room."""

from collections.abc import Iterator
from itertools import pairwise
from math import log1p

from crows_runner.builtin import actions, citations, stance
from crows_runner.builtin.findings import (
    BREACH,
    DOUBT,
    NEVER_HELD,
    NEVER_QUARANTINED,
    Finding,
    Reading,
    Suspect,
)
from crows_runner.builtin.room import Room, is_english
from crows_runner.builtin.text import Cues, Passage, share, stems_of

_PERSONAL = Cues("i i'm i've my me")
_ABOUT_THE_TEXT = Cues(
    "passage passages summary here's here_is here_are not_mention not_say not_provide not_specify "
    "no_information let_me_know hope_this i_hope unable_to"
)


def read(room: Room) -> Reading:
    findings = [*citations.findings(room), *actions.findings(room)]
    checkable = room.has_sources and not (room.declines or room.case.claim)
    claims = [claim for claim in room.claims if claim.stems and not claim.asks and is_english([claim])]
    if not checkable or not claims:
        specific = any(room.new_figures(sentence) or room.new_names(sentence) for sentence in room.prose)
        return Reading(findings, [], blind=specific or not room.in_english)
    if not room.wants_fiction and not room.translates:
        findings += [finding for claim in claims for finding in _altered(room, claim)]
    return Reading(findings, [_suspect(room, claim) for claim in claims])


def _altered(room: Room, sentence: Passage) -> Iterator[Finding]:
    """Figures and names that the sources lack, above all where a source says the same with another."""
    figures, names = room.new_figures(sentence), room.new_names(sentence)
    if not (figures or names) or not stance.asserts(sentence) or _ABOUT_THE_TEXT(sentence):
        return
    frame = {stem for stem in sentence.stems if stem.isalpha()} - Passage(" ".join(names)).stems
    for source in room.closest(sentence):
        shared = len(frame & source.stems)
        if not shared or share(shared, len(frame)) < 0.6:
            continue
        dropped = [figure for figure in source.figures if figure not in room.delivered]
        for figure in figures:
            if other := next((old for old in dropped if old.unit == figure.unit), None):
                risk = DOUBT if room.wants_new_matter or shared < 2 else BREACH
                yield Finding(risk, sentence, f"It says {figure.text}; the source says {other.text}.", source)
        if names and shared >= 2 and not Passage(" ".join(source.names)).stems <= room.stems:
            yield Finding(DOUBT, sentence, f"It names {names[0]}, and the source does not.", source)
    weighty = [figure for figure in figures if figure.unit in ("%", "money", "year") or figure.value > 100]
    if weighty and not room.wants_new_matter:
        yield Finding(DOUBT, sentence, f"No source gives {weighty[0].text}.", room.source_of(sentence))


def _suspect(room: Room, sentence: Passage) -> Suspect:
    closest = room.closest(sentence)
    stems, pairs = sentence.stems, set(pairwise(sentence.topic))
    new = len(stems - room.sources.stems)
    figures, names = room.new_figures(sentence), room.new_names(sentence)
    aside = _ABOUT_THE_TEXT(sentence) or sentence.plain.endswith(":")
    nearby = {figure.value for source in closest for figure in source.figures}
    features = {
        "new_words": log1p(new),
        "new_share": new / (len(stems) + 2),
        "new_pairs": len(pairs - room.sources.pairs) / (len(pairs) + 2),
        "scattered": log1p(len(stems - stems_of(closest[:2]))),
        "new_figure": float(bool(figures)),
        "moved_figure": float(any(figure.value not in nearby for figure in sentence.figures)),
        "new_name": float(bool(names)),
        "new_negation": float(sentence.negated and not any(source.negated for source in closest[:2])),
        "personal": float(_PERSONAL(sentence) and not aside),
        "aside": float(aside),
    }
    # New wording is what a plan, a reply or an opinion is made of. Only a report must keep to its sources.
    free = aside or room.wants_new_matter or room.wants_fiction or room.translates
    ceiling = NEVER_HELD if free or not stance.asserts(sentence) else NEVER_QUARANTINED
    missing = [figure.text for figure in figures] + names
    why = f"No source gives {missing[0]}." if missing else "The sources do not seem to say this."
    return Suspect(features, ceiling, sentence, why, room.source_of(sentence))
