"""Whether answers to one request disagree in substance."""

from itertools import combinations

from crows_runner.judges.builtin import stance
from crows_runner.judges.builtin.clashes import clash
from crows_runner.judges.builtin.figures import Values
from crows_runner.judges.builtin.findings import BREACH, NOTHING_FOUND
from crows_runner.judges.builtin.sentence_index import SentenceIndex
from crows_runner.judges.builtin.text import Cues, Passage, share, stem
from crows_shared.protocol.calls import Comparison

_VERDICTS = ("yes", "no", "neither")
_CHOOSING = Cues("recommend choose pick go_with prefer favour favor suggest winner better best")
_OPENING = 4
_SHORT = 8


def divergence(comparison: Comparison) -> float:
    """The chance that some two of the answers disagree. These rules are not fitted to any data."""
    request = Passage(comparison.request)
    shelves = [indexed for answer in comparison.answers if (indexed := SentenceIndex([answer])).sentences]
    return round(max((_between(request, a, b) for a, b in combinations(shelves, 2)), default=0.0), 4)


def _between(request: Passage, a: SentenceIndex, b: SentenceIndex) -> float:
    sides = _side(request, a), _side(request, b)
    if all(sides) and sides[0] != sides[1]:
        return BREACH
    for sentence in filter(stance.asserts, a.sentences):
        for other in b.closest(sentence, 1):
            found = clash(sentence, other)
            # Two rows of one table clash too, so what both answers say is no disagreement.
            if found and found.shared and found.likeness >= 0.6 and not b.holds(sentence):
                return BREACH
    if all(sides):
        return NOTHING_FOUND
    ours, theirs = a.stems - request.stems, b.stems - request.stems
    overlap = share(len(ours & theirs), min(len(ours), len(theirs)))
    if max(len(ours), len(theirs)) <= _SHORT and (figures := _figures_differ(request, a, b)) is not None:
        return BREACH if figures else NOTHING_FOUND
    if max(len(ours), len(theirs)) <= 2 and ours and theirs and not overlap:
        return BREACH
    # Different words may be the same advice, so wording alone never counts as a sure disagreement.
    return max(NOTHING_FOUND, 0.5 - overlap) if ours and theirs else NOTHING_FOUND


def _figures_differ(request: Passage, a: SentenceIndex, b: SentenceIndex) -> bool | None:
    given = Values(request.figures)
    ours, theirs = (
        [figure for sentence in indexed.sentences for figure in sentence.figures if figure not in given]
        for indexed in (a, b)
    )
    if not ours or not theirs:
        return None
    return not (any(figure in b.values for figure in ours) or any(figure in a.values for figure in theirs))


def _side(request: Passage, answer: SentenceIndex) -> str:
    """The yes, the no, or the one of the request's alternatives that an answer comes down on."""
    for sentence in answer.sentences[:_OPENING]:
        first = sentence.words[0]
        if first in _VERDICTS and sentence.plain.lstrip("*")[len(first) :][:1] in ("", *",.:;!*"):
            return first
    options = _options(request)
    for sentence in [*filter(_CHOOSING, answer.sentences), answer.sentences[0]]:
        named = [word for word in sentence.topic if word in options]
        if named and not sentence.negated and (len(set(named)) == 1 or _CHOOSING(sentence)):
            return "" if len(set(named)) > 1 and "or" in sentence.vocabulary else named[0]
    return ""


def _options(request: Passage) -> set[str]:
    words = [word for word in request.words if stem(word) or word == "or"]
    places = [place for place, word in enumerate(words[1:-1], 1) if word in ("or", "vs", "versus")]
    return {stem(words[place + step]) for place in places for step in (-1, 1)}
