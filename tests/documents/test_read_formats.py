import datetime
import re
from contextlib import suppress
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pptx
import pytest
import xlsxwriter
from docx.oxml import parse_xml
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from crows_shared.documents import formats
from crows_shared.errors import Refusal
from tests.support.documents import SCAN, encrypted_pdf, excel, pdf, pdf_of, powerpoint, saved, word

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
LAID_BREAK = "<w:r><w:lastRenderedPageBreak/></w:r>"


def lines(name, data):
    return formats.read(name, data).text.splitlines()


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def word_of(*blocks):
    document = docx.Document()
    for block in reversed(blocks):
        document.element.body.insert(0, parse_xml(re.sub(r"^<w:\w+", rf"\g<0> {W}", block)))
    return document


def edited(data, changes):
    """A copy of an Office file, with {part: (old, new)} replaced. A new part has no old text."""
    source, file = ZipFile(BytesIO(data)), BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as copy:
        for name in dict.fromkeys([*source.namelist(), *changes]):
            part = source.read(name) if name in source.namelist() else b""
            if name in changes:
                old, new = (text.encode() for text in changes[name])
                assert old in part
                part = part.replace(old, new, 1)
            copy.writestr(name, part)
    return file.getvalue()


def test_a_pdf_keeps_its_pages_and_names_those_that_are_scans():
    document = formats.read("a.pdf", pdf(["Café one\nline two", "", SCAN, SCAN, "five", SCAN]))
    assert document.text.split("\f") == ["Café one\nline two", "", "", "", "five", ""]
    assert (document.unit, document.pages) == ("page", 6)
    assert document.warning.startswith("a.pdf: pages 3-4, 6 not read, being scanned")


def test_a_pdf_is_known_by_its_content():
    assert lines("download", pdf(["Hello"])) == ["Hello"]


def test_ligatures_and_hyphens_at_the_end_of_a_line_leave_words_as_they_are_typed():
    letters = b"<< /Differences [1 /fi /ffl] >>"
    assert lines("a.pdf", pdf_of([rb"BT /F1 9 Tf 40 700 Td (\001nal ba\002e) Tj ET"], letters)) == [
        "final baffle"
    ]
    text = "An exam-\nple of a well-\nknown con-\ntract: a well-known example of a contract. Sum-\nmary."
    assert lines("a.pdf", pdf([text])) == [
        "An example of a well-known contract: a well-known example of a contract. Summary."
    ]
    assert lines("a.html", "of\ufb01ce hy\xadphen\x01 m\xb2".encode()) == ["office hyphen m²"]


def test_a_pdf_gives_what_was_filled_into_its_form_and_its_comments():
    field = b"<< /Type /Annot /Subtype /Widget /FT /Tx /T (Tenant) /V (Ada) /Rect [0 0 99 20] >>"
    note = b"<< /Type /Annot /Subtype /Text /Contents (Too high) /Rect [0 0 9 9] >>"
    data = pdf_of(
        [b"BT /F1 9 Tf 40 700 Td (Lease) Tj ET"],
        page=b"/Annots [4 0 R 5 0 R]",
        catalog=b"/AcroForm << /Fields [4 0 R] >>",
        more=[field, note],
    )
    assert lines("a.pdf", data) == ["Lease", "Tenant: Ada", "Comment: Too high"]


def test_word_keeps_tables_in_their_place_and_has_no_pages_unless_word_laid_them_out():
    document = formats.read("a.docx", word("Before", [["Item", "", "Cost"], ["", "Red", 3]], "After"))
    assert document.text == "Before\n\nItem |  | Cost\n| Red | 3\n\nAfter"
    assert document.pages == 0


@pytest.mark.parametrize(
    ("counted", "pages"), [(3, ["One", "two", "Three"]), (4, ["One two\n\n\n\n\nThree"])]
)
def test_word_has_pages_only_if_its_breaks_agree_with_its_count(counted, pages):
    typed = '<w:p><w:r><w:br w:type="page"/></w:r></w:p>'
    blocks = [
        f"<w:p>{run('One ')}{LAID_BREAK}{run('two')}</w:p>",
        typed,
        f"<w:p>{LAID_BREAK}{run('Three')}</w:p>",
    ]
    data = edited(saved(word_of(*blocks)), {"docProps/app.xml": ("<Pages>1<", f"<Pages>{counted}<")})
    document = formats.read("a.docx", data)
    assert document.text.split("\f") == pages
    assert document.pages == (3 if counted == 3 else 0)


