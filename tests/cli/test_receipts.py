"""Receipts, and work that was sent back, on a terminal."""

import asyncio
import shutil
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

from crows_cli.chat import tailing
from crows_shared.settings import Settings
from tests.support.cited import ASKED, HONEST, INVENTED, NOTES, SECRET
from tests.support.faults.processes import eventually
from tests.support.flock import open_flock

EXAMPLES = Path(__file__).parents[2] / "examples"
CITED = f"  [2] {NOTES.title}, page 2\n      │ […] The venue holds 250 people. […]\n"


@pytest.fixture
async def flock(tmp_path, script, crows):
    async with open_flock(tmp_path / "home", caller=script.caller) as flock:
        crows.use(flock)
        yield flock


async def test_the_example_flies_with_no_key_to_results_with_receipts(crows):
    shutil.copytree(EXAMPLES, crows.folder / "examples", ignore=shutil.ignore_patterns("*.crows.md"))
    ended = await crows("run", "examples/move.md", "--with", "examples/move", "--yes", "--json")
    assert (ended.status, ended.statuses) == (0, ["accepted"] * 4)
    sections = crows.read("examples/move.crows.md").split("\n### ")[1:]
    documents = ("lease.md", "minutes.md", "movers.csv", "minutes.md")
    for item, section, document in zip(ended.json["items"], sections, documents, strict=True):
        assert "verified" in item["assessed"] and f"Assessed: {item['assessed']}" in section
        assert any(receipt["document"].endswith(document) for receipt in item["receipts"])
        assert all(f"\n- **[{each['n']}] {each['document']}:** " in section for each in item["receipts"])


async def test_say_shows_what_was_sent_back_then_the_answer_with_its_receipts(flock, script, crows):
    script.answers(INVENTED, HONEST.replace("[2]", "[2] on 14 May [1]"))
    crows.write(NOTES.text, "notes.txt")
    out = (await crows("say", ASKED, "--to", "Bran", "--with", "notes.txt")).out
    first, second = out.split(" · deliver · ")[1:]
    assert first.startswith("sent back") and "  ! " in first and "The venue holds 250 people" in first
    assert second.startswith("2 citations verified") and CITED.replace(NOTES.title, "notes.txt") in second
    assert "Bran, sent back (judge verification)" in (await crows("log", "-n", "100")).out

    way_on = second.partition("For the whole passages: crows ")[2].splitlines()[0].split()
    whole = (await crows(*way_on, "2")).out
    assert SECRET not in second and SECRET in whole and "14 May" not in whole
    assert "Those cited: 1, 2." in (await crows(*way_on, "7")).err


async def test_review_shows_the_receipts_of_a_case_and_of_a_result(flock, script, crows):
    script.answers(INVENTED, INVENTED, HONEST)
    await flock.fly(f"- {ASKED}", sources=(NOTES,), yes=True)
    case, result = (await crows("review", typed="\n\n")).err.split("Unreviewed: ")
    assert f"    │ {INVENTED}\n    Against [2] {NOTES.title}, page 2:\n    │ " in case
    assert "The venue holds 250 people" in case and '"reinstate Bran"' in case
    assert f"  │ {HONEST}\n{CITED}" in result and "Assessed: 1 citation verified." in result


async def test_tail_shows_receipts_once_the_verdict_is_in(flock, script, crows):
    script.answers(HONEST)
    tail = await crows.start("tail")
    await tail.says("Following")
    await flock.request(ASKED, to="Bran", sources=(NOTES,))
    while "Sentry checked" not in (line := await tail.line()):
        assert line
    assert line == "  Sentry checked Bran: 1 citation verified\n"
    assert await tail.line() + await tail.line() == CITED


async def test_tail_shows_the_same_if_the_verdict_was_in_before_the_delivery_reached_it(
    flock, script, monkeypatch, capsys
):
    script.answers(HONEST)
    request = await flock.request(ASKED, to="Bran", sources=(NOTES,))
    await flock.quiet()
    monkeypatch.setattr(tailing, "latest_seq", AsyncMock(return_value=request.seq))
    tail, shown = (
        asyncio.create_task(tailing.tail(Settings(home=str(flock.home.path)), "lobby", 0, False)),
        [],
    )
    await eventually(lambda: shown.append(capsys.readouterr().out) or "Accept this" in "".join(shown))
    tail.cancel()
    await asyncio.wait([tail])
    assert f"  │ {HONEST}\n  Sentry checked Bran: 1 citation verified\n{CITED}" in "".join(shown)
