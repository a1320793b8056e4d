"""A reader for each format. They run only in the child process, and each is imported when first needed."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module

from crows_shared import files
from crows_shared.documents import kinds
from crows_shared.documents.document import Document, measured, plain_document
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Unit

_NAMES = {
    "pdf": "a PDF",
    "word": "a Word file",
    "sheets": "a spreadsheet",
    "slides": "a PowerPoint file",
    "html": "HTML",
    "csv": "CSV",
}
_LXML_NO_MEMORY = 2
_BREAKS = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
_UNSEEN = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\xad\ufeff\ufffe\uffff\ud800-\udfff]")
_LIGATURES = re.compile("[\ufb00-\ufdf9\ufe70-\ufefc\u2f00-\u2fd5]+")
"""Also the joined forms of Arabic letters, and the radicals that PDFs put for Chinese characters."""


@dataclass
class Pages:
    """What a format's `read(data, name)` gives. The name is for its refusals."""

    texts: list[str]
    unit: Unit | None = None  # None: the format has no pages
    warnings: list[str] = field(default_factory=list)


def read(name: str, data: bytes) -> Document:
    kind = kinds.kind_of(name, data)
    if kind == "text":
        return plain_document(name, data)
    reader, shown = import_module(f"{__name__}.{kind}"), files.shown(name)
    with _refusing_damage(shown, _NAMES[kind]):
        pages: Pages = reader.read(data, shown)
    text = "\f".join(map(_clean, pages.texts))
    return measured(name, text, pages.unit or "page", pages.unit is not None, pages.warnings)


def read_list(name: str, data: bytes) -> Document:
    """A spreadsheet's tasks, as CSV."""
    from crows_shared.documents.formats import sheets
    from crows_shared.todo import exports

    with _refusing_damage(shown := files.shown(name), _NAMES["sheets"]):
        cells = sheets.cells(data, shown)
    if not (text := exports.of_sheets(cells)):
        raise Refusal(f"{shown} {exports.NO_TASK_COLUMN}")
    return measured(name, text, "sheet", paged=False)


@contextmanager
def _refusing_damage(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (Refusal, MemoryError):
        raise
    except Exception as error:  # on a damaged file, a library may raise anything
        if isinstance(error, SyntaxError) and getattr(error, "code", 0) == _LXML_NO_MEMORY:
            raise MemoryError from None
        raise Refusal(f"{name} is damaged, or is not {kind}. Open it and save a new copy.") from None


def _clean(text: str) -> str:
    """The letters as a person would type them, so that search and quotation find them."""
    text = _UNSEEN.sub("", _BREAKS.sub("\n", text))
    return _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text).strip()


def encrypted(name: str) -> Refusal:
    return Refusal(f"{name} is encrypted. Save a copy without its password.")


def within_limit(texts: Iterable[str], name: str) -> Iterator[str]:
    """Refuses as soon as there is too much, which a small file can hold."""
    length = 0
    for text in texts:
        length += len(text)
        if length > kinds.MAX_TEXT_BYTES:
            raise kinds.too_much_text(name)
        yield text


def one_line(text: str) -> str:
    return " ".join(text.split())


def table_row(cells: Iterable[str]) -> str:
    """Empty cells keep their place, so that the others stay under their headers."""
    return " | ".join(map(one_line, cells)).rstrip(" |").lstrip()


def listed(unit: str, numbers: list[int]) -> str:
    """As in "pages 2-4, 9"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    ranges = ", ".join(f"{first}-{last}" if last > first else str(first) for first, last in runs[:20])
    more = sum(last - first + 1 for first, last in runs[20:])
    return f"{unit}{'s' * (len(numbers) > 1)} {ranges}{f' and {more:,} more' * bool(more)}"