def test_word_reads_with_changes_accepted_and_with_its_notes():
    changed = f"{run('Pay ')}<w:del><w:r><w:delText>5</w:delText></w:r></w:del><w:ins>{run('10')}</w:ins>"
    power = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>6</w:t></w:r>'
    document = word_of(
        f'<w:p>{changed}{power}<w:r><w:footnoteReference w:id="7"/></w:r></w:p>',
        f"<w:sdt><w:sdtContent><w:p>{run('In a control')}</w:p></w:sdtContent></w:sdt>",
    )
    document.add_comment(document.add_paragraph("Signed").runs, "By whom?", author="Ada")
    document.sections[0].header.paragraphs[0].text = "Draft"
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/footnotes"
    link = f'<Relationship Id="n" Type="{kind}" Target="notes.xml"/></Relationships>'
    notes = f'<w:footnotes {W}><w:footnote w:id="7"><w:p>{run("Net")}</w:p></w:footnote></w:footnotes>'
    parts = {"word/_rels/document.xml.rels": ("</Relationships>", link), "word/notes.xml": ("", notes)}
    assert list(filter(None, lines("a.docx", edited(saved(document), parts)))) == [
        "Header: Draft",
        "Pay 10^6",
        "Footnote: Net",
        "In a control",
        "Signed",
        "Comment by Ada: By whom?",
    ]


def test_word_gives_clauses_their_numbers():
    level = '<w:lvl w:ilvl="{}"><w:start w:val="1"/><w:numFmt w:val="{}"/><w:lvlText w:val="{}"/></w:lvl>'
    forms = [(0, "decimal", "%1."), (1, "decimal", "%1.%2"), (2, "lowerRoman", "(%3)")]
    levels = "".join(level.format(*form) for form in forms)
    rules = f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>'
    rules += '<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num></w:numbering>'
    clause = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="90"/></w:numPr></w:pPr>{}</w:p>'
    document = word_of(*(clause.format(depth, run("x")) for depth in (0, 1, 1, 2, 2, 0, 1)))
    document.add_paragraph("x", "List Bullet")
    data = edited(saved(document), {"word/numbering.xml": ("</w:numbering>", rules)})
    assert " ".join(lines("a.docx", data)).split()[::2] == [
        "1.",
        "1.1",
        "1.2",
        "(i)",
        "(ii)",
        "2.",
        "2.1",
        "-",
    ]


def test_a_sheet_is_a_page_whose_rows_stand_alone():
    sales = [["Sales, 2026"], [], [None, "Region", "Note"], [None, "North", "two\nlines"], [None, "South"]]
    document = formats.read("a.xlsx", excel({"Sales": sales, "Blank": [], "Costs": [[1, 2], [3, 4]]}))
    assert (document.unit, document.pages) == ("sheet", 3)
    assert [page.splitlines() for page in document.text.split("\f")] == [
        [
            "Sales",
            "Row 1: Sales, 2026",
            "Row 3: Region | Note",
            "Row 4: Region: North | Note: two lines",
            "Row 5: Region: South",
        ],
        ["Blank"],
        ["Costs", "Row 1: 1 | 2", "Row 2: 3 | 4"],
    ]


def test_cells_read_as_a_person_would_read_them():
    cells = {
        "0.3": 0.1 + 0.2,
        "1200": 1200.0,
        "0.00001": 1e-5,
        "1234567890123": 1234567890123,
        "7%": (0.07, "0%"),
        "-12.55%": (-0.1255, "0.0%"),
        "6%": (6, '0"%"'),
        "€19.5": (19.5, "#,##0.00 [$€-407]"),
        "-$3": (-3, '"$"#,##0.00'),
        "02134": (2134, "00000"),
        "2026-03-01": datetime.date(2026, 3, 1),
        "2026-03-01 09:30:00": (datetime.datetime(2026, 3, 1, 9, 30), "yyyy-mm-dd hh:mm"),
        "09:30:00": (datetime.time(9, 30), "hh:mm"),
        "36:00:00": (1.5, "[h]:mm"),
        "FALSE": False,
        "0": 0,
    }
    read = lines("a.xlsx", excel({"S": [[cell] for cell in cells.values()]}))
    assert [line.partition(": ")[2] for line in read[1:]] == list(cells)


