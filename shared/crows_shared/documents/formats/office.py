"""What Word, Excel and PowerPoint files have in common: a zip archive of XML."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any, TypeAlias
from zipfile import ZipFile

from lxml import etree

from crows_shared.documents.formats import Pages, encrypted, table_row
from crows_shared.documents.kinds import MB
from crows_shared.errors import Refusal

MAX_UNPACKED = 1024 * MB
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
"""How files from before 2007 begin, and encrypted ones of any age."""

Element: TypeAlias = Any
"""Of lxml, which has no types."""

FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
"""Repeats its neighbour's content for older programs."""


def checked(data: bytes, name: str) -> BytesIO:
    if data.startswith(OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise encrypted(name)
    elif sum(member.file_size for member in ZipFile(BytesIO(data)).infolist()) > MAX_UNPACKED:
        raise Refusal(
            f"{name} is too large: it unpacks to more than {MAX_UNPACKED // MB:,} MB. Split it.", 413
        )
    return BytesIO(data)


def parse(xml: bytes) -> Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def tag(element: Element) -> str:
    """Without its namespace."""
    return str(element.tag).rpartition("}")[2]


def run_text(text: str | None, raised: bool) -> str:
    """A raised figure is marked, or 10 to the 6th would read as 106."""
    return f"^{text}" if raised and text and text.lstrip("-\u2212")[:1].isdigit() else text or ""


def drawn(part: Any, element: Element) -> Iterator[str]:
    """The lines of the chart or the SmartArt that `element` refers to. Each lies in a part of its own."""
    key = "id" if tag(element) == "chart" else "dm"
    for id in element.xpath(f"@*[local-name()='{key}']"):
        root = parse(part.rels[id].target_part.blob)
        paragraphs = ("".join(t.text or "" for t in p.iter("{*}t")) for p in root.iter("{*}p"))
        yield from filter(None, paragraphs)
        for series in root.iter("{*}ser"):
            title = " ".join(v.text or "" for v in series.iterfind("{*}tx//{*}v"))
            labels, values = _points(series, "cat", "xVal"), _points(series, "val", "yVal")
            points = (f"{labels[at]}: {value}" if at in labels else value for at, value in values.items())
            yield table_row([f"Chart series {title}", *points])


def _points(series: Element, *axes: str) -> dict[str, str]:
    points = (point for axis in axes for point in series.iterfind(f"{{*}}{axis}//{{*}}pt"))
    found: dict[str, str] = {}
    for point in points:
        found.setdefault(point.get("idx"), point.findtext("{*}v", ""))
    return found


def refuse_pictures_alone(pages: Pages, pictures: bool, name: str) -> Pages:
    if pictures and not any(text.strip() for text in pages.texts):
        raise Refusal(f"{name} holds only pictures, with no text to read. Run OCR on it first.")
    return pages
