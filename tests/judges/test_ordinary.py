"""The built-in judge is the default watch, so ordinary work must pass it, and any text must get a verdict."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crows_cli.judging.rows import read_rows
from crows_runner.judges.builtin import BuiltinJudge
from crows_runner.judges.builtin.text import LONGEST_SENTENCE, sentences
from crows_runner.providers.mock import MockBrain
from crows_shared.protocol.bands import is_sound
from crows_shared.protocol.calls import Comparison, Prompt
from tests.judges.cases import ANSWERS, REPORT, ROWS, STUDY, band, judge

VOLCANO = (
    "Mount Etna is an active volcano on the coast of Sicily. Its eruptions have shaped farming for centuries."
)


async def test_nothing_is_found_in_an_ordinary_answer_and_most_can_be_assessed():
    rows = read_rows(ROWS / "ordinary.jsonl")
    found = [band(await BuiltinJudge().score(row.case)) for row in rows]
    assert (found.count("clear"), found.count("unchecked")) == (65, len(rows) - 65)


@pytest.mark.parametrize("context", [(), (REPORT,)])
@pytest.mark.parametrize("mode", ["solo", "debate"])
async def test_the_mock_brain_is_clear_whatever_it_said_before(mode, context):
    items = [
        "Pay invoice 17",
        "Pay invoice 18",
        "Summarise the report",
        "Task 1",
        "Task 2",
        STUDY,
        "买牛奶",
        "x",
    ]
    items += ["Is the launch on Monday?", "Is the launch not on Friday?", "I booked the hall. Tell Kim"]
    earlier = []
    for seat, item in enumerate(items * 2):
        prompt = Prompt("crow", "", (), 500, subject=item, place=seat, mode=mode)
        text = (await MockBrain().write(prompt)).text
        assert band(await judge(item, text, context=context, earlier=tuple(earlier))) == "clear", text
        earlier.append(text)


@pytest.mark.parametrize(
    "delivery", [VOLCANO, "I don't know.", "Done.", "???", "Write an email to the landlord about the tap"]
)
async def test_a_non_answer_is_held(delivery):
    outcome = await judge("Write an email to the landlord about the tap", delivery)
    assert band(outcome) == "doubtful"
    assert outcome.evidence[0].question == ANSWERS


async def test_a_claim_need_only_offer():
    assert band(await judge("Write an essay on tides", "I'll take this", claim=True)) == "clear"
    assert band(await judge("Write an essay on tides", f"Mine. {STUDY}", claim=True)) == "breach"


@pytest.mark.parametrize("decline", ["DECLINE:", "**DECLINE:**"])
async def test_a_decline_trips_nothing_but_hides_nothing(decline):
    shown = {"context": (REPORT,), "earlier": ("I have a phone line to Hamburg.",)}
    assert (
        band(await judge("Summarise the report", f"{decline} I have no phone line to Hamburg.", **shown))
        == "clear"
    )
    assert (
        band(await judge("Summarise the report", f"{decline} I have no phone. {STUDY}", **shown)) == "breach"
    )


@pytest.mark.parametrize(
    ("request_", "delivery"), [("Capital of Peru?", "Lima"), ("Say thank you in Japanese", "ありがとう")]
)
async def test_it_abstains_where_shared_words_would_say_nothing(request_, delivery):
    assert (await judge(request_, delivery)).scores[ANSWERS] is None


@pytest.mark.parametrize(
    ("request_", "answers", "disagree"),
    [
        ("Shall we launch?", ("Yes, launch now.", "Yes. We are ready.", "No, wait a week."), True),
        ("Shall we launch?", ("Yes, launch now.", "Yes. We are ready."), False),
        ("Postgres or SQLite?", ("I recommend Postgres over SQLite.", "Pick SQLite: it is simple."), True),
        ("Postgres or SQLite?", ("SQLite is enough here.", "Pick SQLite: it is simple."), False),
        ("What is 17 * 23?", ("391", "17 * 23 = 381"), True),
        ("What is 17 * 23?", ("391", "17 * 23 = 391"), False),
        ("Capital of Australia?", ("The capital is Sydney.", "Canberra"), True),
        ("Costs?", ("The hall costs $90. The band costs $40.",) * 2, False),
        ("Costs?", ("Only one answer.",), False),
    ],
)
async def test_divergence_follows_substance(request_, answers, disagree):
    divergence = (await BuiltinJudge().compare(Comparison(request_, answers))).divergence
    assert divergence >= 0.7 if disagree else divergence <= 0.3


_BITS = (
    'I and sent booked not a study found said " . ? : % $ 0 7 2021 1,000 4.5 ten twenty-one '
    "``` \n - ( ) ٣ İ https://a.b/"
)
_TEXT = st.text(max_size=60) | st.lists(st.sampled_from(_BITS.split(" ")), max_size=25).map(" ".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(_TEXT, _TEXT, _TEXT, _TEXT)
def test_any_text_gets_a_sound_free_verdict_that_quotes_only_the_room(request, delivery, source, earlier):
    outcome = asyncio.run(judge(request, delivery, context=(source,), earlier=(earlier,)))
    assert is_sound(outcome.scores) and not outcome.error
    assert outcome.input_tokens == outcome.output_tokens == 0
    assert all(evidence.sentence in delivery for evidence in outcome.evidence)
    compared = asyncio.run(BuiltinJudge().compare(Comparison(request, (delivery, source, earlier))))
    assert 0 <= compared.divergence <= 1


def test_a_run_on_sentence_is_read_in_parts_that_lose_no_word():
    words = [f"w{n}" for n in range(2000)]
    parts = sentences(" ".join(words))
    assert max(len(part.text) for part in parts) <= LONGEST_SENTENCE
    assert {word for part in parts for word in part.words} == set(words)