def test_an_opendocument_spreadsheet_keeps_its_number_formats_merged_cells_and_comments():
    def cell(kind, shown, more="", inside=""):
        opening = f'<table:table-cell office:value-type="{kind}" {more}>'
        return f"{opening}{inside}<text:p>{shown}</text:p></table:table-cell>"

    comment = "<office:annotation><text:p>A guess</text:p></office:annotation>"
    rows = [
        cell("string", "Tea", 'table:number-rows-spanned="2"')
        + cell("percentage", "12.5%", 'office:value="0.125" table:number-columns-repeated="2"')
        + cell("currency", "€3", 'office:value="3" office:currency="EUR"', comment),
        "<table:covered-table-cell/>" + cell("float", "01234", 'office:value="1234"'),
    ]
    table = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    table += "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text"))
    sheet = f'<table:table table:name="S">{table}</table:table>'
    with ZipFile(file := BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet {spaces}>{sheet}</office:spreadsheet>")
    assert lines("a.ods", file.getvalue()) == [
        "S",
        "Row 3: Tea | 12.5% | 12.5% | EUR 3",
        "Row 4: Tea | 01234",
        "Comment on D3: A guess",
    ]


def test_a_workbook_gives_merged_cells_errors_comments_and_hidden_sheets_and_names_missing_results():
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("S")
        sheet.write_row(0, 0, ["Team", "Cost"])
        sheet.merge_range("A2:A4", "Red")
        for row, result in enumerate([2, "#DIV/0!", 77], 1):
            sheet.write_formula(row, 1, "=C1", None, result)
        sheet.write_comment("B2", "A guess")
        hidden = book.add_worksheet("H")
        hidden.write(0, 0, "x")
        hidden.hide()
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=S!$B$2:$B$3"})
        book.add_chartsheet("C").set_chart(chart)
    document = formats.read(
        "a.xlsx", edited(file.getvalue(), {"xl/worksheets/sheet1.xml": ("<v>77</v>", "")})
    )
    assert document.text.splitlines()[2:] == [
        "Row 2: Team: Red | Cost: 2",
        "Row 3: Team: Red | Cost: #DIV/0!",
        "Comment on B2: A guess",
        "H (hidden)",
        "Row 1: x",
        "C",
    ]
    assert "1 formula not read" in document.warning


@pytest.mark.parametrize(
    ("table", "last"),
    [
        ("Name;Price\nTea;1,50\nPie;2,75", "Row 3: Name: Pie | Price: 2,75"),
        ("Name\tPrice\r\nTea, hot\t1\r\n", "Row 2: Name: Tea, hot | Price: 1"),
        ('Name,Note\n"Tea","a, ""b""\nc"\nPie,d', "Row 3: Name: Pie | Note: d"),
        ("sep=;\na,b;c\n1,2;3", "Row 2: a,b: 1,2 | c: 3"),
        ("Prices, by Ada\n\nName;Price;Stock\nTea;1;2\nPie;3;4", "Row 5: Name: Pie | Price: 3 | Stock: 4"),
        ("Name,Price\nTea,1,extra", "Row 2: Name: Tea | Price: 1 | extra"),
        (",2025,2026\nSales,10,12", "Row 2: Sales | 2025: 10 | 2026: 12"),
        ("Tea,1\nPie,2", "Row 2: Pie | 2"),
        ("Ada,1985\nBob,1990", "Row 2: Bob | 1990"),
        (",2025,,2026,\nItem,H1,H2,H1,H2\nTea,1,,,4", "Row 3: Item: Tea | 2025 H1: 1 | 2026 H2: 4"),
        ("Name,Price\nTea,1\n\nCity,Staff\nOslo,4", "Row 5: City: Oslo | Staff: 4"),
        ("Name,City\nAda,Oslo\n\nBob,Rome\nCy,Bern", "Row 5: Name: Cy | City: Bern"),
        ("Name,Price\nTea,1\n\nPrices exclude tax", "Row 4: Prices exclude tax"),
    ],
)
def test_a_row_of_csv_carries_its_number_and_the_right_headers(table, last):
    assert lines("a.csv", table.encode())[-1] == last


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [("utf-8-sig", "Größe"), ("utf-16", "Größe"), ("cp1252", "Größe"), ("cp932", "髙田さんは東京に住む")],
)
def test_csv_may_be_in_a_code_page(encoding, cell):
    assert lines("a.csv", f"a,b\r\n{cell},1\r\n".encode(encoding))[-1] == f"Row 2: a: {cell} | b: 1"


