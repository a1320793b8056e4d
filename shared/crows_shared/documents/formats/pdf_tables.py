"""Parts the cells of a PDF's table if some are empty, so that each figure stays in its column.

Only bars and white space change. The words keep their order, so a quotation holds either way. That is why
no library does this: pdf-inspector and pdf_oxide move figures to other rows, and pdfplumber is slow.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, groupby, pairwise
from operator import itemgetter

from crows_shared.documents.formats import table_row
from crows_shared.documents.formats.pdf_layout import Cells, Extent, Row, Run, is_rest_of_word, joined, under

_FEWEST_COLUMNS = 3
_TOP_ROWS = 4
"""A table that goes on from the page before starts within these."""
_NEAR_MARGIN = 4  # points
_SPACED, _APART = 2, 6
"""From one row to the next, in heights of the letters: a header may come there, or the table has ended."""
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LEADS_TO_PAGE = re.compile(r"\. ?\. ?\.\s*+\d{1,4}$")  # in contents or an index
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)\W*+\d[\d\W]*")  # a year is a header


class Tables:
    """Of one document, page by page, since a table may go on without its header."""

    def __init__(self) -> None:
        self._last: list[Cells] = []

    def marked(self, text: str, rows: list[Row]) -> str:
        parts, done = [], 0
        before, self._last = self._last, []
        rows = [row for row in rows if not _LEADS_TO_PAGE.search(text, row.runs[0].start, row.runs[-1].end)]
        for table in _tables(text, rows):
            is_at_top = any(row is table[0] for row in rows[:_TOP_ROWS])
            columns = self._columns_to_mark(text, table, before if is_at_top else [])
            for row in table if columns else ():
                parts += [text[done : row.runs[0].start], _written(text, row, columns)]
                done = row.runs[-1].end
        # PDFium does not always end a line between two rows.
        return "\n".join(filter(None, map(str.strip, [*parts, text[done:]]))) if parts else text

    def _columns_to_mark(self, text: str, table: list[Row], before: list[Cells]) -> Cells:
        if _RIGHT_TO_LEFT.search(text, table[0].runs[0].start, table[-1].runs[-1].end):
            return []  # PDFium does not give its words in the order of their columns
        own = [table[0].headers(), *(row.cells for row in table[1:] if len(row.cells) > 1)]
        if _line_up(own, before) and len(columns := _columns(before + own)) <= len(_columns(before)):
            self._last = before
        elif len(columns := _columns(own)) >= _FEWEST_COLUMNS and _is_table(text, table, columns):
            self._last = own
        else:
            return []
        # The first column may be empty with no doubt, as it is in a header or beside an unnumbered heading.
        filled = ({0, *(at for cell in cells for at in under(cell, columns))} for cells in own)
        return columns if any(len(each) < len(columns) for each in filled) else []


def _tables(text: str, rows: list[Row]) -> Iterator[list[Row]]:
    """Each starts with a row of several cells. A line that runs across one is left out, and two end it."""
    table: list[Row] = []
    widest: Cells = []
    after_prose = False  # since its last row of several cells
    for before, row in pairwise(rows[:1] + rows):
        is_across = False
        if table:
            is_across = len(row.cells) <= 2 and _crosses(row.cells[-1:], widest)
            is_near = 0 < row.top - before.bottom < _APART * row.runs[0].height
            if (
                not is_near
                or (after_prose and is_across)
                or _is_new_header(text, row, table, widest, after_prose)
            ):
                yield table
                table, widest, is_across = [], [], False
        if not is_across and (table or len(row.cells) > 1):
            table.append(row)
            widest = max(widest, row.cells, key=len)
        after_prose = is_across or (after_prose and len(row.cells) == 1)
    if table:
        yield table


def _is_new_header(text: str, row: Row, table: list[Row], widest: Cells, after_prose: bool) -> bool:
    cells, last = row.cells, table[-1]
    if len(cells) == 1 or _figures(text, row):
        return False
    if after_prose or len(cells) > len(widest) + 1:
        return True
    if len(table) > 1 and _figures(text, last):
        known = joined(cell for each in table for cell in each.cells)
        if len(cells) >= len(widest) or sum(not under(cell, known) for cell in cells) > 1:
            return True
    is_spaced = row.top - last.bottom > _SPACED * row.runs[0].height
    is_set_apart = is_spaced or len(last.cells) == 1 or (len(table) == 1 and len(cells) >= len(widest))
    return is_set_apart and (_crosses(cells, widest) or _crosses(widest, cells))


def _figures(text: str, row: Row) -> list[Run]:
    """After its first cell, which may only number it."""
    return [run for run in row.runs[1:] if _FIGURE.fullmatch(text, run.start, run.end)]


def _crosses(cells: Cells, columns: Cells) -> bool:
    return any(len(under(cell, columns)) > 1 for cell in cells)


def _anchors(cell: Extent) -> set[tuple[str, int]]:
    """What the cells of a column have in common, whichever way they are set."""
    return {("left", round(cell[0])), ("right", round(cell[1])), ("centre", round(sum(cell) / 2))}


def _is_table(text: str, table: list[Row], columns: Cells) -> bool:
    """Its cells are figures or line up, and few cross columns. Justified prose lines up only at its ends."""
    header, *body = (row.cells[1:] for row in table if len(row.cells) > 1)
    below, margin = list(chain(*body)), columns[-1][1] - _NEAR_MARGIN

    def anchors(cell: Extent) -> set[tuple[str, int]]:
        return {("left", round(cell[0]))} if cell[1] > margin else _anchors(cell)

    counts = Counter(chain(*map(anchors, header + below)))
    figures = {(run.left, run.right) for row in table for run in _figures(text, row)}
    regular = sum(cell in figures or any(counts[anchor] > 1 for anchor in anchors(cell)) for cell in below)
    crossing = sum(_crosses([cell], columns) for cell in header + below)
    is_filled = len(below) >= max(1, len(columns) / 3 - 1)
    return is_filled and 3 * regular >= 2 * len(below) and 4 * crossing < len(header + below)


def _line_up(rows: list[Cells], others: list[Cells]) -> bool:
    anchors = set[tuple[str, int]]().union(*map(_anchors, chain(*others)))
    cells = list(chain(*rows))
    lined_up = sum(not anchors.isdisjoint(_anchors(cell)) for cell in cells)
    return lined_up > max(2, 0.75 * len(cells))


def _columns(rows: list[Cells]) -> Cells:
    """The fullest rows set them. A cell that lies across two of another row's says nothing of either."""
    columns: Cells = []
    for cells in sorted(rows, key=len, reverse=True):
        kept = (
            cell
            for cell in cells
            if (cells != rows[0] and len(under(cell, columns)) < 2)
            or not any(_crosses([cell], other) for other in rows)
        )
        columns = joined([*columns, *kept])
    return _with_headers(columns, rows[0], [cell for cells in rows if cells != rows[0] for cell in cells])


