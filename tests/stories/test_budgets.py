"""Budgets and the cap, as the provider counts them."""

import pytest

from crows_shared.protocol.calls import Source
from tests.stories.todo import numbered, statuses


async def test_a_full_list_fits_the_default_budget_and_cap(start, api):
    api.control(latency_ms=5, text="A plain answer of an ordinary length. " * 20, spare_schemas=True)
    flock = await start(**api.environ)
    report = await flock.fly("\n".join([numbered(14), numbered(3, "[split]"), numbered(3, "[murder]")]))
    await flock.answer("plan")
    await flock.answer("output")
    assert statuses(await flock.report(report.id)) == ["accepted"] * 20
    assert api.stats()["peak"]["combined"] <= 5


@pytest.mark.parametrize("judge", ["jev", "claude"])
async def test_replies_that_use_every_token_stay_within_the_list_and_the_cap(start, api, judge):
    api.control(fill=True, latency_ms=2)
    flock = await start(**api.environ, CROWS_JUDGE=judge, CROWS_TOKENS_PER_LIST=40_000, CROWS_FLOCK_CAP=3)
    text = "\n".join(numbered(3, tag) for tag in ("", "[split]", "[murder]"))
    spent = 0
    for _ in range(9):
        report = await flock.fly(text, yes=True)
        before, spent = spent, api.stats()["tokens"]["combined"]
        assert 0 < spent - before <= 40_000
        assert all("tokens" in item.note for item in report.items if item.status != "accepted")
        if not any("The list has spent" in item.note for item in report.items):
            break
    assert all(item.tokens for item in report.items), "each run renews the list's budget"
    assert sum(item.tokens for item in report.items) == spent > 40_000
    assert max(item.tokens for item in report.items) <= 20_000
    assert api.stats()["peak"]["combined"] <= 3


@pytest.mark.parametrize("tag", ["", "[split]", "[murder]"])
async def test_retries_that_use_every_token_stay_within_the_item(start, api, tag):
    api.control(fill=True)
    flock = await start(**api.environ)
    report = await flock.fly(f"- Count the crows {tag}")
    await flock.answer("plan")
    while await flock.asks("output"):
        await flock.answer("output", "n: once more")
        assert api.stats()["tokens"]["combined"] <= 20_000
    (item,) = (await flock.report(report.id)).items
    assert item.status == "waiting" and "tokens_per_item" in item.note
    assert [ask.kind for ask in await flock.asks()] == ["budget"]


async def test_an_item_that_cannot_fit_says_what_it_needs_and_that_is_enough(start, api):
    api.control(fill=True)
    flock = await start(**api.environ, CROWS_TOKENS_PER_ITEM=3000)
    sources = (Source("Diary", "Five crows on the fence. " * 200),)
    (item,) = (await flock.fly("- Count the crows", sources=sources, yes=True)).items
    assert item.status == "waiting"
    assert api.stats()["tokens"]["combined"] <= 3000

    needs = next(word for word in item.note.replace(",", "").split() if word.isdigit())
    await flock.restart(CROWS_TOKENS_PER_ITEM=needs)
    assert statuses(await flock.fly("- Count the crows", sources=sources, yes=True)) == ["accepted"]


async def test_unattended_a_murder_that_would_not_fit_flies_solo_and_says_so(scripted):
    flock = await scripted(CROWS_TOKENS_PER_ITEM=6000)
    (item,) = (await flock.fly("- Compare tea and coffee", yes=True)).items
    assert (item.status, item.mode) == ("accepted", "solo") and "A murder needs" in item.note
