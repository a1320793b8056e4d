"""How a text cites its receipts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CODE_OR_CITATION = re.compile(
    r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]+`|\[(\d{1,4}(?:\s?[,;\u2013-]\s?\d{1,4}){0,30})\](?!\()",
    re.MULTILINE | re.DOTALL,
)
_RANGE = re.compile(r"(\d+)(?:\s?[\u2013-]\s?(\d+))?")
_LONGEST_RANGE = 30


class Citation(NamedTuple):
    """One pair of brackets, such as [3], [1, 4] or [2-5]."""

    start: int
    end: int
    numbers: tuple[int, ...]


def citations(text: str) -> Iterator[Citation]:
    """Brackets in code are none, and neither are [0], a link's text or a year."""
    for found in _CODE_OR_CITATION.finditer(text):
        spans = [(int(first), int(last or first)) for first, last in _RANGE.findall(found[2] or "")]
        if spans and all(0 < first <= last < min(1000, first + _LONGEST_RANGE) for first, last in spans):
            numbers = (n for first, last in spans for n in range(first, last + 1))
            yield Citation(found.start(), found.end(), tuple(numbers))


def without_code(text: str) -> str:
    """Code becomes spaces, so that everything else keeps its place."""
    return _CODE_OR_CITATION.sub(lambda found: found[0] if found[2] else " " * len(found[0]), text)


def without_citations(text: str) -> str:
    """Citations become spaces, so that everything else keeps its place."""
    pieces, start = [], 0
    for citation in citations(text):
        pieces += [text[start : citation.start], " " * (citation.end - citation.start)]
        start = citation.end
    return "".join(pieces) + text[start:]


def cited(text: str) -> set[int]:
    return {n for citation in citations(text) for n in citation.numbers}
