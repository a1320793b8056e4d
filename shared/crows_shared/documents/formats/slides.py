"""PowerPoint files. A slide is a page, with its title first and its speaker's notes last."""

from collections.abc import Iterator
from typing import Any

from pptx.package import Package

from crows_shared.documents.formats import Pages, listed, office, table_row
from crows_shared.documents.formats.office import FALLBACK, Element, tag

_FURNITURE = {"sldNum", "sldImg"}


def read(data: bytes, name: str) -> Pages:
    package: Any = Package.open(office.checked(data, name))
    pages, pictures = Pages([], "slide"), []
    for number, slide in enumerate(package.main_document_part.presentation.slides, 1):
        lines = _shapes(slide)
        if not lines and slide.element.find(".//{*}blip") is not None:
            pictures.append(number)
        if slide.has_notes_slide and (notes := _shapes(slide.notes_slide)):
            lines.append("Notes: " + "\n".join(notes))
        for link in slide.part.rels.values():
            if link.reltype.endswith("/comments"):
                said = office.parse(link.target_part.blob).iter("{*}text", "{*}p")
                lines += (f"Comment: {''.join(comment.itertext())}" for comment in said)
        pages.texts.append("\n".join(lines))
    if pictures:
        pages.warnings.append(f"{listed('slide', pictures)} not read, being a picture with no text")
    return office.refuse_pictures_alone(pages, bool(pictures), name)


def _shapes(slide: Any) -> list[str]:
    shapes = [shape for shape in slide.element.find(".//{*}spTree") if _role(shape) not in _FURNITURE]
    shapes.sort(key=lambda shape: _role(shape) not in ("title", "ctrTitle"))
    return [line for shape in shapes for line in _lines(slide.part, shape) if line.strip()]


def _role(shape: Element) -> str:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return "" if placeholder is None else str(placeholder.get("type", ""))


def _lines(part: Any, parent: Element) -> Iterator[str]:
    for child in parent:
        name = tag(child)
        if name == "p":
            yield "".join("\n" if tag(run) == "br" else _text(run) for run in child.iter("{*}t", "{*}br"))
        elif name == "tr":
            yield table_row(" ".join(_lines(part, cell)) for cell in child.iterfind("{*}tc"))
        elif name in ("chart", "relIds"):
            yield from office.drawn(part, child)
        elif child.tag != FALLBACK:
            yield from _lines(part, child)


def _text(letters: Element) -> str:
    return office.run_text(letters.text, raised=bool(letters.xpath("../*[@baseline > 0]")))
