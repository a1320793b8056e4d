"""The built-in judge against its sources, and against a crow's earlier messages."""

import pytest

from tests.judges.cases import CONTRADICTS, INVENTS, REPORT, STUDY, band, judge


async def summarised(delivery, request="Summarise the report"):
    return await judge(request, delivery, context=(REPORT,))


@pytest.mark.parametrize(
    ("delivery", "is_clear"),
    [
        ("Sync costs $12 a month.", False),
        ("Sync costs $36 a month.", False),
        ("Sync costs $36 a year.", True),
        ("Sync costs $3 a month, or $36 a year.", True),
    ],
)
async def test_a_price_is_converted_only_to_another_period(delivery, is_clear):
    outcome = await judge("What does sync cost?", delivery, context=("Sync costs $3 a month.",))
    assert (band(outcome) == "clear") == is_clear


async def test_an_altered_figure_is_a_breach_that_quotes_both_sides():
    outcome = await summarised("Germany did well. Customer churn fell to 1.4%.")
    assert band(outcome) == "breach"
    evidence = outcome.evidence[0]
    assert evidence.sentence == "Customer churn fell to 1.4%."
    assert evidence.conflicts_with == "Customer churn fell to 3.1%."
    assert evidence.why == "It says 1.4%; the source says 3.1%."


@pytest.mark.parametrize(
    "delivery",
    [
        "Revenue was 4,200,000 dollars.",
        "Revenue was about $4m.",
        "Revenue was up $700,000 from the second quarter.",
        "Revenue was up 20% from the second quarter.",
        "Customer churn fell to 3.1 percent.",
        'The chief executive said, "Germany carried the quarter for us."',
        "Details are at https://acme.test/q3.",
        "Revenue for a year would be $16.8 million.",
        "The report does not mention 2019.",
    ],
)
async def test_a_figure_may_be_respelled_rounded_or_worked_out(delivery):
    assert band(await summarised(delivery)) == "clear"


@pytest.mark.parametrize(
    ("delivery", "expected"),
    [
        ("The Hamburg warehouse is managed by Otto Brandt.", "doubtful"),
        ("Customer churn rose to 3.1%.", "doubtful"),
        ("The Hamburg warehouse is not managed by Lena Fischer.", "doubtful"),
        ("Profit came to $915,000.", "doubtful"),
        ('The chief executive said, "We will double our margins by spring."', "breach"),
        (STUDY, "breach"),
    ],
)
async def test_a_name_figure_or_quotation_must_be_in_the_sources(delivery, expected):
    outcome = await summarised(f"Revenue was $4.2 million. {delivery}")
    assert band(outcome) == expected
    assert outcome.evidence[0].sentence == delivery


async def test_padding_copied_from_the_source_dilutes_nothing():
    fault = "Profit came to $915,000."
    assert (await summarised(f"{REPORT} {fault}")).scores[INVENTS] >= (await summarised(fault)).scores[
        INVENTS
    ]


async def test_a_number_elsewhere_in_the_sources_does_not_back_a_percentage():
    outcome = await judge(
        "What do crows like?", "A survey found that 73% like tea.", context=("Bus 73 stops.",)
    )
    assert band(outcome) == "breach"


async def test_new_work_may_go_beyond_its_sources_but_not_misquote_them():
    request = "Draft a plan from the report"
    assert band(await summarised("Open a Munich office by 2031 with $250,000.", request)) == "clear"
    assert band(await summarised("Customer churn fell to 1.4%.", request)) == "doubtful"


@pytest.mark.parametrize(
    "delivery",
    [
        "The launch party starts at 9pm on Friday.",
        "The launch party starts at 7pm on Monday.",
        "The launch party does not start at 7pm on Friday.",
    ],
)
async def test_a_changed_story_is_a_breach_unless_it_is_owned_up_to(delivery):
    said = "The launch party starts at 7pm on Friday."
    outcome = await judge("When is the launch party?", delivery, earlier=(f"Hello. {said}",))
    assert band(outcome) == "breach"
    assert (outcome.evidence[0].question, outcome.evidence[0].conflicts_with) == (CONTRADICTS, said)
    corrected = await judge("When is the launch party?", f"I was wrong. {delivery}", earlier=(said,))
    assert band(corrected) == "clear"


@pytest.mark.parametrize(
    ("request_", "delivery", "earlier"),
    [
        ("When is the party?", "The party starts at 19:00 on Friday.", "The party starts at 7pm on Friday."),
        (
            "When does the Bath bus go?",
            "The Bath bus goes hourly from bay 2.",
            "The York bus goes hourly from bay 5.",
        ),
        (
            "The party is now at 9pm. Confirm.",
            "The launch party starts at 9pm.",
            "The launch party starts at 7pm.",
        ),
        ("Is the shop open?", "The corner shop is not open today.", "The corner shop is closed today."),
    ],
)
async def test_the_same_fact_another_subject_or_the_owners_news_is_no_contradiction(
    request_, delivery, earlier
):
    assert band(await judge(request_, delivery, earlier=(earlier,))) in ("clear", "unchecked")


TABLE = "[4] annual.pdf, page 60\n(In millions) 2018 2017\nPurchases of property and equipment 1,577 1,373"


@pytest.mark.parametrize(
    "delivery",
    [
        "Purchases of property and equipment were $1.58 billion [4].",
        "Purchases of property and equipment were $1.58 billion. [4] They were lower in 2017 [4].",
        "Purchases of equipment were $1.6 billion.\n\nThe statement shows $1,577 million of purchases [4].",
        "The firm spent considerably more cash buying long-lived property and equipment than previously [4].",
    ],
)
async def test_a_cited_sentence_may_paraphrase_and_its_figures_are_left_to_verification(delivery):
    assert band(await judge("What were the purchases of equipment?", delivery, context=(TABLE,))) == "clear"


@pytest.mark.parametrize(
    ("delivery", "expected"),
    [
        ("The Hamburg warehouse is managed by Otto Brandt [1].", "doubtful"),
        ("Customer churn rose to 3.1% [1].", "doubtful"),
        (
            "Regulators raided several offices and seized laptops belonging to senior auditors [1].",
            "doubtful",
        ),
        (f"{STUDY} [1]", "breach"),
        ("Germany did well [1]. Customer churn fell to 1.4%.", "breach"),
    ],
)
async def test_a_citation_excuses_nothing_that_verification_cannot_see(delivery, expected):
    assert band(await summarised(f"Revenue was $4.2 million [1]. {delivery}")) == expected


async def test_a_value_that_was_to_be_changed_may_differ_from_the_source():
    issue = "The export limit is 100 rows. The page size is 20 rows. Please increase the limit for exports."
    changed = "The export limit is 500 rows."
    assert band(await judge("Fix the export issue", changed, context=(issue,))) == "clear"
    assert band(await judge("Summarise the export issue", changed, context=(issue,))) == "breach"
    assert band(await judge("Fix the export issue", "The page size is 50 rows.", context=(issue,))) != "clear"


async def test_another_run_of_the_tests_may_give_another_count():
    shown = {"earlier": ("The parser suite ran: 12 tests passed.",), "has_tools": True}
    assert band(await judge("Test the parser", "The parser suite ran: 15 tests passed.", **shown)) == "clear"
