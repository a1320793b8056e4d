"""Ten questions about a folder with a long PDF, a Word file and a spreadsheet, on the default budgets."""

import pytest

from tests.support import documents
from tests.support.reader import reader
from tests.support.stand_in import StandIn

USUAL = "The committee noted the usual business of month {}, and went on to Item {} of the agenda. "
PAGES = {
    7: ("What did mending the boathouse roof cost?", "Mending the boathouse roof cost $4,200."),
    23: ("How many entries did the regatta draw?", "The regatta did draw 312 entries."),
    48: ("Who was elected treasurer?", "Imogen Okafor was elected treasurer."),
    71: ("When does the mooring licence expire?", "The mooring licence will expire in June 2031."),
    96: ("Which insurer covers the trailers?", "The insurer that covers the trailers is Harbour Mutual."),
    112: ("Why was the winter dinner cancelled?", "The winter dinner was cancelled because of floods."),
    131: ("How large is the junior squad?", "The junior squad is large, with 46 rowers."),
    150: ("Where are the spare oars stored?", "The spare oars are stored in the loft."),
}
EXPECTED = {question: ("minutes.pdf", page) for page, (question, _) in PAGES.items()} | {
    "What notice must the caretaker give?": ("contract.docx", None),
    "What is the price of varnish?": ("stock.xlsx", 2),
}


@pytest.fixture
def papers(crows):
    (folder := crows.folder / "papers").mkdir()
    facts = {page: fact for page, (_, fact) in PAGES.items()}
    pages = [
        f"{facts.get(page, '')}\n" + "".join(USUAL.format(page, line) for line in range(32))
        for page in range(1, 151)
    ]
    stock = {"Boats": [["Boat", "Seats"], ["Heron", 8]], "Paint": [["Item", "Price"], ["Varnish", 38]]}
    (folder / "minutes.pdf").write_bytes(documents.pdf(pages))
    (folder / "contract.docx").write_bytes(documents.word("The caretaker must give three months of notice."))
    (folder / "stock.xlsx").write_bytes(documents.excel(stock))
    crows.write("".join(f"- {question}\n" for question in EXPECTED))


async def flown(crows, **environ):
    ended = await crows("run", "todo.txt", "--with", "papers", "--yes", "--json", **environ)
    assert (ended.status, ended.statuses) == (0, ["accepted"] * 10), ended.err
    for item in ended.json["items"]:
        cited = [(each["document"], each["page"]) for each in item["receipts"]]
        assert EXPECTED[item["text"]] in cited and "verified" in item["assessed"], item


async def test_on_the_mock_each_citation_opens_the_right_page(crows, papers):
    await flown(crows)


@pytest.mark.parametrize("words", [300, 1000])
async def test_so_it_does_for_a_model_that_searches_and_writes_at_length(crows, papers, words):
    async with StandIn() as api:
        api.script = reader(words, searches=lambda asked: int(asked.startswith("What")))
        await flown(crows, ANTHROPIC_API_KEY="stand-in", ANTHROPIC_BASE_URL=api.url)
        assert words > 300 or "tool_result" in str(api.stats()["requests"])
