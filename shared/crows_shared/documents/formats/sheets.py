"""Spreadsheets, through calamine. A sheet is a page that starts with its name."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import chain
from typing import Any
from zipfile import ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetVisibleEnum,
)

from crows_shared.documents.formats import Pages, encrypted, office, one_line, rows, within_limit
from crows_shared.documents.formats.sheet_details import Cell, Details, NumberFormat, details_of
from crows_shared.errors import Refusal


def _open(data: bytes, name: str) -> CalamineWorkbook:
    try:
        return CalamineWorkbook.from_filelike(office.checked(data, name))
    except PasswordError:
        raise encrypted(name) from None


def cells(data: bytes, name: str) -> dict[str, list[list[str]]]:
    """The rows of each sheet that is not hidden. A cell keeps its line breaks."""
    book = _open(data, name)
    return {
        about.name: [
            [cell if isinstance(cell, str) else _shown(cell, None) for cell in row]
            for row in book.get_sheet_by_name(about.name).to_python()
        ]
        for about in book.sheets_metadata
        if about.visible == SheetVisibleEnum.Visible
    }


def read(data: bytes, name: str) -> Pages:
    book = _open(data, name)
    known = {} if data.startswith(office.OLD_OFFICE) else details_of(ZipFile(office.checked(data, name)))
    pages, filled = Pages([], "sheet"), False
    for about in book.sheets_metadata:
        details = known.get(about.name, Details())
        try:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=not details.lists_merged)
        except CalamineError as error:
            if "Cell limit" not in str(error):
                raise
            cause = f"its sheet {about.name!r} spans more than 100 million cells"
            raise Refusal(f"{name} is too large: {cause}. Delete any stray cell far out.", 413) from None
        merged = details.merged if details.lists_merged else sheet.merged_cell_ranges
        lines = rows.lines(_rows(sheet, details, merged))
        text = "\n".join(within_limit(chain(lines, details.notes), name))
        hidden = "" if about.visible == SheetVisibleEnum.Visible else " (hidden)"
        pages.texts.append(f"{about.name}{hidden}\n{text}")
        filled = filled or bool(text)
    if uncalculated := sum(details.uncalculated for details in known.values()):
        formulas = f"{uncalculated:,} formula{'s' * (uncalculated > 1)}"
        pages.warnings.append(f"{formulas} not read, having no saved result; open the file and save it again")
    if not known:
        pages.warnings.append("any comments and number formats not read; save it as .xlsx")
    return pages if filled else Pages([])


def _rows(sheet: CalamineSheet, details: Details, merged: list[tuple[Cell, Cell]]) -> Iterator[rows.Row]:
    table: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    formats = details.formats
    # A cell that is merged down over several rows belongs to each of them.
    for (top, left), (bottom, _) in merged:
        for row in table[top + 1 : bottom + 1]:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = table[top][left]
    for at, cells in enumerate(table):
        yield (
            at + 1,
            ["" if cell == "" else _shown(cell, formats.get((at, n))) for n, cell in enumerate(cells)],
        )


def _shown(cell: object, form: NumberFormat | None) -> str:
    match cell:
        case str():
            return one_line(cell)
        case bool():
            return str(cell).upper()
        case int() | float():
            return (form or NumberFormat()).show(cell)
        case datetime() | time():
            return str(cell).removesuffix(" 00:00:00")
        case timedelta():
            minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
            return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case CellError():
            return cell.value
    return str(cell)
