import pytest

from crows_shared.protocol.calls import Case
from crows_shared.protocol.events import (
    Answered,
    Asked,
    Cancelled,
    Crewed,
    Finished,
    FlightAsked,
    Gathered,
    Joined,
    Launched,
    Left,
    Listed,
    NestCreated,
    Paused,
    Planned,
    Posted,
    Quarantined,
    Reassigned,
    Released,
    Spun,
    TrustMoved,
)
from tests.support.alone import like, saying
from tests.support.records import command, request, sent, verdict

ANSWER = "About eight years."
once = pytest.mark.parametrize("way", ["plainly"])


def reply(to, *parts):
    return like(Posted, author="Boss", kind="say", to="owner", refers_to=to, text=saying(*parts))


def take_off(job, crows=1):
    return [like(Launched, job=job), *[like(FlightAsked, job=job)] * crows, *[like(Released)] * crows]


async def delivered(boss, released):
    """Land a crow's flight, and return the delivery that Boss posts for it."""
    await boss.land(released.flight, text=ANSWER, input_tokens=80, output_tokens=20)
    (post,) = await boss.out()
    assert post == like(Posted, kind="deliver", text=ANSWER)
    return post


async def delivered_and_released(boss):
    """Either may come first, by which text Boss has to fetch."""
    return sorted(await boss.out(), key=lambda event: type(event) is Released)


async def asked_of_bran(boss):
    await boss.write("gateway", request(to="Bran"))
    events = await boss.out()
    assert events == [like(Crewed, job="r1", mode="solo", crows=("Bran",)), *take_off("r1")]
    return events[-1]


async def test_fixed_orders_are_carried_out_without_a_flight(alone):
    boss = await alone("boss")
    orders = {
        "spin up Ash as regular: a sceptical researcher": [Spun("Ash", "a sceptical researcher", "regular")],
        "create nest research with Ash, Bran": [
            NestCreated("research"),
            Joined("research", "Ash"),
            Joined("research", "Bran"),
        ],
        "remove Ash from research": [Left("research", "Ash")],
        "spin up ASH": [],
    }
    for number, (text, events) in enumerate(orders.items()):
        await boss.write("gateway", command(f"o{number}", text, "Boss"))
        assert await boss.out() == [*events, reply(f"o{number}", "Ash")]


async def test_a_strangers_item_waits_for_its_plan_its_verdict_and_the_owner(alone):
    boss = await alone("boss")
    await boss.write("gateway", sent("Write a haiku"))
    assert await boss.out() == [like(Listed)]

    await boss.write("sentry", Planned("j0000", "solo", "writing", "It is small."))
    crewed, plan = await boss.out()
    assert [crewed, plan] == [like(Crewed, job="j0000", mode="solo"), like(Asked, kind="plan", job="j0000")]

    await boss.write("gateway", Answered((plan.id,), approved=True))
    moved, *events = await boss.out()
    assert [moved, *events] == [like(TrustMoved), *take_off("j0000")]

    await boss.write("sentry", verdict(await delivered(boss, events[-1]), "clear"))
    (output,) = await boss.out()
    assert output == like(Asked, kind="output", shown=ANSWER, doubts=())

    await boss.write("gateway", Answered((output.id,), approved=True))
    assert await boss.out() == [
        like(Finished, job="j0000", status="accepted", output=ANSWER, reviewed=True, crows=crewed.crows),
        like(TrustMoved, ratings=lambda ratings: [each.who for each in ratings] == [*crewed.crows, "flock"]),
    ]


async def test_a_quarantined_crows_work_goes_to_another(alone):
    boss = await alone("boss")
    post = await delivered(boss, await asked_of_bran(boss))
    await boss.write("sentry", verdict(post, "breach"), Quarantined("Bran", "a-case"))
    moved, asked, released = await boss.out()
    assert moved == like(Reassigned, job="r1", crow=lambda crow: crow not in ("", "Bran"))
    assert [asked, released] == [like(FlightAsked, crow=moved.crow), like(Released, flight=asked.flight)]


async def test_a_free_slot_goes_to_a_check_before_any_waiting_crow(alone):
    boss = await alone("boss", CROWS_FLOCK_CAP=1)
    await boss.write("gateway", *(request(f"r{number}") for number in range(4)))
    (first,) = [event for event in await boss.out() if type(event) is Released]
    await boss.land(first.flight, text=ANSWER)
    post, second = await delivered_and_released(boss)
    assert second == like(Released)

    check = FlightAsked(f"{post.id}-check", post.refers_to, "check", Case("?", ANSWER), post.author)
    await boss.write("sentry", check)
    assert await boss.out() == []
    await boss.land(second.flight, text=ANSWER)
    assert await delivered_and_released(boss) == [
        like(Posted, kind="deliver"),
        like(Released, flight=check.flight),
    ]


async def test_a_murder_is_gathered_only_after_its_last_verdict(alone):
    boss = await alone("boss")
    await boss.write("gateway", request(to="conspiracy"))
    events = await boss.out()
    assert events == [like(Crewed, mode="murder", crows=lambda c: len(set(c)) == 3), *take_off("r1", 3)]
    *early, last = [await delivered(boss, released) for released in events[-3:]]
    await boss.write("sentry", *(verdict(post, "clear") for post in early))
    assert await boss.out() == []
    await boss.write("sentry", verdict(last, "clear"))
    assert await boss.out() == [Gathered("r1", compare=True)]


@once
async def test_nothing_is_released_during_a_pause(alone):
    boss = await alone("boss")
    await boss.write("gateway", Paused(True), request(to="Bran"))
    assert await boss.out() == [like(Crewed), like(Launched), like(FlightAsked)]
    await boss.write("gateway", Paused(False))
    assert await boss.out() == [like(Released, number=1)]


@once
async def test_the_landing_of_a_cancelled_job_is_not_delivered(alone):
    boss = await alone("boss")
    released = await asked_of_bran(boss)
    await boss.write("gateway", Cancelled(("r1",)))
    assert await boss.out() == [like(Finished, job="r1", status="waiting")]
    await boss.land(released.flight, text=ANSWER)
    assert await boss.out() == []


@once
async def test_a_failed_flight_fails_its_job_and_the_nest_is_told(alone):
    boss = await alone("boss")
    await boss.land((await asked_of_bran(boss)).flight, error="The reply was cut off.")
    assert await boss.out() == [like(Finished, status="failed", output="", aloud=saying("cut off"))]
