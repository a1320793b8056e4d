"""What calamine does not tell of a workbook: number formats, comments, and formulas with no result."""

import posixpath
import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from itertools import product
from typing import NamedTuple
from zipfile import ZipFile

from lxml import etree

from crows_shared.documents.formats import office, one_line

Cell = tuple[int, int]
"""Its row and its column, from 0."""

_BOOK = "xl/workbook.xml"
_OPEN_DOCUMENT = "content.xml"
_BUILT_IN = {"9": "0%", "10": "0.00%"}


class NumberFormat(NamedTuple):
    """What changes a number's meaning. It is not rounded, since a crow may calculate with it."""

    scale: int = 1
    percent: bool = False
    currency: str = ""
    digits: int = 0  # as in a postcode, which may start with 0

    def show(self, number: float) -> str:
        size = abs(number) * self.scale
        figure = f"{size:.15g}"  # all that Excel keeps
        if "e" in figure and 1e-12 < size < 1e21:
            figure = f"{Decimal(figure):f}"
        return f"{'-' * (number < 0)}{self.currency}{figure.zfill(self.digits)}{'%' * self.percent}"


@dataclass
class Details:
    formats: dict[Cell, NumberFormat] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)
    lists_merged: bool = False  # otherwise calamine does
    uncalculated: int = 0


def details_of(archive: ZipFile) -> dict[str, Details]:
    """By the sheet's name. The binary formats give none."""
    if _OPEN_DOCUMENT in archive.namelist():
        return _open_document(archive)
    if _BOOK not in archive.namelist():
        return {}
    parts = _parts(archive, _BOOK)
    formats = next((_formats(archive.read(path)) for kind, path in parts.values() if kind == "styles"), {})
    return {
        sheet.get("name"): _details(archive, parts[sheet.xpath("@*[local-name()='id']")[0]][1], formats)
        for sheet in office.parse(archive.read(_BOOK)).iterfind("{*}sheets/{*}sheet")
    }


def _parts(archive: ZipFile, owner: str) -> dict[str, tuple[str, str]]:
    """The kind and the path of each part that `owner` refers to, by id."""
    folder, name = posixpath.split(owner)
    if (links := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return {}
    return {
        link.get("Id"): (
            posixpath.basename(link.get("Type")),
            posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/"),
        )
        for link in office.parse(archive.read(links)).iterfind("{*}Relationship")
    }


def _formats(styles: bytes) -> dict[str, NumberFormat]:
    """By the number of a cell's style."""
    root = office.parse(styles)
    codes = _BUILT_IN | {
        f.get("numFmtId"): f.get("formatCode") for f in root.iterfind("{*}numFmts/{*}numFmt")
    }
    forms = (_format(codes.get(xf.get("numFmtId"), "")) for xf in root.iterfind("{*}cellXfs/{*}xf"))
    return {str(number): form for number, form in enumerate(forms) if form != NumberFormat()}


def _format(code: str) -> NumberFormat:
    code = re.sub(r"_.", "", code.partition(";")[0])  # "_€" leaves a gap as wide as the sign
    named = re.search(r"\[\$([^\]-]+)", code)
    sign = re.search(r"[$£¥\u20a0-\u20bf]", re.sub(r"\[.*?\]", "", code))
    currency = named[1] if named else sign[0] if sign else ""
    scale = 100 if "%" in re.sub(r'".*?"|\\.', "", code) else 1  # a sign in quotes is only shown
    digits = len(code) if re.fullmatch("00+", code) else 0
    return NumberFormat(scale, "%" in code, currency + " " * currency.isalpha(), digits)


def _details(archive: ZipFile, path: str, formats: dict[str, NumberFormat]) -> Details:
    details, row = Details(), -1
    for _, found in etree.iterparse(archive.open(path), tag="{*}row", resolve_entities=False):
        row = int(found.get("r", row + 2)) - 1
        for column, cell in enumerate(found if formats else ()):
            if form := formats.get(cell.get("s")):
                details.formats[_cell(place) if (place := cell.get("r")) else (row, column)] = form
        cells = (formula.getparent() for formula in found.iter("{*}f"))
        details.uncalculated += sum(not cell.findtext("{*}v") and cell.get("t") != "str" for cell in cells)
        found.clear()
    for kind, part in _parts(archive, path).values():
        if kind == "comments":
            for note in office.parse(archive.read(part)).iter("{*}comment"):
                text = one_line("".join(run.text or "" for run in note.iter("{*}t")))
                details.notes.append(f"Comment on {note.get('ref')}: {text}")
    return details


def _open_document(archive: ZipFile) -> dict[str, Details]:
    sheets, details, row = {}, Details(lists_merged=True), 0
    content = archive.open(_OPEN_DOCUMENT)
    for _, found in etree.iterparse(content, tag=("{*}table", "{*}table-row"), resolve_entities=False):
        if office.tag(found) == "table":
            sheets[_attributes(found)["name"]], details, row = details, Details(lists_merged=True), 0
        else:
            rows, column = range(row, row + int(_attributes(found).get("number-rows-repeated", 1))), 0
            for cell in found:
                about = _attributes(cell)
                columns = range(column, column + int(about.get("number-columns-repeated", 1)))
                _add_open_cell(details, cell, about, rows, columns)
                column = columns.stop
            row = rows.stop
        found.clear()
    return sheets


def _add_open_cell(
    details: Details, cell: office.Element, about: dict[str, str], rows: range, columns: range
) -> None:
    top, left = rows.start, columns.start
    if "value" in about and (form := _open_format(about, cell.findtext("{*}p") or "")):
        details.formats |= dict.fromkeys(product(rows, columns), form)
    if (height := int(about.get("number-rows-spanned", 1))) > 1:
        details.merged.append(((top, left), (top + height - 1, left)))
    for note in cell.iterfind("{*}annotation"):
        text = one_line(" ".join("".join(each.itertext()) for each in note.iter("{*}p")))
        details.notes.append(f"Comment on {_letters(left)}{top + 1}: {text}")


def _open_format(about: dict[str, str], shown: str) -> NumberFormat | None:
    match about.get("value-type"):
        case "percentage":
            return NumberFormat(100, percent=True)
        case "currency":
            return NumberFormat(currency=f"{about.get('currency', '')} ".lstrip())
    return NumberFormat(digits=len(shown)) if re.fullmatch(r"0\d+", shown) else None


def _attributes(element: office.Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)


def _cell(place: str) -> Cell:
    letters = place.rstrip("0123456789")
    return int(place[len(letters) :]) - 1, _column(letters)


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
