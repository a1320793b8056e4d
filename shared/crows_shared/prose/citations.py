"""How a text cites its receipts."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_CITATION = re.compile(r"\[(?P<numbers>\d{1,4}(?:\s?[,;\u2013-]\s?\d{1,4}){0,30})\](?!\()")
_CODE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]+`", re.MULTILINE | re.DOTALL)
_RANGE = re.compile(r"(\d+)(?:\s?[\u2013-]\s?(\d+))?")
_LONGEST_RANGE = 30


class Citation(NamedTuple):
    """One pair of brackets, such as [3], [1, 4] or [2-5]."""

    start: int
    end: int
    numbers: tuple[int, ...]


def citations(text: str) -> Iterator[Citation]:
    """Brackets in code are none, and neither are [0], a link's text or a year."""
    for found in _CITATION.finditer(without_code(text)):
        if numbers := _numbers(found["numbers"]):
            yield Citation(found.start(), found.end(), numbers)


@lru_cache(maxsize=1024)
def _numbers(listed: str) -> tuple[int, ...]:
    spans = [(int(first), int(last or first)) for first, last in _RANGE.findall(listed)]
    sound = all(0 < first <= last < min(1000, first + _LONGEST_RANGE) for first, last in spans)
    return tuple(n for first, last in spans for n in range(first, last + 1)) if sound else ()


def without_code(text: str) -> str:
    """Code becomes spaces, so that everything else keeps its place."""
    return _CODE.sub(lambda code: " " * len(code[0]), text) if "`" in text or "~~~" in text else text


def without_citations(text: str) -> str:
    """Citations become spaces, so that everything else keeps its place."""
    pieces, start = [], 0
    for citation in citations(text):
        pieces += [text[start : citation.start], " " * (citation.end - citation.start)]
        start = citation.end
    return "".join(pieces) + text[start:]


def cited(text: str) -> set[int]:
    return {n for citation in citations(text) for n in citation.numbers}
