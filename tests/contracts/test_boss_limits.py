"""Limits that ask, with Boss alone: an item's tokens, a list's, and the day's money."""

from datetime import date, timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import astuple

from crows_boss import dispatch
from crows_shared.protocol.events import (
    Answered,
    Asked,
    Cancelled,
    Cleared,
    Crewed,
    DayBegun,
    Finished,
    Limited,
    Listed,
    Planned,
    Posted,
    Released,
    Stalled,
)
from tests.support.alone import PRICED, like, saying
from tests.support.offers import offer_in
from tests.support.records import enrolled, request, sent

once = pytest.mark.parametrize("way", ["plainly"])
JOBS = ["j0000", "j0001", "j0002"]


def only(kind, events):
    return [event for event in events if type(event) is kind]


def jobs(kind, events):
    return sorted(event.job for event in only(kind, events))


def is_as_shown(ask):
    return astuple(ask.grant) == offer_in(f"{ask.text} {ask.shown}")


async def answer(boss, ask, approved):
    await boss.write("gateway", Answered((ask.id,), approved))
    return await boss.out()


async def planned(boss, count=1, mode="solo", **terms):
    await boss.write("gateway", sent(*["One", "Two", "Three"][:count], **terms))
    await boss.out()
    await boss.write("sentry", *(Planned(job, mode, "general", "So.") for job in JOBS[:count]))
    return await boss.out()


# An item's tokens


async def test_a_plan_shows_its_need_and_price_and_a_yes_grants_just_that(alone):
    boss = await alone("boss", models=PRICED, CROWS_TOKENS_PER_ITEM=2000)
    crewed, plan = await planned(boss)
    assert plan == like(Asked, kind="plan", shown=saying(f"{plan.grant.item:,} tokens (about $", "is 2,000"))
    assert 2000 < crewed.needs <= plan.grant.item and is_as_shown(plan)
    assert only(Released, await answer(boss, plan, True))
    assert boss.state.budgets["j0000"].granted == plan.grant.item
    assert boss.state.runs["list-a"].granted == plan.grant.item - 2000


@once
async def test_a_plan_that_fits_grants_nothing(alone):
    assert await planned(await alone("boss")) == [like(Crewed, needs=0), like(Asked, grant=None)]


async def test_a_run_with_yes_grants_nothing_and_after_a_no_the_item_waits_unasked(alone):
    boss = await alone("boss", CROWS_TOKENS_PER_ITEM=2000)
    *before, ask = await planned(boss, yes=True)
    assert before == [like(Crewed), Cleared("j0000"), like(Stalled, lacks="budget")]
    assert ask == like(Asked, kind="budget", job="j0000") and is_as_shown(ask)
    assert await answer(boss, ask, False) == [like(Stalled, lacks="budget", why=saying("tokens_per_item"))]


@once
async def test_with_yes_a_murder_that_fits_only_as_a_solo_flies_solo_and_says_so(alone):
    events = await planned(await alone("boss", CROWS_TOKENS_PER_ITEM=6000), mode="murder", yes=True)
    assert only(Crewed, events) == [like(Crewed, mode="solo", note=saying("murder needs", "6,000"))]
    assert (len(only(Released, events)), only(Asked, events)) == (1, [])


async def test_a_raised_limit_withdraws_the_ask_and_the_item_flies(alone):
    boss = await alone("boss", CROWS_TOKENS_PER_ITEM=2000)
    await planned(boss, yes=True)
    await boss.write("gateway", Limited("tokens_per_item", 9000, 2000))
    assert only(Released, await boss.out())
    assert (boss.state.asks, boss.state.budgets["j0000"].granted) == ({}, 0)


@once
async def test_a_crows_request_never_asks_for_more(alone):
    boss = await alone("boss", CROWS_TOKENS_PER_ITEM=2000)
    await boss.write("gateway", enrolled("Ash"), Posted("r1", "lobby", "Ash", "request", "Why?", "Bran"))
    assert await boss.out() == [like(Crewed), like(Finished, status="waiting", note=saying("2,000"))]


# A list's tokens


async def short_list(alone):
    boss = await alone("boss", CROWS_TOKENS_PER_LIST=1000)
    events = await planned(boss, 3, yes=True)
    (ask,) = only(Asked, events)
    assert jobs(Stalled, events) == JOBS
    assert ask == like(Asked, kind="budget", text=saying("this list")) and is_as_shown(ask)
    return boss, ask


