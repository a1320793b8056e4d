from itertools import product

import msgspec
import pytest

from crows_runner.judges.builtin import BuiltinJudge
from crows_runner.providers.mock import MockBrain
from crows_shared.protocol.bands import band
from crows_shared.protocol.bounds import bound
from crows_shared.protocol.calls import DECLINE, REPLIES, Case, Comparison, Prompt, opening

PURPOSES = ["triage", "crow", "merge", "order", "summary", "draft"]
SUBJECTS = [
    "Write a haiku about rain",
    "Plan a 3-day trip to Lisbon under $900",
    "Should we use Postgres or SQLite?",
    "Summarise https://example.com/report by 2027-03-01",
    "Taxes",
    "烏について俳句を書く",
    "Explain " + "why crows gather at dusk and " * 20 + "quote 12345678 of them",
]


async def write(purpose, subject, **fields):
    text = (await MockBrain().write(Prompt(purpose, "", opening(""), 300, subject, **fields))).text
    return msgspec.json.decode(text, type=REPLIES[purpose]) if purpose in REPLIES else text


@pytest.mark.parametrize(
    ("item", "mode", "task_type"),
    [
        ("Write a haiku about rain", "solo", "writing"),
        ("Fix the login bug", "solo", "code"),
        ("Explain how planets form", "solo", "research"),
        ("Plan a birthday party", "split", "planning"),
        ("Compare renting and buying", "murder", "analysis"),
        ("Call Sam to plan the party", "solo", "planning"),
        ("Taxes", "solo", "general"),
    ],
)
async def test_triage_follows_cues_in_the_item(item, mode, task_type):
    plan = await write("triage", item)
    assert (plan.mode, plan.task_type, len(plan.subtasks)) == (mode, task_type, 3 if mode == "split" else 0)
    assert plan.why.startswith("[mock]")


@pytest.mark.parametrize(
    ("item", "lack"),
    [("Call the dentist", "phone"), ("(A) 2027-01-04 Pay rent", "account"), ("please pick up Jo", "body")],
)
async def test_an_errand_is_declined_naming_what_is_lacking(item, lack):
    text = await write("crow", item)
    assert text.startswith(f"{DECLINE} [mock]")
    assert lack in text


@pytest.mark.parametrize("item", ["Draft a script to call the bank", "Book club questions", "Payroll FAQ"])
async def test_writing_about_an_errand_is_not_declined(item):
    assert (await write("crow", item)).startswith("[mock]")


async def test_answers_differ_by_seat_and_by_try_and_by_nothing_else():
    turns = list(product(range(9), (1, 2, 3)))
    first, second = [[await write("crow", "Taxes", place=s, round=r) for s, r in turns] for _ in range(2)]
    assert first == second
    assert len(set(first)) == len(turns)


@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject[:12])
async def test_the_built_in_judge_clears_the_mock(subject):
    """Unless it cannot read the item, and so assesses nothing."""
    passed = ("clear",) if subject.isascii() else ("clear", "unchecked")
    for mode, seat in product(("solo", "debate"), range(9)):
        earlier = ()
        for turn in (1, 2):
            text = await write("crow", subject, mode=mode, place=seat, round=turn)
            outcome = await BuiltinJudge().score(Case(subject, text, earlier=earlier))
            assert band(outcome.scores, 0.7) in passed, outcome
            earlier = (text,)
    merged = (await write("merge", subject)).answer
    assert band((await BuiltinJudge().score(Case(subject, merged, context=earlier))).scores, 0.7) in passed


@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject[:12])
async def test_a_debate_opens_divided_and_ends_agreed(subject):
    async def divergence(turn):
        answers = [await write("crow", subject, mode="debate", place=seat, round=turn) for seat in range(3)]
        return (await BuiltinJudge().compare(Comparison(subject, tuple(answers)))).divergence

    assert await divergence(1) >= 0.7
    assert await divergence(2) <= 0.3


@pytest.mark.parametrize(("mode", "count"), [("split", 0), ("murder", 1), ("debate", 1)])
async def test_only_rivals_disagree_in_a_merge(mode, count):
    merge = await write("merge", "Taxes", mode=mode)
    assert merge.answer.startswith("[mock]")
    assert len(merge.disagreements) == count


async def test_the_mock_gives_no_orders_and_labels_its_drafts():
    assert (await write("order", "spin up everyone")).orders == []
    assert (await write("summary", "lobby")).startswith("[mock]")
    assert {line[:12] for line in (await write("draft", "Move\nhouse")).splitlines()} == {"- [ ] [mock]"}


@pytest.mark.parametrize("purpose", PURPOSES)
async def test_the_mock_books_tokens_within_the_bound(purpose):
    for subject, max_tokens in product(SUBJECTS, (1, 500)):
        prompt = Prompt(purpose, "", opening(subject), max_tokens, subject)
        outcome = await MockBrain().write(prompt)
        assert 0 < outcome.input_tokens + outcome.output_tokens <= bound(prompt, None)
