"""Cutting a document into passages. Each lies on one page, and is what one citation opens."""

import re
from collections.abc import Iterator
from typing import NamedTuple

USUAL = 1500
LONGEST = 1800
"""The end of a page stays with the passage before it, if both fit: a few lines alone say little."""
_SHORTEST = 1000
"""All in characters of one byte. A script with wider ones costs more for each, so a passage has fewer."""
_BREAKS = [
    re.compile(f"(?s:.*){mark}")
    for mark in (
        r"\n\r?\n(?=#{1,6} )",
        r"\n\r?\n",
        r"[.!?\u3002]\r?\n",
        r"\n",
        r"(?:[.!?\u061f\u0964] |[\u3002\uff01\uff1f])",
        r"\s",
        r"[,;\u3001\uff0c](?=\d{0,2}\D|\d{4})",
        r"[^\d.,](?=\w)",
    )
]
"""Where to cut, best first. The last two keep a figure whole in text with no spaces."""


class Span(NamedTuple):
    start: int
    end: int
    page: int  # from 1, whether or not its document has pages


def split(text: str) -> Iterator[Span]:
    """In order. They do not overlap, and leave out nothing but white space."""
    start, page = 0, 1
    while start < len(text):
        feed = text.find("\f", start)
        end = len(text) if feed < 0 else feed
        while start < end:
            width = _width(text[start : min(end, start + LONGEST)])
            cut = end if end - start <= LONGEST // width else _cut(text, start, width)
            if not text[start:cut].isspace():
                yield Span(start, cut, page)
            start = cut
        start, page = end + 1, page + 1


def _width(text: str) -> int:
    return round(len(text.encode(errors="replace")) / len(text))


def _cut(text: str, start: int, width: int) -> int:
    shortest, usual = start + _SHORTEST // width, start + USUAL // width
    breaks = (mark.match(text, shortest, usual) for mark in _BREAKS)
    return next((found.end() for found in breaks if found), usual)
