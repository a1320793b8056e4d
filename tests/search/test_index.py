from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crows_tools.search.index import Index

FILLER = [f"The committee met again in room {n} and talked over the usual things." for n in range(30)]


def found(documents, query, n=10):
    """The name, page and text of each hit."""
    names = list(documents)
    hits = Index(list(documents.items())).search(query, n)
    return [(names[at], page, documents[names[at]][start:end]) for at, (start, end, page) in hits]


def best(pages, query):
    return found({"book.pdf": "\f".join([*FILLER, *pages])}, query)[0][2]


def names(documents, query, n=10):
    return [name for name, _, _ in found(documents, query, n)]


WORDINGS = {
    "渡り鳥はいつ来ますか": "この湖には毎年十一月に渡り鳥が飛来する。",
    "猫": "我家的猫喜欢晒太阳。",
    "서울 인구": "서울의 인구는 약 천만 명이다.",
    "किताब की कीमत": "इस किताब की कीमत दो सौ रुपये है।",
    "งู": "ในสวนมีงูตัวใหญ่",
    "مدرسة": "ذهب الولد إلى المَدْرَسَة صباحا",
    "ספרייה": "נפגשנו בספרייה העירונית",
    "библиотека": "Мы встретились в библиотеке.",
    "ΟΔΟΣ": "Αυτή η οδός είναι κλειστή.",
    "cafe strasse": "Das Café an der Straße",
    "final offices": "The \ufb01nal of\u00adfice",
    "2018": "Sales in FY2018",
    "1974": "عام ١٩٧٤",
    "48250": "It cost $48,250.",
    "73,100": "It cost 73100.",
    "parse header": "def parseHTTPHeader(line):",
    "retry_after": "self.retryAfter = seconds",
    "easyjet": "We flew with easyJet.",
    "INV-0042": "| inv_0042 | paid |",
    "email": "Send an e-mail.",
    "What does Maria own?": "Maria\u2019s boat",
    "What is the WHO?": "A report by WHO",
    "to be or not to be": "To be, or not to be",
}


@pytest.mark.parametrize("query", WORDINGS)
def test_words_are_found_in_any_script_and_spelling(query):
    assert best(WORDINGS.values(), query) == WORDINGS[query]


def test_words_together_beat_the_same_words_apart():
    assert best(["The tax on a flat rate.", "The flat has a tax rate."], "tax rate").endswith("tax rate.")


def test_words_in_quotation_marks_are_looked_for_as_they_stand():
    pages = ["the art in a state", "It is thought to be the state of the art by now."]
    assert best(pages, 'Who says "state of the art"?') == pages[1]


def test_a_page_whose_title_matches_beats_one_that_mentions_it():
    titled = "Travel policy\n" + "Book early and keep each ticket. " * 8
    assert (
        best(["Book early and keep each ticket. " * 5 + "See the travel policy.", titled], "travel policy")
        == titled
    )


def test_a_heading_counts_for_the_passages_under_it():
    section = "Some general words come first. " * 80 + "\n\nThe notice is {} days.\n\n" + "More words. " * 150
    text = f"# Renting\n\n{section.format(30)}\n\n# Employment\n\n{section.format(90)}"
    notices = [text for _, _, text in found({"terms.md": text}, "employment notice") if "notice" in text]
    assert "90 days" in notices[0]


def test_an_identifier_is_found_before_its_words():
    files = {
        "a.py": "# load the user, and the user's name\nload(user.name)",
        "b.py": "def load_user_name(): ...",
    }
    assert names(files, "load_user_name") == ["b.py", "a.py"]


def test_a_definition_is_found_before_a_use():
    files = {"a.py": "await take_turn(home)", "b.py": "async def take_turn(home):\n    return lock(home)"}
    assert names(files, "take_turn") == ["b.py", "a.py"]


