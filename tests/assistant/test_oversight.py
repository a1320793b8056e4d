"""Spot checks, idle retirement and replay."""

import re
from collections import Counter

import pytest

from crows_gateway.reports.trust import upper_bound
from crows_sentry.advice import suggest
from crows_shared.protocol.views import Answers
from crows_shared.state.flock import Flag
from crows_shared.state.trust import WATCH, Standing

HAIKU = "\n".join(f"- Write haiku {n}" for n in range(10))


@pytest.mark.parametrize(
    ("bad", "checks", "bound"), [(0, 1, 0.95), (0, 59, 0.0495), (1, 10, 0.3942), (3, 3, 1)]
)
def test_the_bound_is_clopper_pearsons(bad, checks, bound):
    assert upper_bound(bad, checks) == pytest.approx(bound, abs=1e-4)


async def test_spot_checks_let_a_regular_rise_and_bound_what_was_skipped(start):
    flock = await start(CROWS_SPOT_CHECKS=1)
    await flock.order("spin up Ash as regular")
    await flock.fly(HAIKU + "\n- Write one more", yes=True, crows=("Ash",))
    *checks, _ = (await flock.owner.reviews()).reviews
    await flock.owner.answer(Answers([check.id for check in checks], "y"))
    assert (await flock.trust())["Ash|writing"].level == "trusted"
    autonomy = (await flock.owner.trust()).autonomy
    assert (autonomy.skipped, autonomy.spot_checks, autonomy.bad) == (1, 10, 0)
    assert "at most 26%" in autonomy.text


async def test_reviews_that_the_owner_chose_are_no_evidence(start):
    flock = await start(CROWS_SPOT_CHECKS=0)
    await flock.fly(HAIKU, yes=True)
    await flock.owner.answer(Answers([(await flock.owner.reviews()).reviews[0].id], "y"))
    autonomy = (await flock.owner.trust()).autonomy
    assert (autonomy.skipped, autonomy.at_most_bad) == (9, None)


async def test_an_idle_crow_is_proposed_for_retirement_below_the_cap(start):
    flock = await start(CROWS_IDLE_AFTER=0.01)
    await flock.order("spin up Ash")
    await flock.until(lambda: flock.state.asks)
    await flock.answer("retire")
    assert "Ash" not in [crow.name for crow in (await flock.owner.crows()).crows]


async def test_replay_squares_another_threshold_with_the_rulings_and_the_sentry_suggests_one(start, api):
    risks = {"wild": 0.97, "bold": 0.8}
    api.control(
        noul_rules=[{"contains": k, "question": "contradicts_earlier", "p": p} for k, p in risks.items()]
    )
    flock = await start(**api.environ)
    await flock.order("create nest quiet")
    replies = []
    for name, word, ruling in [("Ash", "wild", "retain"), *((n, "bold", "reinstate") for n in "BCD")]:
        await flock.enrol(name, "quiet")
        request = await flock.request("Name a bird.", "quiet", to=name)
        await flock.say(f"A {word} guess.", "quiet", author=name, kind="deliver", refers_to=request.id)
        await flock.until(lambda name=name: flock.state.crow(name).quarantined)
        await flock.owner.cancel(request.id)
        replies.append(
            (await flock.owner.answer(Answers([flock.state.crow(name).case], f"{ruling} {name}"))).message
        )
    assert ["--threshold 0.81" in reply for reply in replies] == [False, False, False, True]

    calls = api.stats()["calls"]
    replay = await flock.get("/api/replay?threshold=0.81")
    assert (replay["recorded"]["good_flagged"], replay["recorded"]["bad_flagged"]) == (3, 1)
    assert (replay["replayed"]["good_flagged"], replay["replayed"]["bad_flagged"]) == (0, 1)
    assert {(c["was"], c["would_be"], c["owner"]) for c in replay["changed"]} == {
        ("breach", "doubtful", "good")
    }
    assert api.stats()["calls"] == calls
    assert (await flock.owner.status()).threshold == 0.7
    assert [row["label"] for row in (await flock.owner.rulings()).rows] == [True, False, False, False]
    assert (await flock.http("GET", "/api/replay?threshold=0.4"))[0] == 400


def test_no_threshold_is_suggested_when_none_would_help():
    assert "No other threshold" in suggest([Flag(1.0, upheld=False)] * 3, 0.7)


async def test_the_digest_and_the_metrics_count_each_item_once_as_it_stands(flock):
    async def counted():
        async with flock.session.get("/metrics", headers={"Authorization": f"Bearer {flock.token}"}) as reply:
            gauges = re.findall(r'crows_items{status="(\w+)"} ([1-9])', await reply.text())
        digest = await flock.owner.digest()
        assert Counter(item.status for item in digest.latest) == digest.finished
        assert {status: int(n) for status, n in gauges} == digest.finished | {"waiting": 1}
        assert digest.waiting["undone"] == 1
        return digest.finished

    todo = "- Write a haiku\n- Write a limerick\n- Call the dentist"
    await flock.fly(todo, yes=True)
    await flock.fly(todo, yes=True)
    await flock.owner.cancel((await flock.fly("- Write a sonnet", key="called off")).id)
    await flock.quiet()
    assert await counted() == {"accepted": 2}
    first, second = (await flock.owner.reviews()).reviews
    await flock.owner.answer(Answers([first.id], "n"))
    assert await counted() == {"accepted": 1, "rejected": 1}
    await flock.fly(todo, yes=True, again=True)
    await flock.owner.answer(Answers([second.id], "n"))  # a result that has been replaced since
    assert await counted() == {"accepted": 2}


@pytest.mark.parametrize("before", [0, 9, 19])
async def test_a_flag_counts_once_by_the_last_ruling(start, api, before):
    api.control(noul_rules=[{"contains": "wild", "question": "contradicts_earlier", "p": 0.97}])
    flock = await start(**api.environ)
    level, streak = divmod(before, 10)  # from 9 or 19, retaining promotes the Sentry
    flock.state.real_ledger.records["Sentry"] = {WATCH: Standing(level, streak, before)}
    await flock.enrol("Ash")
    request = await flock.request("Name a bird.", to="Ash")
    await flock.say("A wild guess.", author="Ash", kind="deliver", refers_to=request.id)
    await flock.until(lambda: flock.state.crow("Ash").quarantined)
    for ruling, upheld in [("retain", 1), ("retain", 1), ("reinstate", 0)]:
        said = await flock.say(f"{ruling} Ash")
        await flock.until(lambda said=said: flock.gateway.archive.replies(said.id))
        trust = await flock.owner.trust()
        assert (trust.flags_upheld, trust.flags_overturned) == (before + upheld, 1 - upheld)
        assert [flag.upheld for flag in flock.state.flags] == [upheld]
    assert flock.state.real_ledger.get("Sentry", WATCH) == Standing(0, 0, before, 1)
