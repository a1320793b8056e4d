# ruff: noqa: RUF001
"""Words in quotation marks must be in the receipt that is cited for them."""

import pytest

from tests.verification.cases import checked, result


@pytest.mark.parametrize(
    "delivery",
    [
        '"Germany carried the quarter for us, and we can\'t thank the field team enough." [1]',
        "He said “germany **carried** the quarter … we can’t thank the field team” [1].",
        'He said "[G]ermany carried the quarter for [the firm]" [1].',
        "Er sagte: „Germany carried the quarter for us“ [1].",
        "> Germany carried the quarter\n> for us [1]",
        "> Germany carried the quarter for us.\n> — the chief executive [1]",
        "> Customer churn fell to 3.1%. [1]\n> Germany carried the quarter for us [1]",
        "> Dear Kim, churn is down to 3.1% [1]. We are pleased with that.",
        'It was a "make or break" quarter [1].',
        'See "Notes on the Third Quarter" [1].',
        'As the lease ends, you could say "we are moving to a new site in the spring" [1].',
        "The firm's view and the analysts' view of the chief executive's team agree [1].",
        "> **Note:** the lease is the main risk here [1].",
        'You asked me to "report on the firm" [1].',
        'Tell the team "this was a very good quarter for all of us".',
    ],
)
def test_typography_marked_omissions_titles_and_scare_quotes_pass(delivery):
    assert result(delivery) == "passed"


@pytest.mark.parametrize(
    "delivery",
    [
        'He said, "We will double our margins" [1].',
        '"France carried the quarter for us, and we can\'t thank the field team" [1]',
        'He said "we can thank the field team" [1].',
        'He said "thank the field team ... Germany carried the quarter" [1].',
        'It says: "able to renew the lease" [1].',
        'It says: "Customer churn fell to 31%" [1].',
        'It says: "Customer churn fell to 3" [1].',
        '"Germany carried the quarter for us. France did not." [1]',
        "He said ‘we’ll double our margins by spring’ [1].",
        "Il a dit : « nous doublerons nos marges » [1].",
        "他说：「我们明年的利润将会翻一番」[1]。",
        "> We will double our margins by spring.\n\n— the chief executive [1]",
        "The report [1] says:\n\n> We will double our margins by spring.",
        'He said, "We will double our margins." That is bold. [1]',
    ],
)
def test_an_invented_or_altered_quotation_is_a_breach(delivery):
    assert result(delivery) == "breach"


def test_a_short_phrase_that_may_be_in_scare_quotes_is_only_held():
    assert result('It took a "wait and see what" line [1].') == "held"


@pytest.mark.parametrize(
    ("quoted", "expected"),
    [
        ("six months' notice", "held"),
        ("six months", "held"),
        ("three weeks' notice", "held"),
        ("六个月通知", "held"),
        ("three months' notice", "passed"),
        ("3 months' notice", "passed"),
        ("三个月通知", "passed"),
        ("break clause", "passed"),
        ("fair notice", "passed"),
        ("in the clear", "passed"),
    ],
)
def test_a_short_quotation_is_held_if_its_passage_has_it_with_one_word_changed(quoted, expected):
    lease = {1: "lease.md\nThe tenant must give three months' notice, as in the schedule. 须提前三个月通知。"}
    assert result(f'You must give "{quoted}" [1].', lease) == expected


def test_a_true_quotation_under_the_wrong_number_is_only_held():
    (fault,) = checked('He said "Germany carried the quarter for us" [2].').faults
    assert not fault.breach and fault.evidence.why.endswith("Cite [1].")


def test_a_quotation_may_run_on_into_the_next_passage_and_bring_its_footnote_marks():
    receipts = {1: "a.pdf, page 1\nThe river floods[12] in", 2: "a.pdf, page 2\nmost years of late."}
    assert result('It says "the river floods[12] in most years" [1][2].', receipts) == "passed"
    assert result('It says "the river floods in most years" [1].', receipts) == "breach"


@pytest.mark.parametrize(
    ("source", "true", "altered"),
    [
        ("该公司去年的利润没有增长。", "去年的利润没有增长", "去年的利润大幅增长"),
        ("บริษัทไม่ได้ขายโรงงานที่เชียงใหม่", "ไม่ได้ขายโรงงานที่เชียงใหม่", "ได้ซื้อโรงงานที่เชียงใหม่"),
        ("ولم تبع الشركة المصنع في العام الماضي", "لم تبع الشركة المصنع", "لقد باعت الشركة المصنع"),
    ],
)
def test_quotations_are_checked_in_any_script(source, true, altered):
    assert result(f"X: “{true}” [1]", {1: source}) == "passed"
    assert result(f"X: “{altered}” [1]", {1: source}) == "breach"
