"""HTML, as all the text that it holds. Nothing guesses at a main article, since that drops content."""

import re

from lxml import etree

from crows_shared import files
from crows_shared.documents.formats import Pages, one_line, table_row
from crows_shared.documents.kinds import MAX_FILE_BYTES

_CODE = re.compile("script|style|template")
_PARAGRAPH = re.compile("p|h[1-6]|title|pre|table|[uod]l|blockquote|section|article|figure|hr")
_LINE = re.compile(
    "br|div|li|d[td]|tr|caption|figcaption|header|footer|nav|main|aside|address|form|fieldset|legend"
    "|details|summary|option|textarea|center|text|noscript"
)
_DECLARED = re.compile(rb"<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=", re.IGNORECASE)


def read(data: bytes, name: str) -> Pages:
    # A page that is not UTF-8 and names its code page is taken at its word.
    declared = _DECLARED.search(data[:4096]) and not _is_utf8(data)
    if not declared:
        data = files.decode(data, name, MAX_FILE_BYTES).encode()
    parser = etree.HTMLParser(target=_Text(), encoding=None if declared else "utf-8", huge_tree=True)
    return Pages([etree.fromstring(data, parser)])


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


class _Text:
    """Takes the parser's events. It builds no tree, so no page is nested too deeply."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._rows: list[list[int]] = []  # for each open row, the piece at which each of its cells starts
        self._lists: list[int | None] = []  # for each open list, its next number
        self._in_code = self._in_pre = self._breaks = 0
        self._label = ""
        self._link_end = -1  # the piece after the last link

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._edge(tag, 1)
        if tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th") and self._rows:
            self._rows[-1].append(len(self._pieces))
        elif tag in ("ol", "ul"):
            start = attributes.get("start", "")
            self._lists.append(None if tag == "ul" else int(start) if start.isdecimal() else 1)
        elif tag == "li":
            number = self._lists[-1] if self._lists else None
            self._label = "- " if number is None else f"{number}. "
            if number is not None:
                self._lists[-1] = number + 1
        elif tag == "img" and (alt := one_line(attributes.get("alt", ""))):
            self.data(f" (Image: {alt}) ")
        elif tag == "a" and self._link_end == len(self._pieces):
            self.data(" ")  # a menu's links are set apart by their style
        elif tag == "sup" and self._pieces and self._pieces[-1][-1].isdigit():
            self.data("^")  # or 10 to the 6th would read as 106

    def end(self, tag: str) -> None:
        if tag == "tr" and self._rows and (starts := self._rows.pop()):
            ends = [*starts[1:], None]
            cells = ["".join(self._pieces[start:end]) for start, end in zip(starts, ends, strict=True)]
            # A table that lays out a page has long cells, and these keep their paragraphs.
            if max(map(len, cells)) < 1000 and (row := table_row(cells)):
                self._pieces[starts[0] :] = ["\n" + row]
                self._breaks = 0
        elif tag in ("ol", "ul") and self._lists:
            self._lists.pop()
        elif tag == "a":
            self._link_end = len(self._pieces)
        elif tag in ("td", "th", "button", "label"):
            self.data(" ")
        self._edge(tag, -1)

    def data(self, text: str) -> None:
        if self._in_code:
            return
        if not self._in_pre:
            text = re.sub(r"\s+", " ", text)
            if self._breaks or not self._pieces or self._pieces[-1][-1].isspace():
                text = text.lstrip()
        if text:
            self._pieces.append("\n" * self._breaks + self._label + text)
            self._breaks, self._label = 0, ""

    def close(self) -> str:
        return "\n".join(line.rstrip() for line in "".join(self._pieces).split("\n"))

    def _edge(self, tag: str, step: int) -> None:
        self._in_code += step * bool(_CODE.fullmatch(tag))
        self._in_pre += step * (tag == "pre")
        self._breaks = max(self._breaks, 2 if _PARAGRAPH.fullmatch(tag) else int(bool(_LINE.fullmatch(tag))))
