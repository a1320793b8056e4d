"""What a query asks for, as weighted phrases in FTS5's syntax. They hold only terms, so any query is safe."""

import re
from collections import Counter
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from crows_tools.search.terms import SLICED, terms

LONGEST = 2000
_MOST_PAIRS, _LONGEST_QUOTATION = 80, 20
_SLICE = re.compile(f"[{SLICED}]")
_PAIR, _QUOTATION = 0.8, 3.0
_QUOTED = re.compile('["\u201c\u201e\u00ab\u300c]([^"\u201c\u201d\u00bb\u300d]+)["\u201c\u201d\u00bb\u300d]')
# Documents seldom ask or address anybody, so by rarity alone "what" and "please" would count the most.
_ASKING = frozenset(
    re.findall(
        r"\w+",
        """a about after all also am an and answer any are as at based be been being between both but by
        can could did do does each explain for from give had has have here how i if in into is it its like
        many me more much my no not of on only or our please question so such tell than that the their them
        then there these they this those to us use using was we were what when where which who whom whose
        why will with within would you your""",
    )
)


Run = tuple[str, ...]


class Phrase(NamedTuple):
    terms: Run
    weight: float

    @property
    def match(self) -> str:
        """A word of two letters is found as the start of a slice of three."""
        is_short = len(self.terms[-1]) == 2 and _SLICE.match(self.terms[-1])
        return f'"{" ".join(self.terms)}"{"*" if is_short else ""}'


class Query:
    def __init__(self, text: str) -> None:
        self.text = text[:LONGEST]
        found = [(term, word) for word in self.text.split() for term in terms(word)]
        telling = [term if term not in _ASKING or _is_acronym(word) else "" for term, word in found]
        self._terms = telling if any(telling) else [term for term, _ in found]
        self.capitalised = {term for term, word in found if not word.islower()}

    def phrases(self) -> list[Phrase]:
        """Each term, each pair of neighbours, and whatever is in quotation marks. A repeat counts more."""
        counts = Counter((term,) for term in self._terms if term)
        pairs = Counter(pair for pair in pairwise(self._terms) if all(pair) and not _SLICE.match(pair[0]))
        quoted = {
            tuple(t for word in words.split() for t in terms(word)) for words in _QUOTED.findall(self.text)
        }
        return [
            *(Phrase(term, sqrt(count)) for term, count in counts.items()),
            *(Phrase(pair, _PAIR * sqrt(count)) for pair, count in pairs.most_common(_MOST_PAIRS)),
            *(Phrase(words[:_LONGEST_QUOTATION], _QUOTATION) for words in sorted(quoted) if len(words) > 1),
        ]

    def runs(self) -> list[Run]:
        """Each term and its next one or two, since a file's name often runs words together."""
        runs = (self._terms[at : at + size] for at in range(len(self._terms)) for size in (1, 2, 3))
        return sorted({tuple(run) for run in runs if all(run)})


def _is_acronym(word: str) -> bool:
    return word.isupper() and sum(map(str.isalpha, word)) > 1
