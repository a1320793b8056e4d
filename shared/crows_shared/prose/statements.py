"""Which words each citation stands for. It goes by Markdown and punctuation, so it needs no language."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from crows_shared.prose.citations import cited, without_citations, without_code

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Scripts that put no spaces between words."""

_IN_SINGLE_MARKS = r"(?<!\w.)(?=[^\W\d])(?:[^'\u2018\u2019]|(?<=\w)['\u2019](?=\w)){1,600}['\u2019](?!\w)"
QUOTATION = re.compile(
    r'"(?<![0-9A-Za-z]")(?=\S)[^"\u201c\u201d]{1,2000}["\u201d]'
    r'|\u201c[^\u201c\u201d]{1,2000}\u201d|\u201e[^\u201e\u201c\u201d"]{1,2000}[\u201c\u201d"]'
    r"|\u00ab[^\u00ab\u00bb]{1,2000}\u00bb|\u00bb[^\u00ab\u00bb]{1,2000}\u00ab"
    r"|\u300c[^\u300c\u300d]{1,2000}\u300d|\u300e[^\u300e\u300f]{1,2000}\u300f"
    rf"|'{_IN_SINGLE_MARKS}|\u2018{_IN_SINGLE_MARKS}"
)
CITATION_MARK = r"\[\d[\d,; \u2013-]{0,120}\]"
_CITATIONS = rf"(?:[\s,(]{{0,3}}{CITATION_MARK}\)?){{1,30}}"
_REMARK = r"(?: ?[*_]{0,2}[(\[][^\W\d]{1,20}[)\]][*_]{0,2})?"  # such as "(unverified)"
_END = re.compile(
    rf"[.!?\u061f\u0964\u3002\uff01\uff1f][\"'\u201d\u2019\u00bb\u300d)*_]{{0,4}}"
    rf"({_CITATIONS}\.?)?{_REMARK}\s*"
)
_ABBREVIATED = re.compile(r"(?<![^\s.(])(?:\w|\d\d|[A-Z][a-z]{1,2}|Corp|Prof|vs|al)\Z")
_OPENING = re.compile(
    r"\s*(?:(?P<quote>>)[> ]*|(?P<row>\|)|(?P<heading>#{1,6} +)(?:[\d.]+ )?"
    r"|(?P<item>[-*+\u2022]|\d{1,3}[.)])\s+)?"
)
_CLOSES = re.compile(rf"([.!?\u3002]\W{{0,3}})?{_CITATIONS}\W{{0,6}}\Z")
_LEADS_IN = re.compile(rf"(?:{CITATION_MARK}[)*]{{0,3}}[:\uff1a]|[:\uff1a]\**{_CITATIONS})[\s*]*\Z")
_CREDIT = re.compile(rf"\s*(?:[\u2014\u2013]|--|\W*(?:\w+\W*[:\uff1a]\W*)?{_CITATIONS}\W*\Z)")
_ATTRIBUTION = re.compile(r"(?:\n[> ]*|(?<=[.!?\]]) )(?:[\u2014\u2013]|--)[^\n]{0,160}\Z")


class Statement(NamedTuple):
    """A sentence, a table's row or a block quotation."""

    text: str  # as it was written
    words: str  # the same, with spaces for its code and citations
    own: frozenset[int]  # the receipts that it cites itself
    shared: frozenset[int]  # or else those cited for its whole paragraph, list or table
    quoted: bool  # a block quotation


class _Block(NamedTuple):
    kind: str
    start: int
    end: int


def statements(text: str) -> Iterator[Statement]:
    prose = without_code(text)
    bare = without_citations(prose)
    for block, around in _in_context(prose):
        spans = list(_sentences(prose, block))
        owns = [frozenset(cited(prose[start:end])) for start, end in spans]
        last = max((place for place, own in enumerate(owns[:-1]) if own), default=-1)
        closes = _CLOSES.search(prose[block.start : block.end].rstrip()[-140:])
        # Where other sentences cite for themselves, so does the last, unless its citation follows its stop.
        closing = owns[-1] if closes and (last < 0 or closes[1]) else around
        for place, ((start, end), own) in enumerate(zip(spans, owns, strict=True)):
            shared = frozenset() if own else (place > last and closing) or around
            if block.kind == "quote":
                credit = _ATTRIBUTION.search(prose, start, end)
                words = bare[start : credit.start() if credit else end]
                yield Statement(text[start:end], words, own or shared, frozenset(), quoted=True)
            elif prose[start:end].strip():
                yield Statement(text[start:end], bare[start:end], own, shared, quoted=False)


def _in_context(prose: str) -> Iterator[tuple[_Block, frozenset[int]]]:
    """Each block, with what is cited for it by a line that leads into it, or by a credit under it."""
    runs = [list(run) for _, run in groupby(_blocks(prose), lambda one: one.kind.replace("text", "") or one)]
    for place, run in enumerate(runs):
        around: set[int] = set()
        if place and run[0].kind in ("quote", "row", "item"):
            before = runs[place - 1][-1]
            line = prose[before.start : before.end].rstrip()[-200:]
            if found := _LEADS_IN.search(line) or (run[0].kind == "quote" and line.endswith(":")):
                around |= cited(line if found is True else line[-60:])
        if place + 1 < len(runs) and (after := runs[place + 1][0]).kind == "text":
            line = prose[after.start : after.end]
            if len(line) < 200 and _CREDIT.match(line):
                around |= cited(line)
        yield from ((block, frozenset(around)) for block in run)


def _blocks(prose: str) -> list[_Block]:
    blocks: list[_Block] = []
    start, wraps = 0, False
    for line in prose.split("\n"):
        opening = _OPENING.match(line)
        assert opening
        kind, end = opening.lastgroup or "text", start + len(line)
        if line.strip():
            adjoins = bool(blocks) and blocks[-1].end == start - 1
            if adjoins and wraps and kind == ("quote" if blocks[-1].kind == "quote" else "text"):
                blocks[-1] = blocks[-1]._replace(end=end)
            else:
                blocks.append(_Block(kind, start + (0 if kind in ("row", "text") else opening.end()), end))
            closings = ("]", "].") if kind == "quote" else ("]", "].", ":", "*")
            wraps = kind not in ("row", "heading") and not line.rstrip().endswith(closings)
        start = end + 1
    return blocks


def _sentences(prose: str, block: _Block) -> Iterator[tuple[int, int]]:
    start = block.start
    if block.kind not in ("row", "quote"):
        quotations = QUOTATION.finditer(prose, start, block.end)
        quotation = next(quotations, None)
        for end in _END.finditer(prose, start, block.end):
            while quotation and quotation.end() <= end.end():
                quotation = next(quotations, None)
            inside = quotation and quotation.start() < end.end()
            if not inside and end.end() < block.end and _ends_sentence(prose, end):
                yield start, end.end()
                start = end.end()
    yield start, block.end


def _ends_sentence(prose: str, end: re.Match[str]) -> bool:
    if not end[0][0].isascii():
        return True
    if not end[0][-1].isspace() or prose[end.end()].islower():
        return False
    if end[1] or end[0][0] != ".":
        return True
    return not _ABBREVIATED.search(prose, max(0, end.start() - 5), end.start())
