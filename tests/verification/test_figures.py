# ruff: noqa: RUF001
"""A cited figure must be in its receipt, however either of them writes it."""

import pytest

from tests.verification.cases import checked, result


@pytest.mark.parametrize(
    ("source", "same", "other"),
    [
        ("It was $4.2 million.", "$4,200,000", "$4,300,000"),
        ("It was $4.2 million.", "about $4m", "$4.2 billion"),
        ("It was 4,213,907.", "4.2M", "4.4M"),
        ("(In millions)\nCapex 1,577", "$1.58 billion", "$1.68 billion"),
        ("(In millions)\nCapex 1,577", "$1,577 million", "$1,577 billion"),
        ("(In millions)\nCapex 1,577", "over $1.5 billion", "$1,757 million"),
        ("(In thousands)\nCapex 1,577", "$1,577,000", "$1.58 billion"),
        ("Capex 1,577", "$1.58bn", "$1.85bn"),
        ("(In millions, except per share)\nEPS 8.89", "$8.89", "$8.98"),
        ("Margin 38.7%", "nearly 40%", "37%"),
        ("Margin 0.387", "38.7 percent", "39.7 percent"),
        ("Ratio .75", "0.75", "0.57"),
        ("Founded in 1994.", "the 1990s", "1990"),
        ("Due on 18 January 2027.", "2027-01-18", "2027-01-19"),
        ("Due 2027-01-18.", "18 January 2027", "19 January 2027"),
        ("Sales in FY2022 and FY23", "fiscal 2022", "fiscal 2019"),
        ("It opens at 7:30pm.", "19:30", "19:45"),
        ("It opens at 19:00.", "7pm", "8pm"),
        ("It needs release 10.2.3.", "10.2.3", "10.3.2"),
        ("It has twenty-five shops.", "25 shops", "26 shops"),
        ("It has five shops.", "5 shops", "6 shops"),
        ("a,b\nHamburg,1200,340,12.5", "340 and 12.5", "350"),
        ("Hamburg,120,340", "340", "360"),
        ("Units 12 345 678", "345", "354"),
        ("Sales 1,577 373 12.5 100", "1,577 and 12.5", "1.6"),
        ("It has 5,000,000 users.", "5M", "6M"),
        ("It was 4.2² in all.", "4.2", "4.22"),
        ("Es waren 1.577,5 Tonnen.", "1,577.5", "1,775.5"),
        ("It was 1,577 million.", "1,58 Mrd.", "1,58 Mio."),
        ("It was 1,577,000.", "1\u202f577\u202f000", "1\u202f757\u202f000"),
        ("Было 2,5 млн человек.", "2 500 000", "2 500"),
        ("收入为15.8亿元。", "1.58 billion", "15.8 billion"),
        ("It was 120,000.", "12万", "13万"),
        ("共有二十五家。", "25家", "26家"),
        ("It was 1,20,000.", "1.2 lakh", "1.2 crore"),
        ("كان ذلك عام ١٩٤٧.", "1947", "١٩٦٤"),
        ("It was 308.", "๓๐๘", "３２５"),
    ],
)
def test_a_figure_may_be_respelled_rounded_or_rescaled_but_not_changed(source, same, other):
    assert result(f"So: {same} [1].", {1: source}) == "passed"
    assert result(f"So: {other} [1].", {1: source}) == "held"


def test_a_fault_says_what_to_mend_and_shows_the_passage():
    filler = "Nothing of note happened in the regions. " * 20
    (fault,) = checked("All is well. Churn is 1.4% [3].", {3: f"{filler}Churn fell to 3.1%. {filler}"}).faults
    assert fault.evidence.sentence == "Churn is 1.4% [3]."
    assert fault.evidence.why.startswith("[3] does not give 1.4%. Correct")
    assert "Churn fell to 3.1%." in fault.evidence.conflicts_with
    assert len(fault.evidence.conflicts_with) < 450


def test_the_receipts_own_sentence_with_another_figure_is_a_breach():
    assert result("Customer churn fell to 1.4% [1].") == "breach"


def test_a_figure_from_another_receipt_is_pointed_there():
    (fault,) = checked("It has 93,516 staff [1].").faults
    assert not fault.breach and "Cite [2]" in fault.evidence.why


def test_the_owners_words_and_the_calculator_back_a_figure():
    assert result("That is under your limit of 750 [1].") == "held"
    assert result("That is under your limit of 750 [1].", request="Is it under 750?") == "passed"
    assert result("That is under your limit of 750 [1].", background="Our limit is 750.") == "passed"
    assert result("Purchases rose 14.9% [2].") == result("Purchases rose 14.9% [5].") == "passed"
    assert result("Purchases rose 15.9% [5].") == "held"


def test_arithmetic_passes_only_if_its_figures_are_shown_and_it_is_right():
    assert result("Revenue rose 20%, from $3.5 million to $4.2 million [1].") == "passed"
    assert result("Revenue went from $3.5m to $4.2m [1]. That is $700,000 more [1].") == "passed"
    assert result("Revenue rose 25%, from $3.5 million to $4.2 million [1].") == "held"
    assert result("Revenue rose 20% [1].") == "held"


def test_names_steps_and_pages_are_no_figures():
    assert result("17. In Q3 (page 41), (1) churn fell and (2) `limit=99` stayed [1].") == "passed"
