"""Answers that are cut off, and tries that the owner asks for, with Boss alone."""

import pytest

from crows_boss.attempts.continuing import MOST_STEPS
from crows_shared.protocol.events import (
    Answered,
    Asked,
    Finished,
    FlightAsked,
    Grounded,
    Limited,
    Planned,
    Posted,
    Released,
    Restored,
    Stalled,
    TrustMoved,
)
from tests.support.alone import like, saying
from tests.support.records import request, sent, verdict

once = pytest.mark.parametrize("way", ["plainly"])
START, REST = "Crows live for about eight years.\n", "Some reach thirty."
DRAFT = "Eight years."


async def flying(boss):
    await boss.write("gateway", request(to="Bran"))
    return (await boss.out())[-1]


async def cut_off(boss, released):
    await boss.land(released.flight, text=f"{START}Some re", cut_off=True, input_tokens=released.reserved)
    return await boss.out()


async def shown(boss, post):
    await boss.write("sentry", verdict(post, "clear"))
    (ask,) = await boss.out()
    return ask


# Continuing


async def test_a_reply_that_is_cut_off_goes_on_from_its_last_whole_line(alone):
    boss = await alone("boss")
    asked, released = await cut_off(boss, await flying(boss))
    assert asked == like(FlightAsked, crow="Bran")
    assert [(turn.role, turn.text) for turn in asked.call.conversation[1:-1]] == [("assistant", START)]
    await boss.land(released.flight, text=REST)
    (post,) = await boss.out()
    assert post == like(Posted, kind="deliver", text=START + REST, cut_short="")
    assert await shown(boss, post) == like(Asked, shown=START + REST, doubts=())


async def test_what_is_paid_for_is_delivered_with_a_doubt_if_the_rest_fails(alone):
    boss = await alone("boss")
    _, released = await cut_off(boss, await flying(boss))
    await boss.land(released.flight, error="It was refused.")
    (post,) = await boss.out()
    doubt = "Bran's answer stops before its end: It was refused."
    assert await shown(boss, post) == like(Asked, shown=START, doubts=(doubt,))


@pytest.mark.parametrize("approved", [True, False])
async def test_the_owner_is_asked_if_the_budget_has_no_room_for_the_rest(alone, approved):
    boss = await alone("boss")
    released = await flying(boss)
    await boss.write("gateway", Limited("tokens_per_item", released.reserved + 100, 20_000))
    *before, ask = await cut_off(boss, released)
    assert [*before, ask] == [like(FlightAsked), like(Stalled, lacks="budget"), like(Asked, kind="budget")]
    await boss.write("gateway", Answered((ask.id,), approved))
    as_it_is = [like(Grounded), like(Posted, text=START, cut_short=saying("tokens_per_item"))]
    assert await boss.out() == ([like(Released, flight=before[0].flight)] if approved else as_it_is)


@once
async def test_a_reply_that_never_ends_is_delivered_after_so_many_flights(alone):
    boss = await alone("boss", CROWS_TOKENS_PER_ITEM=10**6)
    last = await flying(boss)
    for _ in range(MOST_STEPS):
        assert last == like(Released)
        last = (await cut_off(boss, last))[-1]
    assert last == like(Posted, kind="deliver", cut_short=saying(f"{MOST_STEPS} flights"))


# Trying again


async def result(boss, released):
    await boss.land(released.flight, text=DRAFT, input_tokens=released.reserved)
    (post,) = await boss.out()
    return await shown(boss, post)


async def send_back(boss, *asks, revise=True):
    await boss.write("gateway", Answered(tuple(ask.id for ask in asks), False, "In months.", revise=revise))
    return await boss.out()


def back(first, *why):
    doubted = like(Asked, kind="output", shown=DRAFT, works=first.works, doubts=lambda d: saying(*why)(d[-1]))
    return [Restored(first.job), doubted]


async def test_a_revision_gets_the_draft_and_the_wish_and_only_its_approval_counts(alone):
    boss = await alone("boss")
    launched, asked, released = await send_back(boss, await result(boss, await flying(boss)))
    assert saying(DRAFT, "In months.")(asked.call.conversation[0].text), launched
    await boss.land(released.flight, text="96 months.")
    second = await shown(boss, *await boss.out())
    await boss.write("gateway", Answered((second.id,), True))
    done, moved = await boss.out()
    assert done == like(Finished, output="96 months.", versions=lambda v: [e.output for e in v] == [DRAFT])
    assert [(r.who, r.approvals, r.rejections) for r in moved.ratings] == [("Bran", 1, 0), ("flock", 1, 0)]


@pytest.mark.parametrize("revise", [True, False])
async def test_a_try_that_fails_puts_the_version_before_it_back(alone, revise):
    boss = await alone("boss")
    first = await result(boss, await flying(boss))
    events = await send_back(boss, first, revise=revise)
    assert (like(TrustMoved) in events) is not revise
    await boss.land(events[-1].flight, error="It was refused.")
    restored, again = await boss.out()
    assert [restored, again] == back(first, "version from before", "It was refused.")
    await boss.write("gateway", Answered((again.id,), True))
    assert like(Finished, status="accepted", output=DRAFT) in await boss.out()


async def test_so_does_one_whose_budget_is_refused(alone):
    boss = await alone("boss")
    first = await result(boss, await flying(boss))
    await boss.write("gateway", Limited("tokens_per_item", 2000, 20_000))
    _, ask = await send_back(boss, first)
    await boss.write("gateway", Answered((ask.id,), False))
    assert await boss.out() == back(first, "tokens_per_item")


@once
async def test_one_no_for_a_list_puts_back_all_its_results(alone):
    boss = await alone("boss", CROWS_FLOCK_CAP=1)
    await boss.write("gateway", sent("One", "Two"))
    await boss.out()
    firsts = []
    for job in ("j0000", "j0001"):
        await boss.write("sentry", Planned(job, "solo", "general", "So."))
        await boss.write("gateway", Answered(((await boss.out())[-1].id,), True))
        firsts.append(await result(boss, (await boss.out())[-1]))
    await boss.write("gateway", Limited("tokens_per_list", 1000, 100_000))
    (ask,) = [event for event in await send_back(boss, *firsts) if type(event) is Asked]
    assert ask.grant.run > boss.state.runs["list-a"].spent  # it makes up for what is overdrawn
    await boss.write("gateway", Answered((ask.id,), False))
    assert await boss.out() == [event for first in firsts for event in back(first, "tokens_per_list")]
