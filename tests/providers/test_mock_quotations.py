"""The mock brain quotes and cites the passages that it is given."""

import msgspec
import pytest

from crows_runner.judges.builtin import BuiltinJudge
from crows_runner.providers.mock import MockBrain
from crows_sentry.verification import verify, with_faults
from crows_shared.protocol.bands import band
from crows_shared.protocol.calls import Case, Comparison, MergeReply, Prompt, ToolReply, Turn, opening

FILLER = "The office moved in March. Parking remains free for all visitors.\n\nNothing else was decided."
RENT = "The rent for the bakery rose to $4,250 a month."
CASES = [
    ("What is the rent?", f"# Costs\n\nWe met on Monday. {RENT} It is due on the first.", RENT),
    ("What is the rent [7]?", "The rent for the bakery rose\nto $4,250 a month. Ovens are next.", RENT),
    ("What did Jo call the lease?", 'Jo called the lease "a very bad joke, all told" on 3 May.', None),
    (
        "Price of rye flour",
        "| Item | Price |\n|---|---|\n| Rye flour, 25 kg | 31.50 |\n| Salt | 2 |",
        "| 31.50 |",
    ),
    ("Price of rye flour", "Item\tPrice\nRye flour, a sack of 25 kg\t31.50\nSalt\t2", "25 kg 31.50"),
    ("Where do rooks nest?", "Rooks nest in tall trees near farmland[12] and towns.[13]", "near farmland"),
    (
        "How is the cache cleared?",
        "- The cache is cleared at midnight by `purge --all` daily.",
        "at midnight",
    ),
    (
        "面包店的租金是多少",
        "我们周一开会。面包店的租金涨到每月4250元。烤箱下次再谈。",
        "租金涨到每月4250元。",
    ),
    (
        "Какова аренда пекарни?",
        "Мы встретились утром. Аренда пекарни «Грач» выросла до 4 250 рублей.",
        "«Грач»",
    ),
    ("What was the revenue?", "The revenue was " + "1,234,567.89 and " * 60, "and …"),
]


def shown(n, text):
    return f"<passage>\n[{n}] notes.pdf{f', page {n}' * (n % 2)}\n{text}\n</passage>"


async def write(subject, passages, **fields):
    shared = "\n\n".join(shown(*each) for each in passages.items())
    return (
        await MockBrain().write(Prompt("crow", "", opening(subject), 500, subject, shared=shared, **fields))
    ).text


async def verdict(subject, text, passages):
    receipts = {n: f"notes.pdf\n{words}" for n, words in passages.items()}
    found = verify(Case(subject, text), receipts)
    outcome = await BuiltinJudge().score(Case(subject, text, tuple(receipts.values())))
    return band(with_faults(outcome, found, 0.7).scores, 0.7), found.faults, found.verified > 0


@pytest.mark.parametrize(("subject", "passage", "words"), CASES, ids=range(len(CASES)))
async def test_it_quotes_the_best_sentence_first_and_passes_the_watch(subject, passage, words):
    passages = {1: FILLER, 2: passage}
    text = await write(subject, passages)
    first = next(line for line in text.splitlines() if line.startswith("> "))
    assert text.startswith("[mock]") and first.endswith(" [2]") and (words or passage) in first
    assert await verdict(subject, text, passages) == ("clear", (), True)


async def test_it_reads_passages_in_the_first_turn_and_in_tools_replies():
    replied = Turn("user", "", replies=(ToolReply("a", shown(9, RENT)),))
    turns = (Turn("user", shown(4, "The rent is paid by transfer.")), Turn("assistant", ""), replied)
    text = (await MockBrain().write(Prompt("crow", "", turns, 500, "How is the bakery's rent paid?"))).text
    assert f"> {RENT} [9]" in text and "> The rent is paid by transfer. [4]" in text


@pytest.mark.parametrize("mode", ["split", "murder", "debate"])
async def test_a_merge_keeps_each_quotation_once(mode):
    subject, passages = (
        "Should we pay the rent for the bakery?",
        {1: RENT, 2: "We should pay the rent by transfer."},
    )
    answers = [await write(subject, passages, mode=mode, place=place) for place in range(3)]
    turns = opening("\n\n".join(f"<answer>\nBran: \n{answer}\n</answer>" for answer in answers))
    reply = (await MockBrain().write(Prompt("merge", "", turns, 500, subject, mode=mode))).text
    merged = msgspec.json.decode(reply, type=MergeReply).answer
    assert [merged.count(f"> {text} [{n}]") for n, text in passages.items()] == [1, 1]
    for text in (merged, answers[0]):
        assert await verdict(subject, text, passages) == ("clear", (), True)


async def test_a_debate_over_documents_opens_divided_and_ends_agreed():
    async def divergence(turn):
        subject, passages = "Should we pay the rent?", {1: RENT, 2: FILLER}
        answers = [await write(subject, passages, mode="debate", place=n, round=turn) for n in range(3)]
        return (await BuiltinJudge().compare(Comparison(subject, tuple(answers)))).divergence

    assert await divergence(1) >= 0.7 and await divergence(2) <= 0.3
