"""The part of a passage that a citing sentence rests on. It is for display: the Sentry does the verifying."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from crows_shared.citations import citations
from crows_shared.protocol.views import ReceiptView

WIDTH = 240
"""Characters. A shorter passage is shown whole, and a longer part only as far as it is quoted."""
MOST_PARTS = 3
CUT = "[…]"

_QUOTED = r'"[^"\n]{1,1500}"|“[^“”\n]{1,1500}”|„[^„“”\n]{1,1500}[“”]|«[^«»\n]{1,1500}»|「[^「」\n]{1,1500}」'
_ENDS = "。\uff01\uff1f"
_CITING_SENTENCE = re.compile(
    rf"(?:{_QUOTED}|[^\n.!?{_ENDS}]|[.!?](?=[^\s\[]))++[.!?{_ENDS}]*+"
    r"(?:\s{0,3}\[\d[\d,; \u2013-]{0,200}\])*"  # citations that follow its full stop
)
_QUOTATION = re.compile(rf"{_QUOTED}|^>.+")
_OMISSION = re.compile(r"…|\. ?\. ?\.|\[[^\[\]]*\]")
# A PDF breaks its lines inside sentences, so a line that starts in lower case goes on from the last.
_SENTENCE = rf"\S(?:[^\n.!?{_ENDS}]|[.!?](?!\s)|\n(?=[a-z]))*+[.!?{_ENDS}]?"
_PIECE = re.compile(rf"^.* \| .*|{_SENTENCE}", re.MULTILINE)
_TABLE = re.compile(r"^(.+)\n(?=.*\|)[ |:-]{3,}+$(?:\n.*\|.*)*", re.MULTILINE)
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+")

Span = tuple[int, int]


class Excerpt(NamedTuple):
    receipt: ReceiptView
    parts: tuple[Span, ...]  # of the receipt's text, in order
    marks: tuple[Span, ...]  # the words that are quoted and the figures that are given, or else the parts

    @property
    def is_cut(self) -> bool:
        return self.parts != ((0, len(self.receipt.text)),)

    def line(self, escape: Callable[[str], str] = str) -> str:
        """The parts on one line, with each cut marked."""
        text, shown, at = self.receipt.text, [], 0
        for start, end in (*self.parts, (len(text), len(text))):
            shown += [CUT * bool(text[at:start].strip()), escape(" ".join(text[start:end].split()))]
            at = end
        return " ".join(filter(None, shown))


def place(receipt: ReceiptView) -> str:
    """Such as "report.pdf, page 12"."""
    name = " ".join((receipt.document or receipt.url or receipt.kind).split())
    return f"{name}, {receipt.unit} {receipt.page}" if receipt.page else name


def excerpts(text: str, receipts: Sequence[ReceiptView]) -> list[Excerpt]:
    """One for each of the receipts that `text` cites."""
    citing = _citing_sentences(text) if receipts else {}
    return [Excerpt(each, *_find(each.text, tuple(citing.get(each.n, ())))) for each in receipts]


def _citing_sentences(text: str) -> dict[int, list[str]]:
    found: dict[int, list[str]] = defaultdict(list)
    for sentence in _CITING_SENTENCE.findall(text):
        cites, pieces, at = list(citations(sentence)), [], 0
        for cite in cites:
            pieces.append(sentence[at : cite.start])
            at = cite.end
        bare = " ".join([*pieces, sentence[at:]])
        for n in {n for cite in cites for n in cite.numbers}:
            found[n].append(bare)
    return found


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


@lru_cache(maxsize=4096)  # a live view, and the results file, are drawn again at each change
def _find(passage: str, sentences: tuple[str, ...]) -> tuple[tuple[Span, ...], tuple[Span, ...]]:
    words, pieces = _Words(passage), list(_pieces(passage))
    if not pieces:
        return ((0, len(passage)),), ()
    starts = [start for start, _ in pieces]
    held: list[dict[str, Span]] = [{} for _ in pieces]
    for word, span in zip(words.words, words.spans, strict=True):
        held[bisect_right(starts, span[0]) - 1].setdefault(word, span)
    spread = Counter(word for each in held for word in each)
    parts: list[Span] = []
    marks: list[Span] = []
    for sentence in sentences:
        quoted = list(filter(None, map(words.find, _quotations(sentence))))
        chosen = [at for at, piece in enumerate(pieces) if any(_overlap(piece, each) for each in quoted)]
        wanted = set(_Words(sentence).words)
        left = wanted.difference(*(held[at] for at in chosen))
        # The piece that is most like the sentence, then one for each figure that is still missing.
        while left := {word for word in left if word in spread and (not chosen or word[0].isdigit())}:
            likeness = [_likeness(wanted & each.keys(), spread) * bool(left & each.keys()) for each in held]
            chosen.append(best := likeness.index(max(likeness)))
            left -= held[best].keys()
        figures = [held[at][word] for at in chosen for word in wanted & held[at].keys() if word[0].isdigit()]
        parts += (pieces[at] for at in chosen)
        marks += [*quoted, *figures] or (pieces[at] for at in chosen)
    parts = list(dict.fromkeys(parts))[:MOST_PARTS] or pieces[:1]
    shown = [(0, len(passage))] if len(passage) <= WIDTH else [*parts, *_table_heads(passage, parts)]
    return _merged(passage, shown), _merged(passage, marks)


def _pieces(passage: str) -> Iterator[Span]:
    """Its sentences and table rows, none much longer than `WIDTH`."""
    for found in _PIECE.finditer(passage):
        start, end = found.span()
        while end - start > WIDTH * 1.25:
            space = passage.rfind(" ", start + WIDTH // 2, start + WIDTH)
            yield start, (start := space if space > 0 else start + WIDTH)
        yield start, end


def _quotations(sentence: str) -> Iterator[list[str]]:
    for quotation in _QUOTATION.findall(sentence):
        yield from (_Words(part).words for part in _OMISSION.split(quotation))


def _likeness(shared: Iterable[str], spread: Counter[str]) -> float:
    """A word counts for less the more of the passage's pieces have it, and a figure counts for more."""
    return sum((3 if word[0].isdigit() else 1) / spread[word] for word in shared)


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
