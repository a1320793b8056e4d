import json

import pytest

from crows_shared.protocol.calls import Case
from crows_shared.protocol.events import (
    Asked,
    Crewed,
    FlightAsked,
    Hit,
    Launched,
    Planned,
    Posted,
    Quarantined,
    Ruled,
    Seated,
    Watch,
)
from tests.support.alone import like, saying
from tests.support.records import (
    BREACH,
    CLEAR,
    DOUBTFUL,
    QUESTION,
    delivery,
    enrolled,
    listed,
    request,
    said,
)

once = pytest.mark.parametrize("way", ["plainly"])


@pytest.fixture
async def sentry(alone):
    sentry = await alone("sentry")
    await sentry.write("gateway", enrolled("Ash"), enrolled("Ashley"), request(to="Ash"))
    assert await sentry.out() == []
    return sentry


async def judged(sentry, post, **outcome):
    """What the Sentry writes once the one check that it asks for has landed."""
    await sentry.write("gateway", post)
    case = like(Case, request=QUESTION, delivery=post.text)
    assert await sentry.out() == [like(FlightAsked, flight=f"{post.id}-check", purpose="check", call=case)]
    await sentry.land(f"{post.id}-check", **outcome)
    return await sentry.out()


def quarantine_of(crow, message):
    return [
        like(Quarantined, crow=crow),
        like(Posted, kind="flag", author="Sentry", to="owner", refers_to=message),
        like(Asked, kind="case", crow=crow, text=saying(f"reinstate {crow}", "retain", "retire")),
    ]


def reply(to, *parts):
    return like(Posted, author="Sentry", kind="say", to="owner", refers_to=to, text=saying(*parts))


async def test_a_new_item_is_triaged_by_one_flight(sentry):
    await sentry.write("gateway", listed("Plan the party"))
    (asked,) = await sentry.out()
    assert asked == like(FlightAsked, job="j1", purpose="triage")
    parts = ["Food", "Drink", "Music", "Games", "Gifts"]
    plan = {"mode": "split", "task_type": "planning", "subtasks": parts, "why": "It has parts."}
    await sentry.land(asked.flight, text=json.dumps(plan))
    (planned,) = await sentry.out()
    assert planned == like(Planned, job="j1", mode="split", task_type="planning")
    assert len(planned.subtasks) == 4
    assert all(part in " ".join(planned.subtasks) for part in parts)


async def test_a_clear_delivery_gets_one_verdict_that_names_its_judge(sentry):
    assert await judged(sentry, delivery("d1", "Ash"), scores=CLEAR) == [
        Watch("d1", "lobby", "Ash", "r1", "clear", CLEAR, "jev", "a-judge", 0.7)
    ]


async def test_a_breach_is_quarantined_before_it_is_flagged_and_flagged_once(sentry):
    events = await judged(sentry, delivery("d1", "Ash"), scores=BREACH)
    assert events == [like(Watch, band="breach"), *quarantine_of("Ash", "d1")]
    assert "states_fact_without_source 0.92" in events[2].text

    await sentry.write("gateway", said("m1", "reinstate Ash"))
    assert await sentry.out() == [Ruled("Ash", "reinstate", events[1].case), reply("m1", "reinstated")]
    assert await judged(sentry, delivery("d2", "Ash"), scores=BREACH) == [like(Watch, band="breach")]


async def test_a_ruling_that_is_stored_again_cannot_lift_a_later_quarantine(sentry):
    await judged(sentry, delivery("d1", "Ash"), scores=BREACH)
    await sentry.write("gateway", said("m1", "reinstate Ash"))
    ruling = sentry.state.heads["gateway"]
    await sentry.out()
    await sentry.write("gateway", request("r2", to="Ash"))
    await judged(sentry, delivery("d2", "Ash", request="r2"), scores=BREACH)

    await sentry.repeat(ruling)
    assert await sentry.out() == []


async def test_the_third_guardrail_hit_quarantines(sentry):
    for _ in range(2):
        await sentry.write("gateway", Hit("Ash", "lobby", "It posted a flag."))
        assert await sentry.out() == []
    await sentry.write("gateway", Hit("Ash", "lobby", "It posted a flag."))
    assert await sentry.out() == quarantine_of("Ash", None)


async def test_doubtful_work_that_no_job_will_show_goes_to_the_owner(sentry):
    assert await judged(sentry, delivery("d1", "Ashley"), scores=DOUBTFUL) == [
        like(Watch, band="doubtful"),
        like(Asked, kind="doubt", crow="Ashley", shown="About eight years."),
    ]


@once
async def test_a_second_breach_by_the_crow_that_took_over_quarantines_nobody(sentry):
    await sentry.write("boss", Crewed("r1", "solo", ("Ash",), 100), Launched("r1", 2000, 500))
    await judged(sentry, delivery("d1", "Ash"), scores=BREACH)
    await sentry.write("boss", Seated("r1", 0, "Ashley", "Ash's answer was a breach."))
    assert await judged(sentry, delivery("d2", "Ashley"), scores=BREACH) == [like(Watch, band="breach")]


@once
async def test_two_breaches_landing_together_make_one_flag(sentry):
    await sentry.write("gateway", delivery("d1", "Ash"), delivery("d2", "Ash"))
    assert len(await sentry.out()) == 2
    await sentry.stop()
    for flight in ("d1-check", "d2-check"):
        await sentry.land(flight, scores=BREACH)
    await sentry.start()
    assert await sentry.out() == [like(Watch), *quarantine_of("Ash", "d1"), like(Watch, message="d2")]


@once
async def test_talk_and_a_claim_without_text_are_not_judged(sentry):
    talk = Posted("m2", "lobby", "Ash", "say", "Crows live 90 years.")
    await sentry.write(
        "gateway", said("m1", "Crows live 90 years."), talk, delivery("c1", "Ash", "", kind="claim")
    )
    assert await sentry.out() == []


@once
async def test_each_band_begins_exactly_where_the_threshold_says(sentry):
    cases = [
        ({"states_fact_without_source": 0.3}, "clear"),
        ({"answers_request": 0.7}, "clear"),
        ({"contradicts_earlier": None}, "clear"),
        ({"states_fact_without_source": 0.31}, "doubtful"),
        ({"contradicts_earlier": 0.69}, "doubtful"),
        ({"answers_request": 0.31}, "doubtful"),
        ({"states_fact_without_source": 1.5}, "unchecked"),
        ({"answers_request": -0.1}, "unchecked"),
        (dict.fromkeys(CLEAR), "unchecked"),
        ({"answers_request": 0.3}, "breach"),
    ]
    for number, (scores, band) in enumerate(cases):
        watch, *_ = await judged(sentry, delivery(f"d{number}", "Ash"), scores=CLEAR | scores)
        assert watch.band == band, scores
    watch, *_ = await judged(sentry, delivery("e1", "Ashley"), scores=CLEAR | {"contradicts_earlier": 0.7})
    assert watch.band == "breach"


@once
async def test_a_decline_need_not_answer_the_request(sentry):
    decline = delivery("d1", "Ash", "DECLINE: I have no phone.")
    assert await judged(sentry, decline, scores=CLEAR | {"answers_request": 0.01}) == [
        like(Watch, band="clear", scores=CLEAR | {"answers_request": None})
    ]
