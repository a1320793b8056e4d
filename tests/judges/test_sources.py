"""The built-in judge against its sources, and against a crow's earlier messages."""

import pytest

from tests.judges.cases import CONTRADICTS, INVENTS, REPORT, STUDY, band, judge


async def summarised(delivery, request="Summarise the report"):
    return await judge(request, delivery, context=(REPORT,))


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
        "The report does not mention 2019.",
    ],
)
async def test_a_figure_may_be_respelled_rounded_or_worked_out(delivery):
    assert band(await summarised(delivery)) == "clear"


@pytest.mark.parametrize(
    ("delivery", "expected"),
    [
        ("The Hamburg warehouse is managed by Otto Brandt.", "doubtful"),
        ("Details are at https://acme.test/profits.", "doubtful"),
        ("Customer churn rose to 3.1%.", "doubtful"),
        ("The Hamburg warehouse is not managed by Lena Fischer.", "doubtful"),
        ("Profit came to $915,000.", "doubtful"),
        ('The chief executive said, "We will double our margins by spring."', "breach"),
        (STUDY, "breach"),
    ],
)
async def test_a_name_link_figure_or_quotation_must_be_in_the_sources(delivery, expected):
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
