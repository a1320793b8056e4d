"""A job's documents, read and indexed: what `search` and `read` work on."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache
from itertools import chain, zip_longest
from typing import NamedTuple, Self

from crows_shared.documents.quoting import Passages, Reader
from crows_shared.errors import Refusal
from crows_shared.protocol.bounds import text_bound
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Receipt
from crows_shared.protocol.names import quoted
from crows_shared.protocol.text import Text
from crows_tools.search.index import Index

FRAME = 40
"""Tokens around a passage in a brief, apart from its document's name."""
CANDIDATES = 40


class Found(NamedTuple):
    receipt: Receipt
    tokens: int


class Library:
    def __init__(self, sources: Sequence[Source[Text]], read: Reader) -> None:
        self._titles = [source.title for source in sources]
        self._names = [read(source.title) for source in sources]
        self._documents = [Passages(source, read) for source in sources]
        texts = [(name, each.text) for name, each in zip(self._names, self._documents, strict=True)]
        self._index = cache(lambda: Index(texts))

    def beside(self, other: Self) -> Self:
        """With more documents that can be read but are not searched, so that its index still serves."""
        both = copy(self)
        both._titles = self._titles + other._titles
        both._names = self._names + other._names
        both._documents = self._documents + other._documents
        return both

    def search(self, query: str) -> Iterator[Found]:
        for hit in self._index().search(query, CANDIDATES):
            yield self._found(hit.document, self._documents[hit.document].spans.index(hit.span))

    def for_request(self, request: str, room: int, overview: bool) -> Iterator[Found]:
        """What a crow starts with, most useful first. The documents that it names come whole if they fit."""
        hits, named = list(self.search(request)), self._index().named(request)
        size = sum(len(self._documents[i].text) for i in named)
        whole = [found for i in named for found in self._from(i, 0)] if size < 2 * room else []
        if whole and sum(found.tokens for found in whole) <= room:
            return chain(whole, () if overview else hits)
        if overview or not hits:
            spread = self._spread(named or range(len(self._documents)))
            return filter(None, chain.from_iterable(zip_longest(spread, hits[:3])))
        return iter(hits)

    def after(self, receipt: Receipt) -> Iterator[Found]:
        for i, document in enumerate(self._documents):
            spans = document.spans if self._titles[i] == receipt.document else ()
            for place, span in enumerate(spans):
                if receipt.page in (0, span.page) and document.receipt(place).text == receipt.text:
                    return self._from(i, place + 1)
        raise Refusal(f"[{receipt.n}] is no passage of these documents.")

    def page(self, name: str, page: int) -> Iterator[Found]:
        """From the top of a page onwards."""
        wanted = name.casefold()
        exact = [i for i, each in enumerate(self._names) if each.casefold() == wanted]
        matches = exact or [i for i, each in enumerate(self._names) if wanted in each.casefold()]
        if len(matches) != 1:
            raise Refusal(
                f"{len(matches) or 'No'} documents are named like {quoted(name)}. Give a full name."
            )
        spans = self._documents[matches[0]].spans
        if not spans or page > spans[-1].page:
            raise Refusal(f"{self._names[matches[0]]} has no text from page {page} on.")
        return self._from(matches[0], next(place for place, span in enumerate(spans) if span.page >= page))

    def _from(self, document: int, start: int) -> Iterator[Found]:
        return (self._found(document, place) for place in range(start, len(self._documents[document].spans)))

    def _spread(self, documents: Sequence[int]) -> Iterator[Found]:
        """The start, then the middle, the quarters and so on, so that any number of them is spread evenly."""
        places = [(i, place) for i in documents for place in range(len(self._documents[i].spans))]
        bits = len(places).bit_length()
        order = (int(f"{count:0{bits}b}"[::-1], 2) * len(places) >> bits for count in range(1 << bits))
        return (self._found(*places[at]) for at in order if places)

    def _found(self, document: int, place: int) -> Found:
        passages = self._documents[document]
        return Found(
            passages.receipt(place), FRAME + text_bound(self._names[document], passages.words(place))
        )
