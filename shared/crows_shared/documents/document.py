"""What reading a file gives."""

import re
from collections.abc import Iterable

from msgspec import Struct

from crows_shared import files
from crows_shared.documents.kinds import MAX_FILE_BYTES, MAX_TEXT_BYTES, too_much_text
from crows_shared.errors import Refusal
from crows_shared.protocol.bounds import text_bound
from crows_shared.protocol.calls import Unit


class Document(Struct, frozen=True, tag=True):
    name: str
    text: str  # form feeds part its pages
    unit: Unit = "page"
    pages: int = 0  # 0: its format has none
    weight: int = 0  # `text_bound(text)`
    warning: str = ""  # whole sentences, which name the file and what of it was not read


def measured(name: str, text: str, unit: Unit, paged: bool, warnings: Iterable[str] = ()) -> Document:
    """Each warning follows "NAME: "."""
    shown = files.shown(name)
    if not re.search(r"\S", text):
        raise Refusal(f"{shown} is empty: it holds no text.")
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise too_much_text(shown)
    warning = " ".join(f"{shown}: {warning}." for warning in warnings)
    return Document(name, text, unit, text.count("\f") + 1 if paged else 0, text_bound(text), warning)


def plain_document(name: str, data: bytes) -> Document:
    text = files.decode(data, files.shown(name), MAX_FILE_BYTES)
    return measured(name, text, "page", paged="\f" in text)
