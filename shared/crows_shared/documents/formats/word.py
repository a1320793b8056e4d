"""Word files, as they read with every tracked change accepted."""

import re
from collections.abc import Iterator
from typing import Any

from docx.package import Package

from crows_shared.documents.formats import Pages, office, one_line, table_row
from crows_shared.documents.formats.office import FALLBACK, Element, tag
from crows_shared.documents.formats.word_numbering import Numbering, W, value

_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = {"footnoteReference": "Footnote", "endnoteReference": "Endnote", "commentReference": "Comment"}
_SKIPPED = {"del", "moveFrom", "pPr", "rPr", "rt"}
_TYPED_BREAK, _LAID_BREAK = "\x01", "\x02"  # XML can hold neither
_BREAK = re.compile(r"\x01(?:\s*\x02)?|\x02")


def read(data: bytes, name: str) -> Pages:
    package: Any = Package.open(office.checked(data, name))
    main = package.main_document_part
    body = _Body(main)
    margins = dict.fromkeys(
        f"{kind.title()}: {text}"
        for kind in ("header", "footer")
        for part in _related(main, kind)
        if re.search(r"[^\W\d]", text := one_line(body.text(office.parse(part.blob))))
    )
    root = office.parse(main.blob)
    text = "\n\n".join([*margins, body.text(root.find(f"{W}body"))])
    # Word records where its pages broke, and how many there were. Only if the two agree are they pages.
    texts = _BREAK.split(text)
    counts = [
        office.parse(part.blob).findtext("{*}Pages") for part in _related(package, "extended-properties")
    ]
    paged = len(texts) > 1 and counts == [str(len(texts))]
    pages = Pages(texts, "page") if paged else Pages([text.replace(_TYPED_BREAK, "\n")])
    if any(True for _ in root.iter(f"{W}altChunk", f"{W}object")):
        pages.warnings.append("the files embedded in it were not read")
    return office.refuse_pictures_alone(pages, bool(_related(main, "image")), name)


def _related(owner: Any, kind: str) -> list[Any]:
    links = owner.rels.values()
    return [link.target_part for link in links if link.reltype.endswith(f"/{kind}") and not link.is_external]


class _Body:
    def __init__(self, main: Any) -> None:
        def children(kind: str) -> list[Element]:
            return [child for part in _related(main, kind) for child in office.parse(part.blob)]

        self._main = main
        self._numbering = Numbering(children("numbering"), children("styles"))
        self._notes = {
            (kind, note.get(f"{W}id")): note
            for kind in _NOTES.values()
            for note in children(f"{kind.lower()}s")
        }

    def text(self, parent: Element) -> str:
        return "\n\n".join(filter(str.strip, self._blocks(parent)))

    def _blocks(self, parent: Element) -> Iterator[str]:
        for child in parent:
            if child.tag == f"{W}p":
                yield self._paragraph(child)
            elif child.tag == f"{W}tbl":
                yield "\n".join(filter(None, map(self._row, _own(child, "tr"))))
            elif child.tag != FALLBACK and tag(child) not in _SKIPPED:
                yield from self._blocks(child)

    def _row(self, row: Element) -> str:
        cells: list[str] = []
        for cell in _own(row, "tc"):
            cells += [self.text(cell)] + [""] * (int(value(cell, "tcPr/gridSpan") or 1) - 1)
        # Each cell of a row repeats the break that runs through it.
        breaks = max((cell.count(_LAID_BREAK) for cell in cells), default=0)
        return _LAID_BREAK * breaks + table_row(_BREAK.sub("", cell) for cell in cells)

    def _paragraph(self, paragraph: Element) -> str:
        """Its notes follow it, so that they stay on its page and in its passage."""
        after: list[str] = []
        text = "".join(self._inline(paragraph, after))
        if paragraph.find(f"{W}pPr/{W}rPr/{W}del") is None and (label := self._numbering.label(paragraph)):
            words = text.lstrip(_TYPED_BREAK + _LAID_BREAK)
            text = f"{text[: len(text) - len(words)]}{label} {words}" if words.strip() else text
        return "\n".join([text, *after])

    def _inline(self, parent: Element, after: list[str]) -> Iterator[str]:
        for child in parent:
            name = tag(child)
            if name == "t":
                yield office.run_text(child.text, raised=value(parent, "rPr/vertAlign") == "superscript")
            elif name == "lastRenderedPageBreak":
                yield _LAID_BREAK
            elif name == "br" and child.get(f"{W}type") == "page":
                yield _TYPED_BREAK
            elif name in _SIGNS:
                yield _SIGNS[name]
            elif name in _NOTES:
                if (note := self._notes.pop((_NOTES[name], child.get(f"{W}id")), None)) is not None:
                    by = f" by {author}" if (author := note.get(f"{W}author")) else ""
                    after.append(f"{_NOTES[name]}{by}: {one_line(_BREAK.sub('', self.text(note)))}")
            elif name == "txbxContent":
                after.append(_BREAK.sub("", self.text(child)))
            elif name in ("chart", "relIds"):
                after.extend(office.drawn(self._main, child))
            elif name not in _SKIPPED and child.tag != FALLBACK:
                yield from self._inline(child, after)


def _own(parent: Element, name: str) -> Iterator[Element]:
    """Its rows or cells, even inside content controls, but not those of a table within it."""
    for child in parent:
        if child.tag == W + name:
            yield child
        else:
            yield from _own(child, name)
