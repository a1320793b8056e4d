"""Where a PDF page's text stands: its words, gathered into runs and rows. Their order stays PDFium's."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import itemgetter

import pypdfium2 as pdfium
from pypdfium2 import raw

LINE_END_HYPHEN = "\ufffe"
_WORD = re.compile(
    # The middle of a phrase is measured as one word, which halves the work on prose.
    r"(?:[a-z,]++ ){3,}[a-z,]++(?= [a-z,]++ [a-z])"
    # A currency or a percent sign belongs to its figure, however far away. Dots that lead to one are no word.
    r"|(?:[$\u00a3\u20ac\u00a5\u20b9] (?=[\d(\u2013\u2014-]))?"
    r"\.?[^\s.\ufffe]++(?:\.{1,2}+[^\s.\ufffe]++)*+(?:\ufffe|\.(?!\.)|(?<=\d) [%)]++(?!\S))?"
)
_FEW_WORDS = 3
"""Only a run as short as a date or a header is ended by a narrow gap."""
_NARROW_GAP, _WIDE_GAP, _STRETCHED_GAP = 0.2, 0.4, 1.5  # the last in justified prose
_SAME_LINE, _BESIDE = 0.4, 0.7
_TALLEST_CELL = 16  # text that goes further back up starts the page's next column
"""These distances are in heights of the letters."""

Extent = tuple[float, float]
"""Left and right."""
_LEFT, _RIGHT = itemgetter(0), itemgetter(1)
Cells = list[Extent]
"""From left to right, of a row or of a whole table."""


@dataclass(slots=True)
class Run:
    """Words on one line with no wide gap between them."""

    words: list[tuple[int, Extent]]  # each with where it starts in the page's text
    start: int
    end: int
    left: float
    right: float
    middle: float  # grows down the page
    height: float


@dataclass
class Row:
    """Runs that stand side by side. It has several lines if a cell does."""

    runs: list[Run]
    top: float  # the middles of its highest and lowest lines
    bottom: float

    @cached_property
    def cells(self) -> Cells:
        return joined((run.left, run.right) for run in self.runs)

    def headers(self) -> Cells:
        """Its cells, without one that stands above two others."""
        lower = joined((run.left, run.right) for run in self.runs if run.middle > self.top + run.height / 2)
        extents = ((run.left, run.right) for run in self.runs)
        return joined(extent for extent in extents if len(under(extent, lower)) < 2)


def joined(extents: Iterable[Extent]) -> Cells:
    """Those that overlap become one."""
    cells: Cells = []
    for left, right in sorted(extents):
        if cells and left < cells[-1][1]:
            cells[-1] = (cells[-1][0], max(cells[-1][1], right))
        else:
            cells.append((left, max(left, right)))
    return cells


def under(cell: Extent, columns: Cells) -> range:
    """The columns that it overlaps."""
    return range(bisect_right(columns, cell[0], key=_RIGHT), bisect_left(columns, cell[1], key=_LEFT))


def rows_of(page: pdfium.PdfTextPage, text: str) -> list[Row]:
    found: list[Row] = []
    for run in _runs(page, text):
        row = Row([run], run.middle, run.middle)
        while found and (is_rest_of_word(text, row.runs[0].start) or _is_beside(row, found[-1])):
            before = found.pop()
            before.runs += row.runs
            before.top, before.bottom = min(before.top, row.top), max(before.bottom, row.bottom)
            row = before
        found.append(row)
    return found


def is_rest_of_word(text: str, start: int) -> bool:
    return text[start - 1 : start] == LINE_END_HYPHEN and text[start - 2 : start - 1].isalnum()


def _is_beside(row: Row, before: Row) -> bool:
    first = row.runs[0]
    near = _BESIDE * first.height
    if not before.bottom - _TALLEST_CELL * first.height < row.top < before.bottom + near:
        return False
    return row.bottom > before.top - near or (len(row.runs) == 1 and first.left > before.runs[-1].right)


def _runs(page: pdfium.PdfTextPage, text: str) -> Iterator[Run]:
    letters, run = _Letters(page, text), None
    for found in _WORD.finditer(text):
        start, end = found.span()
        left, right, middle, height = letters.box(start, end - 1)
        word = (start, (left, right))
        is_in_line = run and abs(middle - run.middle) < _SAME_LINE * run.height and left > run.left
        if run and is_in_line and letters.is_near(run, start, left):
            run.words.append(word)
            run.end, run.right = end, right
            continue
        if run:
            yield run
        run = Run([word], start, end, left, right, middle, height)
    if run:
        yield run


class _Letters:
    """A page's characters, by their places in its text, with the page turned so that they are upright."""

    def __init__(self, page: pdfium.PdfTextPage, text: str) -> None:
        self._page, self._text, self._places = page.raw, text, _places(page, text)
        self._first, self._last = raw.FS_RECTF(), raw.FS_RECTF()
        angle = raw.FPDFText_GetCharAngle(page, self._places[len(text) // 2]) if text else 0
        self._turns = round(angle / (math.pi / 2)) % 4
        self._types_spaces = any(
            self._is_typed(space.start()) for space in islice(re.finditer(" ", text), 50)
        )

    def box(self, start: int, stop: int) -> tuple[float, float, float, float]:
        """The left, right, middle and height of the characters from one to the other."""
        first, last = self._first, self._last
        raw.FPDFText_GetLooseCharBox(self._page, self._places[start], first)
        raw.FPDFText_GetLooseCharBox(self._page, self._places[stop], last)
        if self._turns == 0:
            left, right, top, bottom = first.left, last.right, -first.top, -first.bottom
        elif self._turns == 1:
            left, right, top, bottom = -first.top, -last.bottom, -first.right, -first.left
        elif self._turns == 2:
            left, right, top, bottom = -first.right, -last.left, first.bottom, first.top
        else:
            left, right, top, bottom = first.bottom, last.top, first.left, first.right
        return left, right, (top + bottom) / 2, bottom - top

    def is_near(self, run: Run, start: int, left: float) -> bool:
        """Whether the next word on a run's line belongs to it."""
        gap, height, goes_on = left - run.right, run.height, self._text[start].islower()
        may_be_a_cell = self._types_spaces and not goes_on and len(run.words) <= _FEW_WORDS
        if gap < height * (_NARROW_GAP if may_be_a_cell else _WIDE_GAP):
            return True
        if self._is_typed(run.end):  # that is no gap, however wide its font makes it
            beyond = left - self.box(run.end, run.end)[1]
            return beyond < height * (_STRETCHED_GAP if goes_on else _WIDE_GAP)
        # TeX types no spaces, but draws a line at once.
        return gap < height and self._drawing(run.end - 1) == self._drawing(start)

    def _is_typed(self, at: int) -> bool:
        return not raw.FPDFText_IsGenerated(self._page, self._places[at])

    def _drawing(self, at: int) -> bytes:
        return bytes(raw.FPDFText_GetTextObject(self._page, self._places[at]))


def _places(page: pdfium.PdfTextPage, text: str) -> Sequence[int]:
    """PDFium's number for each character. It leaves some out of the text, and counts others twice."""
    count = page.count_chars()
    if len(text) == count:
        return range(count)
    codes = ((place, raw.FPDFText_GetUnicode(page, place)) for place in range(count))

    def place_of(letter: str) -> int:
        own = 2 if letter == LINE_END_HYPHEN else int.from_bytes(letter.encode("utf-16-be")[:2])
        return next((place for place, code in codes if code == own), 0)

    return [place_of(letter) for letter in text]
