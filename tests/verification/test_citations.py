"""What a citation stands for, what mends a fault, and what becomes of one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crows_sentry.verification import Verification, for_judge, with_faults
from crows_sentry.verification.checks import MOST_FAULTS
from crows_shared.protocol.bands import band
from crows_shared.protocol.calls import QUESTIONS, Outcome
from tests.verification.cases import RECEIPTS, checked, result


@pytest.mark.parametrize(
    "layout",
    [
        "Churn is {} [1]. Staff are 93,516 [2].",
        "Churn is {}.[1] Staff are 93,516.[2]",
        "Churn is {}. [1] Staff are 93,516. [2]",
        "[1] puts churn at {}.",
        "Churn is {} in the U.S. Midwest, says Dr. Lee [1]. Hire 40 more.",
        "Churn is {}, which is\nlow for the trade [1].",
        "Churn is {}. That is low. [1]\n\nHire 40 more.",
        "Churn is {} [1]. Hire 40 more. The lease ends [1].",
        "Staff are 93,516 [2]. Churn is {}. That is low. [1]",
        "| What | Value | Source |\n|---|---|---|\n| Churn | {} | [1] |\n| Goal | 40 | |",
        "| What | Value |\n|---|---|\n| Churn | {} |\n\nSource: [1]",
        "From the report [1]:\n\n- Churn is {}\n- It is low\n\nHire 40 more.",
        "1. Hire 40 more\n2. Churn is {} [1, 2]",
        "\u6d41\u5931\u7387\u4e3a{}\u3002[1]\u5efa\u8bae\u518d\u62db40\u4eba\u3002",
    ],
)
def test_a_citation_stands_for_its_own_words_and_no_others(layout):
    assert result(layout.format("3.1%")) == "passed"
    assert result(layout.format("8.8%")) == "held"


def test_a_receipt_that_does_not_exist_is_a_breach():
    (fault,) = checked("The lease ends soon[3].").faults
    assert fault.breach and fault.evidence.why.startswith("There is no receipt [3].")


def test_brackets_in_code_or_without_receipts_are_no_citations():
    assert result("Use `rows[7]`.\n```\nrows[9] = 1\n```") == "passed"
    assert result("Then rows[7] is empty.") == "held"
    assert checked("Crows live 90 years [1].", {}) == Verification()


def test_an_outside_crow_may_have_its_own_footnotes_and_links():
    delivery = "Rivals grew 80% [1][7].\n\n[1] https://news.test/rivals\n[7] Trade Weekly, May"
    assert result(delivery, has_tools=True) == "passed"
    assert result(delivery) == "breach"
    assert result("Churn is 80% [1].\n\n[1] report.pdf", has_tools=True) == "held"
    assert result("Rivals grew [7].", has_tools=True) == "breach"


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("[the report](http://www.acme.test/reports/third-quarter/)", "passed"),
        ("https://python.org", "passed"),
        ("https://example.com/a or `https://api.test/v1`", "passed"),
        ("https://acme.test/reports/fourth-quarter", "held"),
    ],
)
def test_a_link_to_a_page_must_have_been_shown(link, expected):
    assert result(f"See {link}.") == expected


@pytest.mark.parametrize(
    "faulty", ["Churn is 8.8% [1]", 'He said "we will double it" [1]', "It grew [9]", "See https://a.test/b"]
)
@pytest.mark.parametrize("marked", ["{} (unverified).", "{}. (Unverified)", "{}. I could not verify that."])
def test_marking_a_statement_unverified_mends_it_and_no_other(faulty, marked):
    assert result(f"{faulty}.") != "passed"
    assert checked(marked.format(faulty))[:2] == ((), 0)
    assert result(f"{marked.format(faulty)} Staff are 55 [2].") == "held"


def test_a_mark_is_not_borrowed_from_the_next_item_or_from_the_subject():
    assert result("- Churn is 8.8% [1]\n- The lease is ending (unverified)") == "held"
    assert result("There are 90 unverified users [1].", {1: "Of all users, 40 are unverified."}) == "held"


def test_only_citations_that_pass_are_counted():
    assert checked("Churn is 3.1% [1]. Staff are 93,516 [1][2]. Sales are 77 [2].").verified == 3


def test_breaches_come_first_and_verification_says_where_it_gave_up():
    faults = checked("Churn is 8.8% [1].\nIt grew [9].\n" + "Churn is 8.8% [1].\n" * 50).faults
    assert faults[0].breach and len(faults) == MOST_FAULTS + 1
    assert faults[-1].evidence.why.startswith("Verification stopped here")


@pytest.mark.parametrize("threshold", [0.51, 0.7, 1])
def test_faults_decide_the_band_at_any_threshold_and_never_lower_a_risk(threshold):
    def banded(outcome, delivery):
        return band(with_faults(outcome, checked(delivery), threshold).scores, threshold)

    fine, invented = (Outcome(scores=dict(zip(QUESTIONS, (1, risk, 0), strict=True))) for risk in (0, 1))
    for outcome in (fine, Outcome()):
        assert banded(outcome, "It grew [9].") == "breach"
        assert banded(outcome, "Churn is 8.8% [1].") == "doubtful"
        assert banded(outcome, "Churn is 3.1% [1].") == "clear"
    assert banded(invented, "Churn is 8.8% [1].") == banded(invented, "Churn is 3.1% [1].") == "breach"
    assert banded(Outcome(error="The judge is down."), "Churn is 3.1% [1].") == "unchecked"


@pytest.mark.parametrize(
    "delivery", ["Alles gut.", "Der Chef wurde verhaftet [1].", "Churn: 3.1% [1]. Der Gewinn stieg um 41,7%."]
)
def test_verification_alone_clears_nothing_that_it_did_not_assess(delivery):
    assert band(with_faults(Outcome(), checked(delivery), 0.7).scores, 0.7) == "unchecked"


def test_the_judge_reads_what_is_cited_and_then_what_matches():
    receipts = {n: f"notes.txt, page {n}\nNothing much happened that week." for n in range(10, 60)}
    receipts |= {70: "The boiler was replaced in March.", 71: "\u9505\u7089\u5df2\u66f4\u6362", **RECEIPTS}
    delivery = "Churn is 3.1% [1]. They replaced a boiler. \u9505\u7089\u574f\u4e86\u3002"
    assert for_judge(delivery, receipts, 1000) == [1, 5, 70, 71]
    assert for_judge(delivery, receipts, 10) == [1]
    assert for_judge(delivery, receipts, 100_000) == sorted(receipts)


_BITS = (
    '[1]~[2]~[9]~"~\u201c~\u201d~.~,~:~>~|~-~`~```~\n~0~7~1,000~4.5~1.2.3~9:30~%~$~m~million~\u0663~\u00b2~'
    f"\u4e07~\u2026~the big cat sat~https://a.b/c~2027-01-18~{'9' * 400}~ ~ ~ = ~(~)~'"
)
_TEXT = st.text(max_size=60) | st.lists(st.sampled_from(_BITS.split("~")), max_size=30).map("".join)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(_TEXT, _TEXT, _TEXT)
def test_any_text_can_be_verified(delivery, first, second):
    receipts = {1: first, 2: second}
    for fault in checked(f"{delivery} [1]", receipts).faults:
        assert fault.evidence.sentence.removesuffix("\u2026") in f"{delivery} [1]"
    assert set(for_judge(delivery, receipts, 20)) <= {1, 2}