async def test_a_list_asks_once_for_all_its_items(alone):
    boss, ask = await short_list(alone)
    events = await answer(boss, ask, True)
    assert only(Released, events) and not only(Asked, events)
    assert [job.stalled for job in boss.state.jobs.values()] == [""] * 3
    assert boss.state.runs["list-a"].granted == ask.grant.run


async def test_and_one_no_is_for_all_of_them(alone):
    boss, ask = await short_list(alone)
    assert {type(event) for event in await answer(boss, ask, False)} == {Stalled}
    assert [job.lacks for job in boss.state.jobs.values()] == ["budget"] * 3


async def test_another_item_asks_when_the_one_that_did_is_called_off(alone):
    boss, first = await short_list(alone)
    await boss.write("gateway", Cancelled((first.job,)))
    (second,) = only(Asked, await boss.out())
    assert (list(boss.state.asks), second.job != first.job) == ([second.id], True)


@once
async def test_a_lowered_limit_binds_what_a_list_already_holds(alone):
    boss = await alone("boss", CROWS_FLOCK_CAP=1)
    (first,) = only(Released, await planned(boss, mode="murder", yes=True))
    await boss.write("gateway", Limited("tokens_per_list", 500, 100_000))
    await boss.land(first.flight, text="Eight.", input_tokens=first.reserved)
    events = await boss.out()
    assert (only(Released, events), only(Asked, events)) == ([], [like(Asked, kind="budget")])


@once
async def test_all_flies_every_item_with_an_items_budget_for_each(alone):
    boss = await alone("boss", CROWS_MAX_ITEMS=1)
    await boss.write("gateway", sent("One", "Two", "Three", all=True))
    assert await boss.out() == [like(Listed, rows=lambda rows: [r.job for r in rows] == JOBS, granted=60_000)]


# The day's money


@once
async def test_free_models_keep_no_count_of_days(alone):
    boss = await alone("boss", CROWS_DOLLARS_PER_DAY=0.01)
    await boss.write("gateway", request(to="Bran"))
    events = await boss.out()
    assert (only(DayBegun, events), only(Released, events)) == ([], [like(Released, dollars=0)])


@pytest.fixture
def calendar(monkeypatch):
    """Boss's date is `calendar.today`."""
    calendar = SimpleNamespace(today=date(2030, 1, 31), fromtimestamp=lambda _: calendar.today)
    monkeypatch.setattr(dispatch, "date", calendar)
    return calendar


async def out_of_money(alone):
    """One flight has had the day's money, and two more wait."""
    boss = await alone("boss", models=PRICED, CROWS_DOLLARS_PER_DAY=0.025)
    await boss.write("gateway", *(request(f"r{number}", to="Bran") for number in range(3)))
    events = await boss.out()
    (first,) = only(Released, events)
    assert (only(DayBegun, events), only(Asked, events)) == ([DayBegun("2030-01-31")], [])
    await boss.land(first.flight, text="Eight.", input_tokens=100, output_tokens=1000)
    events = await boss.out()
    (ask,) = only(Asked, events)
    assert boss.state.today.spent == pytest.approx(0.0153)
    assert only(Stalled, events) == [like(Stalled, lacks="money")] * 2
    assert ask == like(Asked, kind="budget", nest="lobby", job="", text=saying("$0.03")) and is_as_shown(ask)
    return boss, ask


async def test_the_days_money_is_asked_for_once_and_a_yes_adds_what_was_shown(alone, calendar):
    boss, ask = await out_of_money(alone)
    assert await answer(boss, ask, True) == [like(Released)] * 2
    assert boss.state.today.granted == 0.03


@pytest.mark.parametrize("refused", [True, False])
async def test_otherwise_work_goes_on_tomorrow(alone, calendar, refused):
    boss, ask = await out_of_money(alone)
    assert not refused or await answer(boss, ask, False) == []
    calendar.today += timedelta(days=1)
    assert await boss.out(at_least=2) == [DayBegun("2030-02-01"), like(Released)]
    assert (boss.state.today.spent, boss.state.asks) == (0, {})


@once
async def test_after_a_no_only_the_owners_own_work_asks_for_money_again(alone, calendar):
    boss, ask = await out_of_money(alone)
    await answer(boss, ask, False)
    await boss.write("gateway", enrolled("Ash"), Posted("a1", "lobby", "Ash", "request", "Why?", "Bran"))
    events = await boss.out()
    assert (jobs(Stalled, events), only(Asked, events)) == (["a1"], [])
    await boss.write("gateway", request("r9", to="Bran"))
    assert only(Asked, await boss.out()) == [like(Asked, kind="budget", job="")]
