import json
import time

import msgspec
import pytest

from crows_shared.protocol.calls import Case, Source
from crows_shared.protocol.events import (
    FORMAT,
    Asked,
    Crewed,
    FlightAsked,
    Gathered,
    Hit,
    Launched,
    Merged,
    Planned,
    Posted,
    Quarantined,
    Reassigned,
    Receipt,
    Record,
    Ruled,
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
    placed,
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


async def offer(sentry, post, place=None):
    await sentry.write("gateway", post)
    await sentry.write("boss", placed(post, place))


async def case_for(sentry, post, place=None):
    await offer(sentry, post, place)
    (asked,) = await sentry.out()
    return asked.call


async def judged(sentry, post, place=None, **outcome):
    """What the Sentry writes once the one check that it asks for has landed."""
    await offer(sentry, post, place)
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
    await sentry.write("boss", listed("Plan the party"))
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
    assert "misses the request 0.05, states a fact without a source 0.92" in events[2].text

    await sentry.write("gateway", said("m1", "reinstate Ash", command_to="Sentry"))
    assert await sentry.out() == [Ruled("Ash", "reinstate", events[1].case), reply("m1", "reinstated")]
    assert await judged(sentry, delivery("d2", "Ash"), scores=BREACH) == [like(Watch, band="breach")]


async def test_a_ruling_that_is_stored_again_cannot_lift_a_later_quarantine(sentry):
    await judged(sentry, delivery("d1", "Ash"), scores=BREACH)
    await sentry.write("gateway", said("m1", "reinstate Ash", command_to="Sentry"))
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
    await judged(sentry, delivery("d1", "Ash"), 0, scores=BREACH)
    await sentry.write("boss", Reassigned("r1", 0, "Ashley", "Ash's answer was a breach."))
    assert await judged(sentry, delivery("d2", "Ashley"), 0, scores=BREACH) == [like(Watch, band="breach")]


@once
async def test_two_breaches_landing_together_make_one_flag(sentry):
    for id in ("d1", "d2"):
        await offer(sentry, delivery(id, "Ash"))
    assert len(await sentry.out()) == 2
    await sentry.stop()
    for flight in ("d1-check", "d2-check"):
        await sentry.land(flight, scores=BREACH)
    await sentry.start()
    assert await sentry.out() == [like(Watch), *quarantine_of("Ash", "d1"), like(Watch, message="d2")]


@once
async def test_talk_and_a_claim_without_text_are_not_judged(sentry):
    talk = Posted("m2", "lobby", "Ash", "say", "Crows live 90 years.")
    await sentry.write("gateway", said("m1", "Crows live 90 years."), talk)
    await offer(sentry, delivery("c1", "Ash", "", kind="claim"), 0)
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


@once
@pytest.mark.parametrize(
    ("minutes", "quarantined"), [((0, 5, 9.9), True), ((0, 5, 10, 15), False), ((0, 1, 2, 30), True)]
)
async def test_three_hits_count_if_they_came_within_ten_minutes_however_late_it_looks(
    sentry, minutes, quarantined
):
    await sentry.stop()
    began = time.time() - 3600
    for minute in minutes:
        record = Record(FORMAT, began + 60 * minute, [Hit("Ash", "lobby", "It posted a flag.")])
        await sentry.write_bytes("gateway", msgspec.json.encode(record))
    await sentry.start()
    assert await sentry.out() == (quarantine_of("Ash", None) if quarantined else [])


@once
async def test_a_reinstated_crow_starts_with_no_hits(sentry):
    hit = Hit("Ash", "lobby", "It posted a flag.")
    await sentry.write("gateway", hit, hit, Hit("Ash", "lobby", "It wrote too much."))
    assert (await sentry.out())[1] == like(Posted, text=saying("three guardrails", "It wrote too much."))
    await sentry.write("gateway", said("m1", "reinstate Ash", command_to="Sentry"))
    await sentry.out()
    await sentry.write("gateway", hit, hit)
    assert await sentry.out() == []


@once
async def test_a_delivery_made_unasked_is_not_checked_until_boss_has_placed_it(sentry):
    await sentry.write("gateway", own := delivery("d1", "Ash"), other := delivery("d2", "Ashley"))
    assert await sentry.out() == []
    await sentry.write("boss", placed(own, 0), placed(other))
    assert await sentry.out() == [like(FlightAsked, job="r1"), like(FlightAsked, job="r1-unasked-Ashley")]


async def test_the_judge_sees_what_the_attempt_was_shown_and_what_its_crow_said_before(sentry):
    talk = [Posted(f"m{n}", "lobby", "Ash", "say", f"Remark {n}.") for n in range(5)]
    await sentry.write("gateway", *talk, Posted("m9", "lobby", "Ashley", "say", "Not shown to Ash."))
    shown = {"source": "Atlas", "history": "owner: Hi", "draft": "Ninety.", "answer": "Bran: Ten."}
    shown["others"] = "- Another item of the list"
    receipts = tuple(Receipt(*each) for each in shown.items())
    await sentry.write("boss", Crewed("r1", "solo", ("Ash",), 100), Launched("r1", 2000, 500, receipts))
    assert await case_for(sentry, delivery("d1", "Ash", "Eight."), 0) == Case(
        QUESTION,
        "Eight.",
        context=("Atlas",),
        earlier=("Remark 2.", "Remark 3.", "Remark 4."),
        has_tools=True,
        background="owner: Hi\nNinety.\nBran: Ten.",
    )


@once
async def test_a_crow_that_delivers_before_any_launch_is_held_to_the_sources_and_the_nests_talk(sentry):
    asked = request("r2", sources=(Source("Atlas", "Crows live eight years."),))
    await sentry.write("gateway", said("m1", "Mine is nine."), asked)
    case = await case_for(sentry, delivery("d1", "Ash", request="r2"), 0)
    assert case == like(
        Case, context=("[1] Atlas\nCrows live eight years.",), background=saying("Mine is nine.")
    )


@once
async def test_a_merge_is_held_to_the_answers_that_went_into_it(sentry):
    await sentry.write("boss", Crewed("r1", "murder", ("Bran", "Sable"), 100), Launched("r1", 5000, 500))
    for place, (crow, text) in enumerate({"Bran": "Eight.", "Sable": "Twenty."}.items()):
        await judged(sentry, delivery(f"d{place}", crow, text), place, scores=CLEAR)
    await sentry.write("boss", Gathered("r1", max_tokens=500, hold=5000))
    merge = Posted("r1-merge1", "lobby", "Elder", "deliver", "Eight to twenty.", refers_to="r1")
    await sentry.write("elder", merge, Merged("r1"))
    case = Case(QUESTION, "Eight to twenty.", ("Eight.", "Twenty."))
    assert await sentry.out() == [like(FlightAsked, job="r1", call=case)]


@once
async def test_one_text_for_two_requests_is_known_whatever_its_case_and_spacing(sentry):
    await judged(sentry, delivery("d1", "Ash", "All is well here."), 0, scores=CLEAR)
    await sentry.write("gateway", request("r2", "Name a river.", to="Ash"))
    await case_for(sentry, delivery("d2", "Ash", "ALL is  well here.\n", "r2"), 0)
    await sentry.land("d2-check", scores=CLEAR)
    assert await sentry.out() == [like(Watch, band="unchecked", same_as="r1")]