def test_a_row_of_a_long_sheet_is_found():
    rows = "".join(f"| Customer {n} | ORD-{7000 + n} | {n * 3} |\n" for n in range(3000))
    sheet = {"orders.xlsx": f"# Orders\n\n| Name | Order | Total |\n{rows}\f# Notes\n\nNone."}
    assert any("ORD-9345" in text for _, _, text in found(sheet, "What is the total of order ORD-9345?", 2))


def test_a_company_and_a_year_pick_the_document_and_the_rest_picks_the_page():
    def report(company, year):
        pages = [f"{company} {year}. {company} thanks all at {company}.", *FILLER, "Staff numbers rose."]
        return "\f".join(pages)

    reports = {
        f"{company.replace(' ', '').upper()}_{year}.pdf": report(company, year)
        for company in ("Acme", "Blue Harbour", "Corvid")
        for year in (2021, 2022)
    }
    for query in ("Blue Harbour's staff numbers in FY2022", "staff numbers of blue harbour, FY22"):
        assert found(reports, query)[0][:2] == ("BLUEHARBOUR_2022.pdf", 32)


def test_an_opening_picks_a_document_whose_name_says_nothing():
    scans = {
        f"scan{n}.pdf": "\f".join(
            [f"Lease of {place}", *(f"{place}: {line}" for line in FILLER), "Rent is due."]
        )
        for n, place in enumerate(["Oakfield", "Millbrook", "Stonegate"])
    }
    assert found(scans, "When is rent due at Millbrook?")[0][:2] == ("scan1.pdf", 32)


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("From report.pdf, what was the profit?", "report.pdf"),
        ("根据REPORT.PDF的profit", "report.pdf"),
        ("The profit in annual report.pdf", "annual report.pdf"),
        ("The profit in 2023/notes.md", "2023/notes.md"),
        ("The profit in [[plan]]", "work/plan.md"),
        ("Summarise plan.md", "work/plan.md"),
        ("Test the profit", "profit.txt"),
    ],
)
def test_a_document_that_the_query_names_comes_first(query, first):
    others = ["report.pdf", "annual report.pdf", "2022/notes.md", "2023/notes.md", "work/plan.md", "bin/test"]
    documents = {"profit.txt": "Test the profit, the annual profit."} | dict.fromkeys(others, FILLER[0])
    assert names(documents, query)[0] == first


def test_two_named_documents_take_turns():
    documents = {"a.pdf": "\f".join(["price price"] * 9), "b.pdf": "\f".join(f"{f} price" for f in FILLER)}
    assert (
        sorted(names(documents, "Compare the price in a.pdf and b.pdf", 4)) == ["a.pdf"] * 2 + ["b.pdf"] * 2
    )


def test_a_name_alone_finds_the_start_of_its_document():
    assert found({"roadmap.docx": "First this.\fThen that.", "b.txt": "Else."}, "the roadmap") == [
        ("roadmap.docx", 1, "First this.")
    ]


@pytest.mark.parametrize(
    "query", ["", "  ", "zebra", '"', "*", "NEAR(", "terms:", "\0", "\ud800", "x" * 50_000]
)
def test_nothing_is_found_where_nothing_matches(query):
    assert found({"book.pdf": "\f".join(FILLER), "empty.txt": ""}, query) == found({}, query) == []


@settings(max_examples=60, deadline=None)
@given(st.text(st.characters()), st.text(st.characters()), st.text(st.characters()))
def test_any_name_text_and_query_are_safe(name, text, query):
    hits = Index([(name, text), ("", "")]).search(f"{query} {name} {text}", 3)
    assert len(hits) == len(set(hits)) <= 3


def test_other_threads_than_the_builder_search_at_once():
    with ThreadPoolExecutor(4) as pool:
        index = pool.submit(Index, [("book.pdf", "\f".join(FILLER))]).result()
        pages = pool.map(lambda n: index.search(f"room {n}", 1)[0].span.page, range(30))
        assert list(pages) == list(range(1, 31))
