"""Writing a document's passages as one receipt, so that showing a long one whole adds little to the log."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec.structs import replace

from crows_shared.protocol.events import Receipt
from crows_shared.protocol.text import Composed, Cuts, Text, excerpt


def pack(receipts: Iterable[Receipt]) -> Iterator[Receipt]:
    """Passages of one stored text whose numbers follow each other become one."""

    def run_of(entry: tuple[int, Receipt]) -> object:
        place, receipt = entry
        return (cut := _cut(receipt)) and (cut[0], receipt.document, receipt.n - place)

    for is_run, entries in groupby(enumerate(receipts), run_of):
        run = [receipt for _, receipt in entries]
        if not is_run or len(run) == 1:
            yield from run
            continue
        cuts = list(filter(None, map(_cut, run)))
        pages = tuple(receipt.page for receipt in run) if run[0].page else ()
        edges = tuple(edge for _, span in cuts for edge in span)
        yield replace(run[0], text=cuts[0][0], cuts=Cuts(run[0].n, edges, pages))


def unpack(receipts: Iterable[Receipt]) -> Iterator[Receipt]:
    for receipt in receipts:
        if receipt.cuts is None:
            yield receipt
            continue
        for n, page, start, end in receipt.cuts.each():
            yield replace(receipt, text=excerpt(receipt.text, start, end), n=n, page=page, cuts=None)


def _cut(receipt: Receipt) -> tuple[Text, tuple[int, int]] | None:
    text = receipt.text
    return (text.parts[0], text.span) if isinstance(text, Composed) and text.span and receipt.n else None
