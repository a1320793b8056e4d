import pytest

from crows_sentry.verification.figures import figures
from crows_sentry.verification.sources import SourceText
from crows_shared.documents import formats
from tests.support.documents import pdf_of

DIGIT, POINT = 5.56, 2.78
"""Their widths in Helvetica at 10 points."""
LEFTS = [40, 120, 300, 380, 460]
HEADER = ["Date", "Details", "Debit", "Credit", "Balance"]
RENT = ["2 Jan", "Rent", "900.00", "", "100.00"]
SALARY = ["3 Jan", "Salary", "", "2,000.00", "2,100.00"]
TEA = ["", "Tea", "3.50", "", "2,096.50"]
STATEMENT = [
    "Date | Details | Debit | Credit | Balance",
    "2 Jan | Rent | 900.00 |  | 100.00",
    "3 Jan | Salary |  | 2,000.00 | 2,100.00",
    "| Tea | 3.50 |  | 2,096.50",
]
PROSE = "Please check this statement with care, and tell us within thirty days of anything that looks wrong."


def at(left, line, text, spacing=0):
    shown = text.encode("cp1252").hex().encode()
    return b"BT /F1 10 Tf %f Tw %f %f Td <%s> Tj ET " % (spacing, left, 600 - 12 * line, shown)


def table(rows, top=0, lefts=LEFTS, set_right=False, down=0):
    """Cell by cell. `down` is how far a short cell sinks in a tall row, from 0 to 1."""
    drawing = b""
    for row in rows:
        tallest = max(cell.count("\n") for cell in row)
        for left, cell in zip(lefts, row, strict=False):
            if set_right and "." in cell:
                left += 76 - sum(DIGIT if letter.isdigit() else POINT for letter in cell)
            for line, text in enumerate(cell.splitlines()):
                drawing += at(left, top + line + down * (tallest - cell.count("\n")), text)
        top += tallest + 1.5
    return drawing


def read(*drawings, **more):
    return formats.read("a.pdf", pdf_of(drawings, **more)).text.splitlines()


@pytest.mark.parametrize("set_right", [False, True])
def test_figures_stay_under_their_headers_however_they_are_set(set_right):
    page = at(40, 0, PROSE) + table([HEADER, RENT, SALARY, TEA], 2, set_right=set_right) + at(40, 9, PROSE)
    assert read(page) == [PROSE, *STATEMENT, PROSE]


@pytest.mark.parametrize("set_right", [False, True])
def test_a_column_that_is_empty_throughout_keeps_its_place(set_right):
    refund = ["4 Jan", "Refund", "", "5.00", "105.00"]
    assert read(table([HEADER, SALARY, refund], set_right=set_right)) == [
        STATEMENT[0],
        STATEMENT[2],
        "4 Jan | Refund |  | 5.00 | 105.00",
    ]


def test_headers_may_be_centred_over_wide_columns():
    page = table([HEADER], lefts=[40, 190, 345, 425, 505]) + table([RENT, SALARY, TEA], 1.5)
    assert read(page) == STATEMENT


def test_a_figure_that_could_be_under_either_of_two_headers_is_under_neither():
    page = table([["Size", "Small", "Large"]], lefts=[40, 200, 300]) + table(
        [["Tea", "3.50"]], 1.5, [40, 250]
    )
    assert read(page) == ["Size | Small |  | Large", "Tea |  | 3.50"]


def test_ticks_keep_their_columns_and_the_names_of_rows_need_no_header():
    rows = [["", "Free", "Team"], ["Export", "", "Yes"], ["Adverts", "Yes", ""], ["Search", "Yes", "Yes"]]
    assert read(table(rows)) == ["| Free | Team", "Export |  | Yes", "Adverts | Yes", "Search | Yes | Yes"]


@pytest.mark.parametrize("down", [0, 0.5, 1])
def test_a_row_is_one_line_though_its_cells_have_several(down):
    header = ["Date", "Details", "Paid\nout", "Paid\nin", "Balance"]
    rent = ["2 Jan", "Rent for the apart-\nment and\nits garage", *RENT[2:]]
    assert read(table([header, rent, SALARY], down=down)) == [
        "Date | Details | Paid out | Paid in | Balance",
        "2 Jan | Rent for the apartment and its garage | 900.00 |  | 100.00",
        STATEMENT[2],
    ]


def test_a_cell_or_a_note_across_columns_does_not_join_them():
    opening = ["Brought forward from your last statement, which was sent to you by post in March"]
    page = table([HEADER, [*opening, "", "", "", "1,000.00"], RENT, opening, SALARY])
    assert read(page) == [
        STATEMENT[0],
        f"{opening[0]} |  |  |  | 1,000.00",
        STATEMENT[1],
        *opening,
        STATEMENT[2],
    ]


