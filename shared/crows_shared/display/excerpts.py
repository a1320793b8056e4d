"""The part of a passage that a citing sentence rests on. It is for display: the Sentry does the verifying."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple
from unicodedata import normalize

from crows_shared.prose.statements import QUOTATION, UNSPACED, Statement, statements
from crows_shared.protocol.calls import Evidence
from crows_shared.protocol.views import ReceiptView

WIDTH = 240
"""Characters. A shorter passage is shown whole, and a much longer sentence is taken in pieces."""
ENOUGH = 400
"""Characters. An excerpt that has as many takes no further piece."""
MOST_STATEMENTS = 20
"""Looked for in one passage, so that a text made of citations cannot hold up a view."""
CUT = "[…]"

_ENDS = "。\uff01\uff1f"
_OMISSION = re.compile(r"…|\. ?\. ?\.|\[[^\[\]]*\]")
# A PDF breaks its lines inside sentences, so a line that starts in lower case goes on from the last.
_SENTENCE = rf"\S(?:[^\n.!?{_ENDS}]|[.!?](?!\s)|\n(?=[a-z]))*+[.!?{_ENDS}]?"
_PIECE = re.compile(rf"^.* \| .*|{_SENTENCE}", re.MULTILINE)
_TABLE = re.compile(r"^(.+)\n(?=.*\|)[ |:-]{3,}+$(?:\n.*\|.*)*", re.MULTILINE)
_ROW_END = re.compile(r"( \| [^|\n]*)\n")
_LEADER = re.compile(r"\.{6,}")  # from a row's name to its figures
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{UNSPACED}]|[^\W\d_{UNSPACED}]+")

Span = tuple[int, int]


class Excerpt(NamedTuple):
    receipt: ReceiptView
    parts: tuple[Span, ...]  # of the receipt's text, in order
    marks: tuple[Span, ...]  # the words that are quoted and the figures that are given, or else the parts

    @property
    def is_cut(self) -> bool:
        text = self.receipt.text
        return "".join(text[start:end] for start, end in self.parts).strip() != text.strip()

    def line(self, escape: Callable[[str], str] = str) -> str:
        """The parts on one line, with each cut marked and a slash after a table's row."""
        text, shown, at = self.receipt.text, [], 0
        for start, end in (*self.parts, (len(text), len(text))):
            rows = _ROW_END.sub(r"\1 / ", _LEADER.sub("... ", text[start:end]).strip())
            shown += [CUT * bool(text[at:start].strip()), escape(" ".join(rows.split()))]
            at = end
        return " ".join(filter(None, shown))


def place(receipt: ReceiptView) -> str:
    """Such as "report.pdf, page 12"."""
    name = " ".join((receipt.document or receipt.url or receipt.kind).split())
    return f"{name}, {receipt.unit} {receipt.page}" if receipt.page else name


def origin(evidence: Evidence, receipts: Sequence[ReceiptView]) -> str:
    """Such as "[3] report.pdf, page 12", if a receipt holds the words that a sentence is set against."""
    words = " ".join(evidence.conflicts_with.strip("… ").split())
    found = (each for each in receipts if words in " ".join(each.text.split()))
    return next((f"[{each.n}] {place(each)}" for each in found), "")


def excerpts(text: str, receipts: Sequence[ReceiptView]) -> list[Excerpt]:
    """One for each of the receipts that `text` cites."""
    citing = _citing(text) if receipts else {}
    return [Excerpt(each, *_find(each.text, citing.get(each.n, ()))) for each in receipts]


@lru_cache(maxsize=512)  # a live view, and the results file, are drawn again at each change
def _citing(text: str) -> dict[int, tuple[Statement, ...]]:
    """By receipt. Those that cite it themselves come before those whose paragraph does."""
    found: dict[int, list[Statement]] = defaultdict(list)
    for statement in sorted(statements(text), key=lambda each: not each.own):
        for n in statement.own or statement.shared:
            found[n].append(statement)
    return {n: tuple(each[:MOST_STATEMENTS]) for n, each in found.items()}


