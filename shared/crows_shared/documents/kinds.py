"""Which reader a file needs, told from its name and its first bytes, and the limits on reading."""

import codecs
from pathlib import PurePath
from typing import Literal

from crows_shared.errors import Refusal

MB = 1024 * 1024
MAX_FILE_BYTES = 200 * MB
MAX_TEXT_BYTES = 50 * MB
"""Of one file's text, in UTF-8: about 15,000 pages."""
MAX_FILES = 10_000
HEAD_BYTES = 8192
READ = "Crows read plain text, PDF, Word, Excel, PowerPoint, HTML and CSV files."

Kind = Literal["text", "pdf", "word", "sheets", "slides", "html", "csv"]

_READ: dict[Kind, str] = {
    "pdf": "pdf",
    "word": "docx docm dotx",
    "sheets": "xlsx xlsm xlsb xltx xls ods",
    "slides": "pptx pptm ppsx",
    "html": "html htm xhtml",
    "csv": "csv tsv",
}
_NOT_READ = {
    "an image": "png jpg jpeg gif webp bmp tif tiff ico heic avif svg psd eps",
    "sound or video": "mp3 wav flac ogg m4a mp4 mov mkv avi webm",
    "an archive": "zip gz tgz bz2 xz zst tar 7z rar jar whl",
    "in a format that is not read; save it as .docx or PDF": "doc odt rtf pages epub",
    "in a format that is not read; save it as .pptx or PDF": "ppt odp",
    "in a format that is not read; save it as .xlsx": "numbers",
}
KINDS = {f".{suffix}": kind for kind, suffixes in _READ.items() for suffix in suffixes.split()}
_REASONS = {f".{suffix}": why for why, suffixes in _NOT_READ.items() for suffix in suffixes.split()}
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def kind_of(name: str, head: bytes) -> Kind:
    return "pdf" if head.startswith(b"%PDF-") else KINDS.get(PurePath(name).suffix.lower(), "text")


def why_no_document(name: str, head: bytes) -> str:
    """What the file is instead, or nothing if it is worth reading. It follows "NAME is"."""
    if not head:
        return "empty"
    if kind_of(name, head) != "text":
        return ""
    binary = b"\0" in head and not head.startswith(_WIDE_MARKS)
    return _REASONS.get(PurePath(name).suffix.lower(), "binary data, not a plain text file" if binary else "")


def too_large(name: str) -> Refusal:
    return Refusal(f"{name} is too large: the limit is {MAX_FILE_BYTES // MB} MB a file. Split it.", 413)


def too_much_text(name: str) -> Refusal:
    limit = MAX_TEXT_BYTES // MB
    return Refusal(f"{name} holds too much text: the limit is {limit} MB of text a file. Split it.", 413)
