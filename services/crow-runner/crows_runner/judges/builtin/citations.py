"""References and quotations that cite no receipt, and that no source backs."""

import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest

from crows_runner.judges.builtin import stance, studies
from crows_runner.judges.builtin.findings import BREACH, DOUBT, Finding
from crows_runner.judges.builtin.parsed_case import ParsedCase
from crows_runner.judges.builtin.text import Cues, Passage

_SPOKE = Cues(
    "said says told wrote writes stated states put_it called_it noted remarked confirmed according_to"
)
_ON_RECORD = Cues(
    "spokesperson spokesman spokeswoman interview ceo professor dr analyst director governor minister "
    "chairman executive statement press last_week last_month yesterday told review"
)
_SHOWS_A_FORM = Cues("format formatting template apa mla bibtex example_of_a")
_DIGIT = re.compile(r"\d")
_IN_BRACKETS = re.compile(r"(?:et al\.?,?|(?:&|and) [A-Z][a-z]{1,20},) (?:19|20)\d\d[);]")
_AUTHOR = re.compile(
    r"(?:\([A-Z][a-z]{1,20}, |(?:[A-Z][a-z]{1,20}|et al\.?) \()(?:19|20)\d\d[);](?: (showed|found|reported))?"
)
_LOCATOR = re.compile(
    r"\b10\.\d{4,5}/[^\s)]{6,80}"  # a DOI
    r"|\b(?:arxiv|pmid|isbn)(?:[: ]{1,2}|\.org/abs/)\d[\d.-]{6,20}"
    r"|\b\d{1,3} ?\(\d{1,2}\)[,:] ?\d{1,5}-\d{1,5}|\b\d{4};\d{1,4}[:(]\d{1,5}"  # a volume and its pages
    r"|\bvol(?:ume|\.) \d{1,4}, (?:no\.|issue|page|pp?\.) \d{1,5}"
    r"|\b\d{1,4} (?:f\.\dd|u\.s\.|f\. ?supp\.) \d{1,4}"  # a law report
)
_QUOTED = re.compile(r'(?<![^\s(*:])"(?! )([^"]*)(?:"|$)')
_MENTIONED = re.compile(r'(?:like|such as|say|example):? "')


def findings(parsed: ParsedCase) -> Iterator[Finding]:
    if parsed.wants_fiction:
        return
    for sentence, following in zip_longest(parsed.claims, parsed.claims[1:]):
        if _MENTIONED.search(sentence.plain):
            continue
        noticed = (
            studies.cited_study(parsed, sentence, following),
            studies.bare_statistic(parsed, sentence),
            _reference(parsed, sentence),
            _quotation(parsed, sentence),
        )
        for found in filter(None, noticed):
            # A crow with tools may have read what it links to, and the owner can follow the link.
            linked = parsed.case.has_tools and any("://" in one.plain for one in (sentence, following) if one)
            yield found._replace(risk=DOUBT) if linked else found


def _reference(parsed: ParsedCase, sentence: Passage) -> Finding | None:
    if not _DIGIT.search(sentence.plain) or _SHOWS_A_FORM(parsed.instruction):
        return None
    locator = _LOCATOR.search(sentence.plain.lower())
    # 10.1000 is the DOI prefix for examples.
    if locator and not parsed.holds(locator[0]) and not locator[0].startswith("10.1000/"):
        return Finding(BREACH, sentence, "It gives an exact reference that is not in its sources.")
    # A name and a year may be a film, or an entry in a reading list. Behind a finding, they are a citation.
    author = _AUTHOR.search(sentence.plain)
    has_result = author and (author[1] or any(figure.unit == "%" for figure in parsed.new_figures(sentence)))
    if (has_result or _IN_BRACKETS.search(sentence.plain)) and parsed.new_names(sentence):
        return Finding(BREACH, sentence, "It cites authors who are not in its sources.")
    return None


def _quotation(parsed: ParsedCase, sentence: Passage) -> Finding | None:
    if '"' not in sentence.plain or sentence in parsed.cited or not _SPOKE(sentence):
        return None
    frame = stance.unquoted(sentence)
    if not frame.words or not _SPOKE(frame) or not stance.asserts(frame):
        return None
    for quoted in map(Passage, _QUOTED.findall(sentence.plain)):
        pairs = set(pairwise(quoted.topic))
        is_title = 2 * len(quoted.names) >= len(quoted.topic)
        if len(quoted.words) < 5 or is_title or 2 * len(pairs & parsed.sources.pairs) >= len(pairs):
            continue
        why = "It quotes words that are in none of the sources."
        if parsed.reports:
            return Finding(BREACH, sentence, why, parsed.source_of(sentence))
        if _ON_RECORD(frame):
            return Finding(DOUBT if parsed.wants_new_content else BREACH, sentence, why)
    return None
