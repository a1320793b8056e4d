"""PDF, through PDFium."""

import ctypes
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import pypdfium2 as pdfium
from pypdfium2 import raw

from crows_shared.documents.formats import Pages, encrypted, listed, one_line, within_limit
from crows_shared.documents.formats.pdf_layout import LINE_END_HYPHEN, rows_of
from crows_shared.documents.formats.pdf_tables import Tables
from crows_shared.errors import Refusal

FEW_LETTERS = 100
"""A scanned page may carry this much real text, such as a stamp or its number."""
_BROKEN_WORD = re.compile(rf"\b(\w++){LINE_END_HYPHEN}(\w++)")
_NO_LETTER = re.compile("[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")


def read(data: bytes, name: str) -> Pages:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise encrypted(name) from None
        raise
    scanned: list[int] = []
    damaged: list[int] = []
    with closing(pdf):
        pdf.init_forms()
        texts = list(within_limit(_pages(pdf, scanned, damaged), name))
        attachments = pdf.count_attachments()
    if scanned and all(n in scanned or not text.strip() for n, text in enumerate(texts, 1)):
        raise Refusal(f"{name} is a scan, with no text to read. Run OCR on it first, such as with OCRmyPDF.")
    if len(damaged) == len(texts):
        raise ValueError("no page could be loaded")
    pages = Pages(_mend_hyphens(texts), "page")
    if scanned:
        pages.warnings.append(f"{listed('page', scanned)} not read, being scanned or a picture with no text")
    if damaged:
        pages.warnings.append(f"{listed('page', damaged)} not read, being damaged")
    if attachments:
        pages.warnings.append("the files attached inside it were not read")
    return pages


def _pages(pdf: pdfium.PdfDocument, scanned: list[int], damaged: list[int]) -> Iterator[str]:
    tables = Tables()
    for number in range(1, len(pdf) + 1):
        try:
            with closing(pdf[number - 1]) as page:
                letters = page.get_textpage()
                text = letters.get_text_range()
                if len(_NO_LETTER.findall(text)) > len(text) / 3:
                    text = ""  # its fonts do not say which letters they draw
                if len(text) < FEW_LETTERS and _is_picture(page, bool(text.strip())):
                    scanned.append(number)
                text = tables.marked(text, rows_of(letters, text))
                yield "\n".join([text, *_annotations(pdf, page)])
        except pdfium.PdfiumError:
            damaged.append(number)
            yield ""


def _is_picture(page: pdfium.PdfPage, has_text: bool) -> bool:
    if not has_text:
        return bool(raw.FPDFPage_CountObjects(page))
    width, height = page.get_size()
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return bool(sum((right - left) * (top - low) for left, low, right, top in bounds) > 0.8 * width * height)


def _annotations(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> Iterator[str]:
    """Comments, and what was filled into a form, which are not in the page's own text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(note)
        if kind == raw.FPDF_ANNOT_WIDGET and pdf.formenv:
            label = _string(partial(raw.FPDFAnnot_GetFormFieldAlternateName, pdf.formenv, note))
            label = label or _string(partial(raw.FPDFAnnot_GetFormFieldName, pdf.formenv, note))
            if value := _string(partial(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv, note)):
                yield f"{label}: {value}"
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP) and (
            comment := _string(partial(raw.FPDFAnnot_GetStringValue, note, b"Contents"))
        ):
            yield f"Comment: {comment}"
        raw.FPDFPage_CloseAnnot(note)


def _string(fill: Callable[[object, int], int]) -> str:
    size = fill(None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    fill(buffer, size)
    return one_line(bytes(buffer)[:-2].decode("utf-16-le", "ignore"))


def _mend_hyphens(texts: list[str]) -> list[str]:
    """A hyphen at a line's end may belong to its word or not. The document's other words tell which."""
    whole = "\n".join(texts)
    if LINE_END_HYPHEN not in whole:
        return texts
    words = {word.strip(".,;:!?()[]\"'") for word in set(whole.lower().split())}

    def is_compound(left: str, right: str) -> bool | None:
        if f"{left}-{right}".lower() in words or not (left.isupper() or right.islower()):
            return True
        if (left + right).lower() in words:
            return False
        return True if left.lower() in words and right.lower() in words else None

    # Many documents never break a word, and then every such hyphen belongs.
    known = [is_compound(left, right) for left, right in _BROKEN_WORD.findall(whole)]
    usually = known.count(True) > known.count(False)

    def mend(found: re.Match[str]) -> str:
        compound = is_compound(found[1], found[2])
        return f"{found[1]}{'-' * (usually if compound is None else compound)}{found[2]}"

    return [_BROKEN_WORD.sub(mend, text) if LINE_END_HYPHEN in text else text for text in texts]
