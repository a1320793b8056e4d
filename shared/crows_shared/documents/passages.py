"""Cutting a document into passages. Each lies on one page, and is what one citation opens."""

from collections.abc import Iterator
from typing import NamedTuple

LONGEST = 1500


class Span(NamedTuple):
    start: int
    end: int
    page: int  # from 1, whether or not its document has pages


def split(text: str) -> Iterator[Span]:
    """In order. They do not overlap, and leave out nothing but white space."""
    start = 0
    for page, words in enumerate(text.split("\f"), 1):
        end = start + len(words)
        while start < end:
            cut = end if end - start <= LONGEST else _break_before(text, start)
            if not text[start:cut].isspace():
                yield Span(start, cut, page)
            start = cut
        start = end + 1


def _break_before(text: str, start: int) -> int:
    breaks = (text.rfind(mark, start + LONGEST // 2, start + LONGEST) for mark in ("\n\n", "\n", ". ", " "))
    return next((found + 1 for found in breaks if found >= 0), start + LONGEST)
