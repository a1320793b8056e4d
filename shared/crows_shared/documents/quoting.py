"""A document's passages as receipts. They point into its stored text, so none is stored twice."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate

from crows_shared.documents.passages import split
from crows_shared.protocol.bounds import text_bound
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Receipt
from crows_shared.protocol.text import Composed, Text, clipped, excerpt, heading, join

Reader = Callable[[Text], str]


class Passages:
    """Of one document, in order."""

    def __init__(self, source: Source[Text], read: Reader) -> None:
        whole = source.text
        is_pieced = isinstance(whole, Composed) and whole == Composed(whole.parts)
        self._source = source
        self._pieces = whole.parts if isinstance(whole, Composed) and is_pieced else (whole,)
        words = [read(piece) for piece in self._pieces]
        self._starts = [0, *accumulate(map(len, words))]
        self.text = "".join(words)
        self.spans = list(split(self.text))
        self._has_pages = bool(source.pages) or "\f" in self.text

    def words(self, place: int) -> str:
        return self.text[self.spans[place].start : self.spans[place].end]

    def receipt(self, place: int) -> Receipt:
        (start, end, page), starts, source = self.spans[place], self._starts, self._source
        pieces = range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1))
        text = join(*(excerpt(self._pieces[i], max(0, start - starts[i]), end - starts[i]) for i in pieces))
        return Receipt("passage", text, 0, source.title, page * self._has_pages, source.unit, len(self.spans))

    def receipts(self) -> list[Receipt]:
        return [self.receipt(place) for place in range(len(self.spans))]


def weight(sources: Iterable[Source[Text]], read: Reader) -> int:
    """The most tokens that their text can be."""
    return sum(source.weight or text_bound(read(source.text)) for source in sources)


def labelled(receipt: Receipt) -> Text:
    """As crows and judges read it: its number and where it is from, then its text."""
    origin = join(receipt.document, receipt.url, between=" ") if receipt.url else receipt.document
    return join(heading(receipt.n, origin, receipt.unit, receipt.page), receipt.text)


def with_arguments(action: Receipt, most: int = 600) -> Text:
    """An action's receipt shows what was sent. A read's must not, or a crow could cite its own words."""
    return join(labelled(action), "\nIts arguments: ", clipped(action.arguments, most))
