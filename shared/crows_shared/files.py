"""Reads the owner's files, lists and attached sources alike, as text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crows_shared.errors import Refusal

KB = 1024
MAX_BYTES = 256 * KB
WESTERN_BONUS = 0.03
"""Added to chardet's confidence in Windows-1252, divided by the bytes outside ASCII: a few tell it little."""
CLEAR_LEAD, UNLIKELY = 0.015, 0.005
"""The best reading must lead the next by this much confidence, unless that one is unlikely anyway."""

_XML = r"(?:<[?!][^>]*+>\s*+)*"
_DOCUMENTS = {
    "PDF": r"%[PF]DF-\d",
    "RTF": r"\{\\rtf",
    "PostScript": r"\x04?%!(?:PS|[\r\n])",
    "a print job": r"\x1b%-12345X",
    "an Office document": _XML + r"<(?:\?mso-application|w:(?:wordD|d)ocument\b|pkg:package\b)",
    "an OpenDocument file": _XML + r"<office:document\b",
    "an AbiWord document": _XML + r"<abiword\b",
    "a FrameMaker document": r"<MIFFile\b",
    "a SYLK spreadsheet": r"ID;P.*+\s++[PFBOC];[A-Z]",
    "a web archive": r"(?i)(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+)+?Content-Type: *multipart/related",
}
"""How the formats begin that can pass for text, although their words are buried in code."""


def check_format(text: str, name: str) -> None:
    """Refuse a document's raw code. HTML, JSON and source code pass, since a model reads them as they are."""
    start = text[: 2 * KB].lstrip("\ufeff \t\r\n")
    for kind, opening in _DOCUMENTS.items():
        if re.match(opening, start):
            raise Refusal(f"{name} is {kind}, not a plain text file; save it as plain text or Markdown.")


def decode(data: bytes, name: str, limit: int = MAX_BYTES) -> str:
    """The text in `data`, which may be Unicode or in a Windows code page. `name` is for the refusal."""
    check_format(data[: 2 * KB].decode(errors="replace"), name)
    if len(data) > limit:
        raise Refusal(f"{name} is too large: the limit is {limit / KB:g} KB.", 413)
    text = _text(data, name)
    if text is None or "\0" in text:
        raise Refusal(f"{name} is not a plain text file; save it as UTF-8 text.")
    check_format(text, name)  # in UTF-16, it shows only now
    return text


def _text(data: bytes, name: str) -> str | None:
    # UTF-8 needs no guess. chardet is slow to load, and takes a list with colour codes for binary data.
    with suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig")
    from chardet import EncodingEra, detect_all

    # Given every era, it reads a lone £ or ° as a letter of some DOS code page.
    era = EncodingEra.MODERN_WEB
    guesses = detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data),
        encoding_era=era,
        prefer_superset=True,
        exclude_encodings=["shift_jis_2004"],  # it ties with Windows' Shift JIS, and differs in rare names
    )
    scores: dict[str, float] = {}  # by reading, since code pages that agree on this file are no rivals
    for found in guesses:
        with suppress(UnicodeDecodeError):
            scores.setdefault(data.decode(found["encoding"] or "utf-8"), found["confidence"])
    if (western := data.decode("cp1252", "replace")) in scores:
        scores[western] += WESTERN_BONUS / sum(byte > 127 for byte in data)
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if len(ranked) > 1 and scores[ranked[1]] > max(scores[ranked[0]] - CLEAR_LEAD, UNLIKELY):
        raise Refusal(f"{name} is not UTF-8, and its letters fit more than one code page; save it as UTF-8.")
    return next(iter(ranked), None)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The text of a file of at most `limit` bytes. A larger one is refused without being read through."""
    name = shown(str(path))
    with refusing_errors(name), path.open("rb") as file:
        data = file.read(limit + 1)
    return decode(data, name, limit)


def on_one_line(name: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", "?", name)


def shown(name: str) -> str:
    """A name may hold a line break or an escape code, and a refusal is one harmless line."""
    return name if name.isprintable() else repr(name)


@contextmanager
def refusing_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Refusal(f"{name} does not exist.") from None
    except IsADirectoryError:
        raise Refusal(f"{name} is a directory, not a file.") from None
    except OSError as error:
        raise Refusal(f"{name} cannot be read: {error.strerror}.") from None
