"""Makers of PDF, Word, Excel and PowerPoint files. Each returns the file's bytes."""

import textwrap
from io import BytesIO

SCAN = object()
"""In place of a page's text: a picture that fills the page."""


def pdf(pages):
    """One page for each text, in Windows-1252's letters. Long lines are wrapped at spaces."""
    return pdf_of([_drawing(page) for page in pages])


def _drawing(page):
    if page is SCAN:
        return b"q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
    lines = [
        part
        for line in page.splitlines()
        for part in textwrap.wrap(line, 110, break_on_hyphens=False, break_long_words=False)
    ]
    shown = b"".join(b"<%s> Tj T* " % line.encode("cp1252").hex().encode() for line in lines)
    return b"BT /F1 9 Tf 11 TL 40 760 Td %s ET" % shown


def pdf_of(drawings, encoding=b"/WinAnsiEncoding", page=b"", catalog=b"", trailer=b"", more=()):
    """A page for each content stream. The objects in `more` are numbered from 4."""
    first = 4 + len(more)
    kids = b" ".join(b"%d 0 R" % (first + 2 * n) for n in range(len(drawings)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R %s >>" % catalog,
        b"<< /Type /Pages /Kids [%s] /Count %d /MediaBox [0 0 612 792] >>" % (kids, len(drawings)),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding %s >>" % encoding,
        *more,
    ]
    for drawing in drawings:
        own = b"/Contents %d 0 R %s" % (len(objects) + 2, page)
        objects.append(b"<< /Type /Page /Parent 2 0 R /Resources << /Font << /F1 3 0 R >> >> %s >>" % own)
        objects.append(b"<< /Length %d >>\nstream\n%s\nendstream" % (len(drawing), drawing))
    data, table = bytearray(b"%PDF-1.4\n"), b"0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    end = b"trailer\n<< /Size %d /Root 1 0 R %s >>\nstartxref\n%d\n%%%%EOF\n" % (size, trailer, len(data))
    return bytes(data + b"xref\n0 %d\n" % size + table + end)


def encrypted_pdf():
    """One that no empty password opens."""
    lock = b"<< /Filter /Standard /V 1 /R 2 /P -4 /O <%s> /U <%s> >>" % (b"ab" * 32, b"cd" * 32)
    return pdf_of([_drawing("Secret")], more=[lock], trailer=b"/Encrypt 4 0 R /ID [<00> <00>]")


def word(*blocks):
    """A string is a paragraph, and a list of rows is a table."""
    import docx

    document = docx.Document()
    for block in blocks:
        if isinstance(block, str):
            document.add_paragraph(block)
        else:
            _fill(document.add_table(len(block), len(block[0])), block)
    return saved(document)


def excel(sheets):
    """From {name: rows}. A cell is a value, or a pair of a value and a number format such as "0%"."""
    import xlsxwriter

    file = BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    if isinstance(cell, tuple):
                        sheet.write(row, column, cell[0], book.add_format({"num_format": cell[1]}))
                    else:
                        sheet.write(row, column, cell)
    return file.getvalue()


def powerpoint(*slides):
    """A slide is its title, or a dict with any of title, text, table and notes."""
    import pptx

    deck = pptx.Presentation()
    for given in slides:
        parts = {"title": given} if isinstance(given, str) else given
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = parts.get("title", "")
        slide.placeholders[1].text = parts.get("text", "")
        if rows := parts.get("table"):
            _fill(slide.shapes.add_table(len(rows), len(rows[0]), 0, 0, 10**6, 10**6).table, rows)
        if "notes" in parts:
            slide.notes_slide.notes_text_frame.text = parts["notes"]
    return saved(deck)


def saved(document):
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def _fill(table, rows):
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            table.cell(row, column).text = str(cell)
