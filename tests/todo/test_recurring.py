"""When an item that repeats is due again. 15 January 2027 is a Friday."""

from datetime import date

import pytest

from crows_shared.todo import recurring

FRIDAY = date(2027, 1, 15)


@pytest.mark.parametrize(
    ("mark", "due"),
    [
        ("rec:d", "2027-01-16"),
        ("rec:10d", "2027-01-25"),
        ("rec:2b", "2027-01-19"),
        ("rec:1w +garden", "2027-01-22"),
        ("rec:3m", "2027-04-15"),
        ("rec:1y", "2028-01-15"),
        ("rec:1w due:2027-01-04", "2027-01-22"),
        ("rec:+1w due:2027-01-04", "2027-01-18"),
        ("rec:1w due:2027-01-20", "2027-01-27"),
        ("rec:+1m due:2026-10-31", "2027-01-31"),
        ("rec:+1m due:2027-01-31", "2027-02-28"),
        ("rec:+1w t:2027-01-11 due:2027-01-14", "2027-01-18"),
        ("rec:1w due:2027-02-30", "2027-01-22"),
        ("🔁 every day", "2027-01-16"),
        ("🔁\ufe0f daily #home", "2027-01-16"),
        ("🔁 every 3 days ⏫", "2027-01-18"),
        ("🔁 every weekday", "2027-01-18"),
        ("🔁 every Monday", "2027-01-18"),
        ("🔁 every tue, thurs at 9:30am", "2027-01-19"),
        ("🔁 every week on Tuesday, Saturday", "2027-01-16"),
        ("🔁 every other week", "2027-01-29"),
        ("🔁 every 2 weeks on Monday 📅 2027-01-11", "2027-01-25"),
        ("🔁 every week 📅 2027-01-05", "2027-01-19"),
        ("🔁 every week when done 📅 2027-01-05", "2027-01-22"),
        ("🔁 every month on the 1st", "2027-02-01"),
        ("🔁 every month on the last", "2027-01-31"),
        ("🔁 every month on the last Friday", "2027-01-29"),
        ("🔁 every 6 months on the 2nd Wednesday", "2027-07-14"),
        ("🔁 every April and December on the 1st and 24th", "2027-04-01"),
        ("🔁 every year 📅 2024-02-29", "2027-02-28"),
        ("[repeat:: every week] [due:: 2027-01-05]", "2027-01-19"),
    ],
)
def test_an_item_that_is_left_as_it_is_falls_due_by_its_rule(mark, due):
    text = f"Write the report {mark}"
    assert str(recurring.due_again(text, text, FRIDAY)) == due


@pytest.mark.parametrize(
    "mark", ["rec:often", "rec:0d", "🔁 every blue moon", "🔁 every", "🔁 every week on the 3rd"]
)
def test_a_rule_that_cannot_be_read_is_never_due(mark):
    text = f"Write the report {mark}"
    assert recurring.repeats(text) and not recurring.rule(text)
    assert recurring.due_again(text, text, FRIDAY) is None


@pytest.mark.parametrize("text", ["🔁 Rework the retry loop", "Read prec:1w", "Pay the rent due:2027-01-01"])
def test_other_items_do_not_repeat(text):
    assert not recurring.repeats(text) and recurring.undated(text) == text


def test_a_date_that_has_moved_on_is_the_next_unless_the_last_result_covers_it():
    was = "Report rec:1m due:2027-01-08"
    assert recurring.due_again("Report rec:1m due:2027-01-20", was, FRIDAY) == date(2027, 1, 20)
    assert recurring.due_again("Report rec:1m due:2027-01-15", was, FRIDAY) == date(2027, 2, 15)
    assert recurring.due_again(*["Report rec:1y due:9999-12-31"] * 2, FRIDAY) is None


@pytest.mark.parametrize(
    "copies",
    [
        ("(A) 2027-01-01 Report rec:1w due:2027-01-08", "2027-01-09 Report rec:1w due:2027-01-16 pri:A"),
        ("Report 🔁 every week 🆔 a1 📅 2027-01-08", "Report 🔁 every week \u2795 2027-01-09 📅 2027-01-15"),
    ],
)
def test_each_copy_that_an_app_writes_is_the_same_task(copies):
    assert len(set(map(recurring.undated, copies))) == 1
