"""Which documents a query is about, by their names and openings."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import exp
from pathlib import PurePosixPath

from crows_tools.search.query import Query, Run
from crows_tools.search.tables import Table, rarity
from crows_tools.search.terms import Terms

_OPENING = 1200
_IN_OPENING = 0.6
_YEAR, _YEAR_IN_NAME, _YEAR_IN_OPENING = re.compile(r"(19|20)\d\d"), 1.8, 0.4
_FEW_USES, _NEGLIGIBLE = 5, 0.05
_STEEPNESS, _LEAST_FAVOUR = 0.5, 0.25


class Catalogue:
    def __init__(self, documents: Sequence[tuple[str, str]], terms: Terms) -> None:
        self._size = len(documents)
        self._names = Table(terms.of(name) for name, _ in documents)
        self._openings = Table(terms.of(text[:_OPENING]) for _, text in documents)
        called = defaultdict(list)
        for document, (name, _) in enumerate(documents):
            for spelling in _spellings(name):
                called[spelling].append(document)
        self._called = sorted(called.items(), key=lambda entry: -len(entry[0]))

    def named(self, query: Query) -> list[int]:
        """Those whose file name is written out. The longest reading counts: a/notes.md is not b/notes.md."""
        text, named = _folded(query.text), set[int]()
        for spelling, documents in self._called:
            if spelling in text:
                text, found = re.subn(rf"(?<![a-z0-9_-]){re.escape(spelling)}(?![a-z0-9_])", " ", text)
                named.update(documents if found else ())
        return sorted(named)

    def in_names(self, query: Query) -> dict[Run, list[int]]:
        """The documents that have each run of the query's terms as one word of their names."""
        found = {run: self._names.having(_as_name(run, query)) for run in query.runs()}
        return {run: documents for run, documents in found.items() if documents}

    def favour(self, in_names: Mapping[Run, list[int]], uses: Mapping[Run, Counter[int]]) -> list[float]:
        """What to multiply each document's scores by. `uses` counts each one's passages that have a phrase.

        A word picks documents as far as it is their own: a company's name does, and "budget" seldom.
        A number always does, since each year's report mentions the years around it.
        """
        evidence = [0.0] * self._size

        def add(documents: list[int], weight: float) -> None:
            for document in documents if weight > _NEGLIGIBLE else ():
                evidence[document] += weight

        for run, documents in in_names.items():
            used = uses.get(run[:2], Counter())
            own = (1 + sum(used[document] for document in documents)) / (1 + used.total())
            weight = rarity(len(documents), self._size) * (1 if run[-1].isdigit() else own**2) / len(run)
            add(documents, _YEAR_IN_NAME if _is_year(run) else weight)
        for run, used in uses.items():
            # A word that no document goes on to use is not what any of them is about.
            if used.total() == len(used) and not _is_year(run):
                continue
            documents = self._openings.having(f'"{" ".join(run)}"')
            again = sum(map(used.__getitem__, documents)) - len(documents)
            own = max(0, again) / (_FEW_USES + used.total())
            weight = _IN_OPENING * rarity(len(documents), self._size) * own**2
            add(documents, _YEAR_IN_OPENING if _is_year(run) else weight)
        best = max(evidence, default=0)
        factors = {found: max(_LEAST_FAVOUR, exp(_STEEPNESS * (found - best))) for found in set(evidence)}
        return list(map(factors.__getitem__, evidence))


def _as_name(run: Run, query: Query) -> str:
    """A capitalised word may be the start of a longer name, and two digits may be a year."""
    word = "".join(run)
    if len(word) > 2 and word.isalpha() and run[0] in query.capitalised:
        return f'"{word}"*'
    return f'"{word}" OR "20{word}"' if len(word) == 2 and word.isdigit() else f'"{word}"'


def _is_year(run: Run) -> bool:
    return bool(_YEAR.fullmatch(" ".join(run)))


def _spellings(name: str) -> set[str]:
    """A name that is one plain word, such as a script called test, is more likely meant as the word."""
    path = PurePosixPath(_folded(name))
    tails = {"/".join(path.parts[at:]) for at in range(len(path.parts))}
    return {tail for tail in tails if not tail.isalnum()} | {f"[[{path.stem}]]"}


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