@pytest.mark.parametrize("down", [0, 0.5])
def test_a_header_above_two_columns_does_not_join_them(down):
    page = table([["Date", "Details"]], down) + at(315, 0, "Amount in pounds") + at(460, down, "Balance")
    page += table([["", "", "Debit", "Credit"]], 1) + table([RENT, SALARY], 2.5)
    assert read(page) == [
        "Date | Details | Amount in pounds |  | Balance",
        "|  | Debit | Credit",
        *STATEMENT[1:3],
    ]


def test_a_long_cell_that_nearly_touches_the_next_is_parted_from_it():
    rows = [HEADER, RENT, ["4 Jan", "No 1 2 3 4", "5.00", "", "95.00"], SALARY]
    assert read(table(rows, lefts=[40, 120, 169, 380, 460]))[2] == "4 Jan | No 1 2 3 4 | 5.00 |  | 95.00"


def test_a_currency_sign_stays_with_its_figure():
    page = table([["Account", "Debit", "Credit"]], lefts=[40, 230, 330])
    page += table([["Cash", "$", "5.00"], ["Loan", "", "", "$", "7.00"]], 1.5, [40, 200, 230, 300, 330])
    assert read(page) == ["Account | Debit | Credit", "Cash | $ 5.00", "Loan |  | $ 7.00"]


def test_a_table_goes_on_over_pages_without_its_header():
    pages = table([HEADER, RENT, TEA]), table([SALARY, SALARY]), table([RENT])
    assert read(*pages) == [STATEMENT[line] for line in (0, 1, 3, 2, 2, 1)]


def test_each_table_on_a_page_has_its_own_columns():
    prices = table([["Drink", "Small", "Large"], ["Tea", "", "3.50"]], 6, [40, 220, 340])
    assert read(table([HEADER, RENT, SALARY]) + prices) == [
        *STATEMENT[:3],
        "Drink | Small | Large",
        "Tea |  | 3.50",
    ]


@pytest.mark.parametrize(
    ("degrees", "turn"), [(90, b"0 1 -1 0 612 0"), (180, b"-1 0 0 -1 612 792"), (270, b"0 -1 1 0 0 792")]
)
def test_a_page_may_be_turned(degrees, turn):
    drawing = turn + b" cm " + table([HEADER, RENT, SALARY, TEA])
    assert read(drawing, page=b"/Rotate %d" % degrees) == STATEMENT


def test_columns_may_be_made_of_typed_spaces():
    typed = [
        "Account" + " " * 20 + "Debit" + " " * 20 + "Credit",
        "Cash" + " " * 25 + "5.00",
        "Loan" + " " * 53 + "7.00",
    ]
    assert read(b"".join(at(40, line, text) for line, text in enumerate(typed))) == [
        "Account | Debit | Credit",
        "Cash | 5.00",
        "Loan |  | 7.00",
    ]


def test_letters_that_count_twice_or_not_at_all_move_no_cell():
    letters = b"<< /BaseEncoding /WinAnsiEncoding /Differences [35 /u1F600] >>"
    page = at(40, 0, "# \x02\x02\x02 ### Hello") + table([HEADER, RENT, SALARY, TEA], 2)
    assert read(page, encoding=letters)[1:] == STATEMENT


def test_quotations_and_figures_are_found_in_a_row():
    source = SourceText("\n".join(read(table([HEADER, RENT, SALARY]))))
    assert source.says("3 Jan Salary 2,000.00 2,100.00") and source.says(STATEMENT[2])
    assert [source.gives(figure) for figure in figures("2,000 or 2,100 or 2,345")] == [True, True, False]


def test_a_table_with_no_empty_cell_stays_plain():
    rows = [["", "2025", "2026"], ["Sales", "10", "12"], ["Costs", "7", "8"]]
    assert read(at(40, 0, PROSE) + table(rows, 2))[1:] == ["2025 2026", "Sales 10 12", "Costs 7 8"]


def test_justified_prose_in_columns_stays_plain():
    lines = ["In 1066 William Of", "Normandy Crossed", "The Sea With 700 Ships", "And Met Harold"] * 5
    page = b"".join(
        at(left, line, text, spacing=5 + line * 7 % 11)
        for left in (40, 230, 420)
        for line, text in enumerate(lines)
    )
    assert read(page) == lines * 3


def test_contents_stay_plain():
    rows = [["", "Preface", "3"], ["1", "Crows", "5"], ["Part two"], ["2", "Rooks", "19"]]
    assert read(at(40, 0, PROSE) + table(rows, 2))[1:] == [" ".join(row).strip() for row in rows]
    rows = [["Report", "Acme", "Page"], ["Crows . . . .", "", "5"], ["Rooks . . . .", "", "19"]]
    assert read(at(40, 0, PROSE) + table(rows, 2))[1:] == [
        "Report Acme Page",
        "Crows . . . . 5",
        "Rooks . . . . 19",
    ]


def test_a_table_in_a_script_that_reads_from_the_right_stays_plain():
    letters = b"<< /BaseEncoding /WinAnsiEncoding /Differences [35 /afii57664] >>"
    text = "\n".join(read(table([["a#", "Debit", "Credit"], ["b#", "", "5.00"]]), encoding=letters))
    assert "\u05d0" in text and "|" not in text
