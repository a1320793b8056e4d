"""A limit that work runs into asks the owner, and only the owner raises it."""

import pytest

from crows_shared.protocol.calls import Outcome
from tests.stories.todo import numbered, statuses
from tests.support.scripted import FAIR

LONG = "- Write a summary\n" + "  The crows came back in March, as they do each year.\n" * 580


async def test_a_plan_shows_its_need_and_price_and_a_yes_grants_it_to_that_item(start, api):
    flock = await start(CROWS_TOKENS_PER_ITEM=10_000, **api.environ)
    report = await flock.fly(LONG)
    (ask,) = await flock.asks()
    assert "It needs a budget of" in ask.text and "about $" in ask.plan.needs
    await flock.answer("plan")
    await flock.answer("output")
    (item,) = (await flock.report(report.id)).items
    assert item.status == "accepted" and item.tokens > 10_000
    assert (await flock.owner.limits()).limits["tokens_per_item"] == 10_000


async def test_yes_on_the_command_line_grants_nothing(flock, script):
    for _ in range(2):
        report = await flock.fly(LONG, yes=True)
        assert [ask.kind for ask in await flock.asks()] == ["budget"] and not script.prompts("crow")
    await flock.answer("budget")
    assert statuses(await flock.report(report.id)) == ["accepted"]


async def test_a_no_leaves_an_item_for_the_next_run_and_asks_no_more(flock):
    report = await flock.fly(LONG, yes=True)
    await flock.answer("budget", "n")
    assert (statuses(await flock.report(report.id)), await flock.asks()) == (["waiting"], [])


async def test_a_list_that_runs_out_asks_once_for_all_that_is_left(scripted, script):
    flock = await scripted(CROWS_TOKENS_PER_LIST=8000)
    script.answer = lambda prompt: Outcome("scripted", FAIR, input_tokens=1000, output_tokens=400)
    report = await flock.fly(numbered(12), yes=True)
    assert 0 < statuses(report).count("accepted") < 12
    (ask,) = await flock.asks()
    assert "this list" in ask.question
    await flock.answer("budget")
    assert statuses(await flock.report(report.id)) == ["accepted"] * 12


async def test_a_revision_that_needs_more_asks_first_and_a_no_keeps_the_result(flock, script):
    script.answers(Outcome("scripted", FAIR, input_tokens=18_000))
    await flock.request("How long do crows live?", to="Bran")
    await flock.answer("output", "r in 2,000 words")
    assert [ask.kind for ask in await flock.asks()] == ["budget"]
    await flock.answer("budget", "n")
    assert [(ask.kind, ask.shown) for ask in await flock.asks()] == [("output", FAIR)]


async def test_a_limit_changes_at_once_outlasts_a_restart_and_yields_to_its_setting(flock):
    report = await flock.fly(LONG, yes=True)
    status, body = await flock.http("POST", "/api/limits", {"tokens_per_item": 90_000})
    assert (status, body["changed"]) == (200, {"tokens_per_item": 20_000})
    assert (statuses(await flock.report(report.id)), await flock.asks()) == (["accepted"], [])
    await flock.restart()
    assert (await flock.get("/api/status"))["limits"]["CROWS_TOKENS_PER_ITEM"] == 90_000
    await flock.restart(CROWS_TOKENS_PER_ITEM=30_000)
    assert (await flock.get("/api/limits"))["limits"]["tokens_per_item"] == 30_000


@pytest.mark.parametrize(
    "changes", [{}, {"token": 1}, {"flock_cap": 9, "max_items": 0}, {"flock_cap": 1.5}, [1]]
)
async def test_a_wrong_limit_changes_nothing(flock, changes):
    assert (await flock.http("POST", "/api/limits", changes))[0] in (400, 404)
    assert (await flock.get("/api/limits"))["changed"] == {}


async def test_all_flies_a_long_list_to_its_end(flock, script):
    script.answer = lambda prompt: Outcome("scripted", FAIR, input_tokens=1500, output_tokens=500)
    report = await flock.fly(numbered(60), yes=True, all=True)
    assert statuses(report) == ["accepted"] * 60 and sum(item.tokens for item in report.items) > 100_000


async def test_the_days_money_stops_a_list_until_the_owner_allows_more(start, api):
    api.control(text="A plain answer of an ordinary length. " * 100, spare_schemas=True)
    flock = await start(**api.environ, CROWS_DOLLARS_PER_DAY=0.1)
    report = await flock.fly(numbered(12), yes=True, all=True)
    budget = await flock.owner.budget()
    assert 0 < statuses(report).count("accepted") < 12 and 0 < budget.total.cost <= budget.today <= 0.1
    (ask,) = await flock.asks("budget")
    assert ask.question.startswith("Allow another $0.10 today?")
    while await flock.asks("budget"):
        await flock.answer("budget")
    assert statuses(await flock.fly(numbered(12), yes=True, all=True)) == ["accepted"] * 12