def _with_headers(columns: Cells, header: Cells, body: Cells) -> Cells:
    """A header may stand beside its cells, as when it is set left and they are set right.

    Cells with no header take a neighbour's that has no cells, if only one can be theirs.
    """
    headed = {at for cell in header for at in under(cell, columns)}
    filled = defaultdict(list)
    for cell in body:
        for at in under(cell, columns):
            filled[at].append(cell)
    free = headed - filled.keys()
    # The first column comes last, since the names of rows need no header.
    sides = {at: _header_sides(at, filled[at]) for at in sorted(filled.keys() - headed, reverse=True)}
    pairs = []
    while sure := [at for at in sides if len(sides[at] & free) == 1]:
        (own,) = sides.pop(sure[0]) & free
        free.remove(own)
        pairs.append((columns[min(own, sure[0])][0], columns[max(own, sure[0])][1]))
    return joined(columns + pairs)


def _header_sides(at: int, cells: Cells) -> set[int]:
    """No header lies beyond the edge to which its cells are set."""
    lefts, rights = (max(edges) - min(edges) < 1 for edges in zip(*cells, strict=True))
    return {at - 1, at + 1} if lefts == rights else {at + 1} if lefts else {at - 1}


def _placed(row: Row, columns: Cells) -> Iterator[tuple[int, int]]:
    """Where in the text something starts, and its column.

    Cells that nearly touch are one run. It is cut before a word that is set to a later column's edge.
    """
    for run in row.runs:
        column = min(under((run.left, run.right), columns).start, len(columns) - 1)
        yield run.start, column
        for start, (left, right) in run.words[1:]:
            for at in under((left, right), columns)[:1]:
                if at > column and min(abs(left - columns[at][0]), abs(right - columns[at][1])) < 0.25:
                    yield start, (column := at)


def _written(text: str, row: Row, columns: Cells) -> str:
    whole = (each for each in _placed(row, columns) if not is_rest_of_word(text, each[0]))
    starts = [next(same) for _, same in groupby(whole, itemgetter(1))]
    lines: list[list[str]] = [[]]
    for (start, column), (end, _) in pairwise([*starts, (row.runs[-1].end, 0)]):
        if column < len(lines[-1]):
            lines.append([])
        lines[-1] += [""] * (column - len(lines[-1])) + [text[start:end]]
    return "\n".join(map(table_row, lines))