def test_a_slide_is_a_page_with_its_tables_charts_and_notes():
    second = {"title": "Costs", "text": "Up\nAgain", "table": [["a", "b"], [1, 2]], "notes": "Slowly"}
    deck = pptx.Presentation(BytesIO(powerpoint("Hello", second, "")))
    figures = CategoryChartData()
    figures.categories = ["May", "June"]
    figures.add_series("Tea", [3, 4])
    deck.slides[2].shapes.add_group_shape().shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, figures)
    document = formats.read("a.pptx", saved(deck))
    assert (document.unit, document.pages) == ("slide", 3)
    assert document.text.split("\f") == [
        "Hello",
        "Costs\nUp\nAgain\na | b\n1 | 2\nNotes: Slowly",
        "Chart series Tea | May: 3 | June: 4",
    ]


def test_html_gives_all_its_text_and_none_of_its_code():
    page = """<title>Menu</title><style>p {}</style><nav><a>Home</a><a>Shop</a></nav>
        <script>let a = "<p>no"</script><!-- no --><p>Fish &amp; <b>ch</b>ips,
        10<sup>3</sup><br>hot<ol start=3><li><p>Fry<li>Eat</ol><pre>a\n  b</pre>
        <table><tr><th>Dish<th>Price<tr><td><p>Cod</p><td>5</table><img alt="A cod"></html>After"""
    assert list(filter(None, lines("a.html", page.encode()))) == [
        "Menu",
        "Home Shop",
        "Fish & chips, 10^3",
        "hot",
        "3. Fry",
        "4. Eat",
        "a",
        "  b",
        "Dish | Price",
        "Cod | 5",
        "(Image: A cod) After",
    ]
    assert lines("a.html", b"<div>" * 5000 + b"Deep</div>End") == ["Deep", "End"]


@pytest.mark.parametrize("encoding", ["utf-8", "koi8-r", "utf-16"])
def test_html_is_read_in_the_code_page_that_it_is_in(encoding):
    assert lines("a.htm", '<meta charset="koi8-r"><p>Щи'.encode(encoding)) == ["Щи"]


LOCKED_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + "EncryptedPackage".encode("utf-16-le")
REFUSED = {
    "scan.pdf": (lambda: pdf([SCAN, "", SCAN]), "is a scan, with no text"),
    "locked.pdf": (encrypted_pdf, "is encrypted"),
    "locked.docx": (lambda: LOCKED_OFFICE, "is encrypted"),
    "locked.xlsx": (lambda: LOCKED_OFFICE, "is encrypted"),
    "locked.pptx": (lambda: LOCKED_OFFICE, "is encrypted"),
    "cut.pdf": (lambda: pdf(["Hello"])[:200], "is damaged"),
    "cut.docx": (lambda: word("Hello")[:2000], "is damaged"),
    "cut.xlsx": (lambda: excel({"S": [[1]]})[:2000], "is damaged"),
    "sheet.docx": (lambda: excel({"S": [[1]]}), "is damaged, or is not a Word file"),
    "words.pptx": (lambda: word("Hello"), "is damaged, or is not a PowerPoint file"),
    "blank.pdf": (lambda: pdf([""]), "is empty"),
    "blank.docx": (word, "is empty"),
    "blank.xlsx": (lambda: excel({"S": []}), "is empty"),
    "blank.csv": (lambda: b",,\n", "is empty"),
    "blank.html": (lambda: b"<script>draw()</script>", "is empty"),
    "far.xlsx": (lambda: excel({"S": [[1], *[[]] * 9999, [None] * 16000 + [1]]}), "is too large: its sheet"),
    "wide.csv": (lambda: b"a" * 60_000 + b",b\n" + b"1,2\n" * 999, "holds too much text: the limit is 50 MB"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_gives_no_text_is_named_with_its_cause(name):
    make, cause = REFUSED[name]
    with pytest.raises(Refusal, match=f"^{name} {cause}"):
        formats.read(name, make())


def test_a_word_file_cannot_bring_in_another_file(tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")
    entity = f'?><!DOCTYPE d [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    data = edited(word("Hello X"), {"word/document.xml": ("?>", entity)})
    with suppress(Refusal):
        assert lines("a.docx", edited(data, {"word/document.xml": ("Hello X", "Hello &e;")})) == ["Hello"]