class _Words:
    """A text's words, apart from their case, typography and thousands separators."""

    def __init__(self, text: str) -> None:
        found = list(_WORD.finditer(text))
        self.spans = [word.span() for word in found]
        self.words = [normalize("NFKC", word[0]).casefold().replace(",", "") for word in found]

    def find(self, words: list[str]) -> Span | None:
        size = len(words)
        starts = (at for at, word in enumerate(self.words) if word == words[0])
        at = next((at for at in starts if self.words[at : at + size] == words), None) if words else None
        return None if at is None else (self.spans[at][0], self.spans[at + size - 1][1])


class _Passage:
    """Its sentences and rows, and the words that each of those pieces holds."""

    def __init__(self, text: str) -> None:
        self.pieces = list(_pieces(text)) or [(0, len(text))]
        self._words = _Words(text)
        self._held: list[dict[str, Span]] = [{} for _ in self.pieces]
        starts = [start for start, _ in self.pieces]
        for word, span in zip(self._words.words, self._words.spans, strict=True):
            self._held[bisect_right(starts, span[0]) - 1].setdefault(word, span)
        self._spread = Counter(word for each in self._held for word in each)

    def grounds(self, statement: Statement) -> tuple[list[Span], list[Span]]:
        """The pieces that it rests on, and what to mark in them. Nothing, if none is much like it."""
        held, wanted = self._held, set(_Words(statement.words).words)
        quoted = list(filter(None, map(self._words.find, _quotations(statement))))
        chosen = [at for at, piece in enumerate(self.pieces) if any(_overlap(piece, each) for each in quoted)]
        if not chosen and 3 * len(wanted & held[best := self.most_like(wanted)].keys()) > len(wanted):
            chosen = [best]
        given = {word for word in wanted if word[0].isdigit() and word in self._spread}
        while missing := given.difference(*(held[at] for at in chosen)):
            chosen.append(self.most_like(wanted, missing))
        marks = [*quoted, *(held[at][word] for at in chosen for word in given & held[at].keys())]
        parts = [self.pieces[at] for at in chosen]
        return parts, marks or parts

    def most_like(self, words: set[str], with_any_of: set[str] | None = None) -> int:
        """A word counts for less the more pieces have it."""

        def likeness(at: int) -> float:
            shared = sorted(words & self._held[at].keys())
            return sum(1 / self._spread[word] for word in shared)

        fit = (at for at, each in enumerate(self._held) if not with_any_of or with_any_of & each.keys())
        return max(fit, key=likeness)


@lru_cache(maxsize=4096)
def _find(text: str, citing: tuple[Statement, ...]) -> tuple[tuple[Span, ...], tuple[Span, ...]]:
    passage = _Passage(text)
    found = [passage.grounds(statement) for statement in citing]
    parts = list(dict.fromkeys(part for parts, _ in found for part in parts))
    sizes = accumulate((end - start for start, end in parts), initial=0)
    parts = [part for part, before in zip(parts, sizes, strict=False) if before < ENOUGH]
    if not parts:
        parts = [passage.pieces[passage.most_like({w for each in citing for w in _Words(each.words).words})]]
    shown = [(0, len(text))] if len(text) <= WIDTH else [*parts, *_table_heads(text, parts)]
    return _merged(text, shown), _merged(text, (mark for _, marks in found for mark in marks))


def _pieces(passage: str) -> Iterator[Span]:
    """Its sentences and table rows, none much longer than `WIDTH`."""
    for found in _PIECE.finditer(passage):
        start, end = found.span()
        while end - start > WIDTH * 1.25:
            space = passage.rfind(" ", start + WIDTH // 2, start + WIDTH)
            yield start, (start := space if space > 0 else start + WIDTH)
        yield start, end


def _quotations(statement: Statement) -> Iterator[list[str]]:
    for quotation in [statement.words] if statement.quoted else QUOTATION.findall(statement.words):
        yield from (_Words(part).words for part in _OMISSION.split(quotation))


def _table_heads(passage: str, parts: Sequence[Span]) -> list[Span]:
    """A row of a Markdown table says little without it. A sheet's rows name their columns themselves."""
    tables = (table for table in _TABLE.finditer(passage) if len(table[1]) <= WIDTH)
    return [table.span(1) for table in tables if any(_overlap(table.span(), part) for part in parts)]


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _merged(passage: str, spans: Iterable[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and not passage[merged[-1][1] : start].strip():
            start, before = merged.pop()
            end = max(before, end)
        merged.append((start, end))
    return tuple(merged)
