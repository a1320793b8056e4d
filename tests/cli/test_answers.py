"""What is typed at a prompt, with the command attached to a running flock."""

import pytest

from crows_cli.terminal.keyboard import read_answer
from crows_shared.protocol.views import Answers

TWO = "Write a haiku\nCompare tea and coffee\n"


@pytest.fixture(autouse=True)
def _attached(crows, flock):
    crows.use(flock)
    crows.write(TWO)


async def test_only_y_approves_and_only_n_rejects(crows, flock):
    near_misses = ["yes", "Y", "no", "N", "not ok", "y please", "", "solo"]
    crows.write("".join(f"Write verse {letter}\n" for letter in "ABCDEFGHI"))
    ended = await crows("run", "todo.txt", "--json", typed="\n".join(["y", *near_misses, ""]))
    assert (ended.status, ended.statuses) == (1, ["waiting"] * 9)
    assert len(await flock.asks("output")) == 9
    assert list(await flock.trust()) == ["Sentry|triage/writing"]
    assert f"Using the flock at {flock.url}" in ended.err


async def test_closed_input_leaves_the_plans_open(crows, flock):
    ended = await crows("run", "todo.txt")
    assert ended.status == 1 and "2 asks left open" in ended.out
    assert len(await flock.asks("plan")) == 2


async def test_plans_may_be_answered_singly_or_cut_to_solo(crows):
    ended = await crows("run", "todo.txt", "--json", typed="each\nn\nsolo\ny\n")
    assert ended.statuses == ["rejected", "accepted"]
    assert ended.json["items"][1]["mode"] == "solo"


async def test_a_reason_earns_another_try(crows, flock):
    crows.write("Write a haiku\n")
    ended = await crows("run", "todo.txt", "--json", typed="y\nn too long\ny\n")
    assert ended.status == 0 and "revised" in ended.json["items"][0]["output"]
    assert [event.get("reason") for event in await flock.events("answered")] == [None, "too long", None]
    assert read_answer("n: too long") == read_answer("n:too long") == ("n", "too long")


async def test_a_batch_survives_one_plan_being_answered_elsewhere(crows, flock):
    run = await crows.start("run", "todo.txt", "--json")
    await run.says("Fly all 2?")
    await flock.owner.answer(Answers([(await flock.asks("plan"))[0].id], "n"))
    ended = await run.end("y\ny\n")
    assert ended.statuses == ["rejected", "accepted"]
    assert "settled elsewhere" in ended.err


async def test_a_paused_flock_says_so(crows, flock):
    await crows("pause")
    ended = await crows("run", "todo.txt", "--yes")
    assert ended.status == 1 and "crows resume" in ended.out
    await crows("resume")
    await flock.quiet()
    assert len(await flock.events("finished")) == 2


async def test_hostile_text_stays_text_on_the_terminal(crows):
    crows.write("Write \x1b]0;pwned\x07 [bold]this[/nope] \x9b2J\u202e down\n")
    ended = await crows("run", "todo.txt", typed="y\ny\n")
    shown = ended.out + ended.err + (await crows("log")).out + crows.read()
    assert r"\x1b]0;pwned\x07 [bold]this[/nope]" in ended.err
    assert not set(shown) & set("\x1b\x07\x9b\u202e")


async def test_d_sends_a_murder_that_disagreed_on_to_debate(crows):
    crows.write("Write a haiku\nCompare tea and coffee\n")
    ended = await crows("run", "todo.txt", "--json", typed="y\nd\nd\ny\n")
    assert [(item["mode"], item["status"]) for item in ended.json["items"]] == [
        ("solo", "waiting"),
        ("debate", "accepted"),
    ]
