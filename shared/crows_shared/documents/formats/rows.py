"""A table as lines that each stand alone, with the row's number and its columns' headers."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, zip_longest
from statistics import median

Row = tuple[int, list[str]]
"""Its number, from 1, and its cells, each on one line."""

LOOKED_AT = 20
"""A header is looked for in this many rows at the top of a table."""
_FIGURE = re.compile(r"[^\w]{0,3}\d[\d\s.,:/'%)eE+-]*[^\w]{0,2}")
_PERIOD = re.compile(r"(?:19|20)\d\d(?:-\d\d-\d\d)?")


def lines(rows: Iterable[Row]) -> Iterator[str]:
    """A header is also a line of its own, so nothing is lost if it was a row like the others."""
    headers: list[str] = []
    # Empty rows may part one table from the next.
    for block in (block for filled, block in groupby(rows, lambda row: any(row[1])) if filled):
        first = list(islice(block, LOOKED_AT))
        top = _header_row(first, earlier=sum(map(bool, headers)))
        for at, (number, cells) in enumerate(chain(first, block)):
            if top is not None and at <= top:
                headers = []
            is_note = len(first) == 1 and cells[0] and not any(cells[1:])
            yield f"Row {number}: {_cells(cells, [] if is_note else headers)}"
            if at == top:
                headers = _with_groups(cells, first[at - 1][1] if at else [])


def _cells(cells: list[str], headers: list[str]) -> str:
    if not headers:
        return " | ".join(cells).strip(" |")
    pairs = zip_longest(headers, cells, fillvalue="")
    return " | ".join(f"{header}: {cell}" if header else cell for header, cell in pairs if cell)


def _header_row(block: list[Row], earlier: int) -> int | None:
    """The first row as wide as the table, if it holds labels. `earlier` counts the headers now in force."""
    widths = [sum(map(bool, cells)) for _, cells in block]
    usual = median([width for width in widths if width > 1] or [0])
    if not usual:
        return None
    at = next(
        at for at, width in enumerate(widths) if width > 1 and width + _corner(block, at) >= 0.75 * usual
    )
    if at + 1 < len(block) and widths[at + 1] > widths[at] and _are_repeated_labels(block[at + 1][1]):
        at += 1  # the row above only groups them
    below = block[at + 1][1] if at + 1 < len(block) else []
    pairs = [pair for pair in zip_longest(block[at][1], below, fillvalue="") if pair[0]]
    figures = [(cell, under) for cell, under in pairs if _FIGURE.fullmatch(cell)]
    # Years and dates are labels if they stand above something else.
    if figures and not (
        all(_PERIOD.fullmatch(cell) for cell, _ in figures)
        and any(under and not _PERIOD.fullmatch(under) for _, under in figures)
    ):
        return None
    if len(pairs) <= earlier and not any(_FIGURE.fullmatch(under) for _, under in pairs):
        return None  # nothing sets it apart from the rows of the table above
    return at


def _corner(block: list[Row], at: int) -> bool:
    """Whether the row lacks the table's first cell, as headers do above a column of names."""
    firsts = [next(column for column, cell in enumerate(cells) if cell) for _, cells in block[at:]]
    return firsts[0] > min(firsts)


def _are_repeated_labels(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(set(filled)) < len(filled) and not any(map(_FIGURE.fullmatch, filled))


def _with_groups(headers: list[str], above: list[str]) -> list[str]:
    """Headers that repeat are told apart by the row above them, as quarters are by their year."""
    if not _are_repeated_labels(headers) or sum(map(bool, above)) < 2:
        return headers
    joined, group = [], ""
    for header, over in zip_longest(headers, above, fillvalue=""):
        group = over or group
        joined.append(header if group == header else f"{group} {header}".strip())
    return joined
