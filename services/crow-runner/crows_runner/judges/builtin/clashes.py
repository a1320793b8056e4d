"""Two sentences that say the same thing but for one figure, day, name, opposite or "not"."""

from typing import NamedTuple

from crows_runner.judges.builtin.figures import Values
from crows_runner.judges.builtin.text import Passage, share, stem, wordset

_DAYS = wordset("monday tuesday wednesday thursday friday saturday sunday")
_MONTHS = wordset("january february march april june july august september october november december")
_OPPOSITES = [
    frozenset(map(stem, pair.split("/")))
    for pair in wordset(
        "open/closed safe/unsafe safe/dangerous true/false right/wrong correct/incorrect legal/illegal "
        "possible/impossible available/unavailable rose/fell increased/decreased higher/lower faster/slower "
        "passed/failed approved/rejected accepted/rejected won/lost love/hate like/hate like/dislike "
        "hot/cold cheap/expensive best/worst better/worse good/bad profit/loss alive/dead married/single "
        "easy/hard required/optional allowed/forbidden early/late largest/smallest"
    )
]
_POLAR = frozenset().union(*_OPPOSITES)


class Clash(NamedTuple):
    kind: str  # "figure", "date", "name", "opposite" or "negation"
    ours: frozenset[str]  # the stems that differ
    shared: int  # how many other stems are the same
    likeness: float  # and what share of the longer sentence they are


def clash(ours: Passage, theirs: Passage) -> Clash | None:
    if not (found := _difference(ours, theirs)):
        return None
    kind, here, there = found
    a, b = _frame(ours) - here, _frame(theirs) - there
    return Clash(kind, here, len(a & b), share(len(a & b), max(len(a), len(b))))


def _frame(sentence: Passage) -> frozenset[str]:
    return frozenset(stem for stem in sentence.stems if stem.isalpha())


def _difference(ours: Passage, theirs: Passage) -> tuple[str, frozenset[str], frozenset[str]] | None:
    here, there = ours.stems - theirs.stems, theirs.stems - ours.stems
    if ours.negated != theirs.negated:
        # "Not Monday" agrees with "Friday", and "not open" with "closed".
        changed = any(not word.isalpha() for word in here) or _swapped(ours, theirs, here, there)
        return None if changed else ("negation", frozenset(), frozenset())
    if ours.figures and theirs.figures:
        mine, others = Values(ours.figures), Values(theirs.figures)
        units = {figure.unit for figure in theirs.figures if figure not in mine}
        if odd := [figure.text for figure in ours.figures if figure.unit in units and figure not in others]:
            return "figure", Passage(" ".join(odd)).stems, frozenset()
    return _swapped(ours, theirs, here, there)


def _swapped(
    ours: Passage, theirs: Passage, here: frozenset[str], there: frozenset[str]
) -> tuple[str, frozenset[str], frozenset[str]] | None:
    for calendar in (_DAYS, _MONTHS):
        a, b = ours.vocabulary & calendar, theirs.vocabulary & calendar
        if a - b and b - a:
            return "date", frozenset(map(stem, a - b)), frozenset(map(stem, b - a))
    if here & _POLAR and there & _POLAR:
        for pair in _OPPOSITES:
            if pair & here and pair & there:
                return "opposite", pair & here, pair & there
    a, b = here & ours.name_stems, there & theirs.name_stems
    return ("name", a, b) if a and b else None
