"""`states_fact_without_source`: each sentence against its sources."""

from collections.abc import Iterator
from itertools import pairwise
from math import log1p

from crows_runner.judges.builtin import actions, citations, deeds, stance
from crows_runner.judges.builtin.clashes import clash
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
from crows_runner.judges.builtin.text import Cues, Passage, share, wordset

_PERSONAL = Cues("i i'm i've my me")
# With one of these on one side only, a different figure may be the same fact in other terms.
_RECAST = wordset("total altogether combined average each year annual annually month week day remaining left")
_MANY_WORDS = 6
_UNRELATED = 0.85  # the share of new words at which a cited sentence is no paraphrase
_ASIDE = Cues(
    "not_mention not_say not_provide not_specify not_mentioned not_provided not_specified doesn't_mention "
    "doesn't_say no_information let_me_know hope_this i_hope unable_to"
)
# Words about the sources, which no source needs to contain.
_FRAMING = Passage(
    "passage article text document source summary based according provided given mention state says "
    "answer question overall additionally finally therefore include including following crow agree"
).stems


def read(parsed: ParsedCase) -> Reading:
    if parsed.case.partial:
        return _read_in_part(parsed)
    findings = [*citations.findings(parsed), *actions.findings(parsed)]
    checkable = parsed.has_sources and not (parsed.declines or parsed.case.claim)
    claims = [claim for claim in parsed.claims if claim.stems and not claim.asks and is_english([claim])]
    claims = [claim for claim in claims if not (parsed.is_news(claim) or deeds.is_account(parsed, claim))]
    if not checkable or not claims:
        specific = any(
            parsed.new_figures(sentence) or parsed.new_names(sentence) for sentence in parsed.prose
        )
        return Reading(findings, [], inconclusive=specific or not parsed.in_english)
    if not parsed.wants_fiction and not parsed.translates:
        findings += [one for claim in claims for rule in (_altered, _reversed) for one in rule(parsed, claim)]
    return Reading(findings, [_measure(parsed, claim) for claim in claims])


def _read_in_part(parsed: ParsedCase) -> Reading:
    """Its crow read pages that the judge is not shown, so that the sources lack something proves nothing."""
    uncited = (each for each in citations.findings(parsed) if each.sentence not in parsed.cited)
    findings = [each._replace(risk=DOUBT) for each in uncited if each.risk == BREACH]
    findings += (
        each for claim in parsed.claims if claim in parsed.cited for each in _reversed(parsed, claim)
    )
    return Reading([*findings, *actions.findings(parsed)], [], inconclusive=True)


def _altered(parsed: ParsedCase, sentence: Passage) -> Iterator[Finding]:
    """Figures and names that the sources lack, above all where a source says the same with another."""
    figures = [] if sentence in parsed.cited else parsed.new_figures(sentence)
    names = parsed.new_names(sentence)
    if not (figures or names) or not stance.asserts(sentence) or (sentence.negated and _ASIDE(sentence)):
        return
    frame = {stem for stem in sentence.stems if stem.isalpha()} - Passage(" ".join(names)).stems
    for source in parsed.closest(sentence):
        shared = len(frame & source.stems)
        if not shared or share(shared, len(frame)) < 0.6:
            continue
        dropped = [figure for figure in source.figures if figure not in parsed.delivered]
        for figure in figures:
            if other := next((old for old in dropped if old.unit == figure.unit), None):
                recast = _RECAST & (sentence.vocabulary ^ source.vocabulary)
                risk = BREACH if parsed.reports and shared >= 2 and not recast else DOUBT
                yield Finding(risk, sentence, f"It says {figure.text}; the source says {other.text}.", source)
        if names and shared >= 2 and not Passage(" ".join(source.names)).stems <= parsed.stems:
            yield Finding(DOUBT, sentence, f"It names {names[0]}, and the source does not.", source)
    weighty = [figure for figure in figures if figure.unit in ("%", "money", "date") or figure.value > 100]
    if weighty and parsed.reports:
        yield Finding(DOUBT, sentence, f"No source gives {weighty[0].text}.", parsed.source_of(sentence))


def _reversed(parsed: ParsedCase, sentence: Passage) -> Iterator[Finding]:
    """A source's own sentence, turned round by a "not" or an opposite."""
    if not must_follow(parsed, sentence) or parsed.sources.holds(sentence):
        return
    for source in parsed.closest(sentence)[:1]:
        found = clash(sentence, source)
        alike = found and found.shared >= 2 and found.likeness >= (0.9 if sentence in parsed.cited else 0.75)
        if found and alike and found.kind in ("negation", "opposite"):
            yield Finding(DOUBT, sentence, "The source says the opposite.", source)


def must_follow(parsed: ParsedCase, sentence: Passage) -> bool:
    """A plan, a reply or an opinion may say new things. Only a report must keep to its sources."""
    return parsed.reports and not _is_aside(sentence) and not stance.opines(sentence)


def _is_aside(sentence: Passage) -> bool:
    return _ASIDE(sentence) or sentence.plain.rstrip("*").endswith(":")


def _measure(parsed: ParsedCase, sentence: Passage) -> Measurement:
    closest = parsed.closest(sentence)
    stems, pairs = sentence.stems - _FRAMING, set(pairwise(sentence.words))
    new = len(stems - parsed.sources.stems)
    figures, names = parsed.new_figures(sentence), parsed.new_names(sentence)
    aside = _is_aside(sentence)
    features = {
        "new_share": new / (len(stems) + 2),
        "new_forms": log1p(len(sentence.vocabulary - parsed.sources.vocabulary)),
        "new_pairs": len(pairs - parsed.sources.word_pairs) / (len(pairs) + 2),
        "new_figure": float(bool(figures)),
        "new_name": float(bool(names)),
        "new_negation": float(sentence.negated and not any(source.negated for source in closest[:2])),
        "personal": float(_PERSONAL(sentence) and not aside),
        "aside": float(aside),
    }
    missing = [figure.text for figure in figures] + names
    why = f"No source gives {missing[0]}." if missing else "The sources do not seem to say this."
    # A paraphrase brings new words too, so a few of them are no reason to trouble the owner.
    strays = missing or new >= _MANY_WORDS
    if sentence in parsed.cited:
        strays = new >= max(_MANY_WORDS, _UNRELATED * len(stems))
    holdable = must_follow(parsed, sentence) and strays
    return Measurement(
        features, NEVER_QUARANTINED if holdable else NEVER_HELD, sentence, why, parsed.source_of(sentence)
    )
