"""Finding the passages of some documents that best match a query.

A passage scores for each term and each pair of neighbouring terms by its rarity, and again for those in its
page's first words or its heading. A term in a document's name counts almost alike for all of its passages,
so that a company's name does not lead to the page that repeats it most. The sum is then scaled by how well
the document's name and opening match.
"""

import heapq
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, repeat
from typing import NamedTuple

from crows_shared.documents.passages import Span, split
from crows_tools.search.catalogue import Catalogue
from crows_tools.search.query import Phrase, Query, Run
from crows_tools.search.tables import Table, rarity
from crows_tools.search.terms import Terms

_HEADING = re.compile(r"^#{1,6} (.{1,200})\n\r?$", re.MULTILINE)
_DEFINED = re.compile(
    r"^[ \t\w]{0,30}?\b(?:def|class|func|function|fn|struct|interface) (\w+) ?[(:{<]", re.MULTILINE
)
_TOP_WORDS, _TOP_LENGTH = 20, 200
_IN_TITLE = 0.6
_IN_NAME = 0.8
"""The share of a term's weight that all passages get alike, where their document has it in its name."""
_WEIGHED_ROWS = 3000
"""BM25 is the slow step, so beyond these the commonest terms of a query count alike wherever they occur."""


class Hit(NamedTuple):
    document: int  # its place among those that the index was given
    span: Span


class Index:
    """Of (name, text) pairs. It is in memory alone, and any thread may search it."""

    def __init__(self, documents: Sequence[tuple[str, str]]) -> None:
        terms = Terms()
        cut = [(text, list(split(text))) for _, text in documents]
        self._hits = [Hit(document, span) for document, (_, spans) in enumerate(cut) for span in spans]
        self._document = [hit.document for hit in self._hits]
        self._first = [0, *accumulate(len(spans) for _, spans in cut)]
        self._passages = Table(terms.of(text[start:end]) for text, spans in cut for start, end, _ in spans)
        self._titles = Table(terms.of(title) for text, spans in cut for title in _titles(text, spans))
        self._catalogue = Catalogue(documents, terms)
        self._lock = threading.Lock()

    def search(self, query: str, n: int) -> list[Hit]:
        """The best `n`, best first. Documents that the query names come before the rest, and take turns."""
        asked = Query(query)
        with self._lock:
            scores = self._scores(asked)
        named = [_best(self._rows(document), scores, n) for document in self._catalogue.named(asked)]
        in_turn = sorted((turn, -scores[row], row) for rows in named for turn, row in enumerate(rows))
        best = [row for *_, row in in_turn] + _best(range(len(scores)), scores, n)
        return [self._hits[row] for row in dict.fromkeys(best)][:n]

    def named(self, query: str) -> list[int]:
        """The documents whose file names it writes out."""
        return self._catalogue.named(Query(query))

    def _scores(self, query: Query) -> list[float]:
        """Titles and names add only to passages that match, but a name alone finds its document's first."""
        found = {phrase: self._passages.having(phrase.match) for phrase in query.phrases()}
        in_names = self._catalogue.in_names(query)
        uses = {
            phrase.terms: Counter(map(self._document.__getitem__, rows)) for phrase, rows in found.items()
        }
        favour = self._catalogue.favour(in_names, uses)
        body, title, name = self._matches(found, in_names)
        scores = [
            own and (own + more + name[document]) * favour[document]
            for own, more, document in zip(body, title, self._document, strict=True)
        ]
        for document, score in enumerate(name):
            if score and (rows := self._rows(document)) and not any(scores[rows.start : rows.stop]):
                scores[rows[0]] = score * favour[document]
        return scores

    def _matches(
        self, found: Mapping[Phrase, list[int]], in_names: Mapping[Run, list[int]]
    ) -> tuple[list[float], list[float], list[float]]:
        """The scores of each passage's words and of its title, and of each document's name."""
        naming = defaultdict[str, set[int]](set)
        for run, documents in in_names.items():
            for term in run:
                naming[term].update(documents)
        body, title, name = [0.0] * len(self._hits), [0.0] * len(self._hits), [0.0] * (len(self._first) - 1)
        weighed = 0
        for phrase, rows in sorted(found.items(), key=lambda entry: len(entry[1])):
            named = set.intersection(*(naming[term] for term in phrase.terms))
            weight = phrase.weight * rarity(max(len(rows), len(named)), len(body))
            strengths: Iterable[float] = repeat(1.0)
            if len(phrase.terms) == 1 and (not weighed or weighed + len(rows) <= _WEIGHED_ROWS):
                weighed += len(rows)
                strengths = self._passages.strengths(phrase.match)
            self._add(body, zip(rows, strengths, strict=False), weight, named)
            titled = self._titles.having(phrase.match)
            in_title = _IN_TITLE * phrase.weight * rarity(max(len(titled), len(named)), len(body))
            self._add(title, zip(titled, repeat(1.0)), min(in_title, weight), named)
            for document in named if rows or len(phrase.terms) == 1 else ():
                name[document] += _IN_NAME * weight
        return body, title, name

    def _add(
        self, scores: list[float], matches: Iterable[tuple[int, float]], weight: float, named: set[int]
    ) -> None:
        document, less = self._document, weight * (1 - _IN_NAME)
        for row, strength in matches:
            scores[row] += strength * (less if document[row] in named else weight)

    def _rows(self, document: int) -> range:
        return range(self._first[document], self._first[document + 1])


def _best(rows: range, scores: list[float], n: int) -> list[int]:
    return heapq.nlargest(n, filter(scores.__getitem__, rows), key=scores.__getitem__)


def _titles(text: str, spans: list[Span]) -> Iterator[str]:
    """For each passage: the top of its page or the last Markdown heading, and the names that it defines."""
    page, title, paged = 0, "", "\f" in text
    for span in spans:
        passage = text[span.start : span.end]
        if paged and span.page != page:
            page, title = span.page, " ".join(passage.split()[:_TOP_WORDS])[:_TOP_LENGTH]
        headings = _HEADING.findall(passage) if "# " in passage else []
        defined = [] if paged else [name.replace("_", "").lower() for name in _DEFINED.findall(passage)]
        yield " ".join((title, *headings, *defined))
        title = headings[-1] if headings else title
