"""Debates, idle retirement and spot checks, with Boss alone."""

import pytest

from crows_shared.protocol.events import (
    Answered,
    Asked,
    Compared,
    Finished,
    Gathered,
    Launched,
    Posted,
    Retired,
    Reverted,
    Spun,
)
from tests.support.alone import like, saying
from tests.support.records import command, delivery, enrolled, request, verdict


async def debate_round(boss, divergence):
    """Land and pass each debater's answer, have them compared, and return what Boss does next."""
    job = boss.state.jobs["r1"]
    for place in range(3):
        await boss.out()
        await boss.land(job.attempt_id(place), text=f"Opinion {place}.", input_tokens=100, output_tokens=50)
    await boss.out()
    await boss.write("sentry", *(verdict(each.post, "clear") for each in boss.state.unjudged.values()))
    assert await boss.out() == [Gathered("r1", compare=True, heading=f"Round {job.round}.")]
    await boss.write("elder", Compared("r1", divergence, disagreed=divergence == 0.9))
    return (await boss.out())[0]


@pytest.mark.parametrize("way", ["plainly", "input twice", "two copies"])
async def test_a_debate_is_revised_at_most_twice(alone):
    boss = await alone("boss")
    await boss.write("gateway", request(to="debate"))
    await boss.out()
    assert await debate_round(boss, 0.9) == like(Launched, revise=True)
    prompt = await boss.read(boss.state.flights[boss.state.jobs["r1"].attempt_id(0)].asked.call)
    assert "Opinion 1." in prompt.conversation[-1].text
    assert await debate_round(boss, 0.9) == like(Launched, revise=True)
    assert await debate_round(boss, 0.9) == like(Gathered, compare=False)


@pytest.mark.parametrize("way", ["plainly"])
@pytest.mark.parametrize("divergence", [0.1, None])
async def test_a_debate_ends_early_unless_the_crows_are_found_to_disagree(alone, divergence):
    boss = await alone("boss")
    await boss.write("gateway", request(to="debate"))
    await boss.out()
    assert await debate_round(boss, divergence) == like(Gathered, compare=False)


@pytest.mark.parametrize("way", ["plainly"])
@pytest.mark.parametrize(
    ("band", "next_step"), [("clear", Reverted("r1")), ("doubtful", like(Asked, shown="Ten."))]
)
async def test_a_round_with_one_answer_is_set_aside_unless_that_buries_a_doubt(alone, band, next_step):
    boss = await alone("boss")
    await boss.write("gateway", request(to="debate"))
    await boss.out()
    await debate_round(boss, 0.9)
    for place, outcome in enumerate([{"text": "Ten."}, {"error": "Cut off."}, {"error": "Cut off."}]):
        await boss.land(boss.state.jobs["r1"].attempt_id(place), **outcome)
    (post,) = await boss.out()
    await boss.write("sentry", verdict(post, band))
    assert (await boss.out())[0] == next_step


async def proposal(alone):
    boss = await alone("boss", CROWS_MAX_SPUN_CROWS=2)
    await boss.write("gateway", command("o1", "spin up Ash", "Boss"))
    assert await boss.out() == [like(Spun, crow="Ash"), like(Posted)]
    await boss.write("gateway", command("o2", "spin up Birch", "Boss"))
    *_, ask = await boss.out(at_least=3)
    assert ask == like(Asked, kind="retire", crow="Ash", text=saying("cap of 2"))
    return boss, ask


async def test_at_the_cap_the_idlest_is_retired_with_consent_and_keeps_its_name(alone):
    boss, ask = await proposal(alone)
    await boss.write("gateway", Answered((ask.id,), approved=True))
    assert await boss.out() == [Retired("Ash"), like(Posted, text=saying("retired"))]
    await boss.write("gateway", command("o3", "spin up ash as trusted", "Boss"))
    assert await boss.out() == [like(Posted, text=saying("already a crow named Ash", "history"))]


async def test_after_a_no_nobody_is_proposed(alone):
    boss, ask = await proposal(alone)
    await boss.write("gateway", Answered((ask.id,), approved=False), enrolled("Outsider"))
    assert await boss.out() == []
    assert not boss.state.crow("Ash").retired


@pytest.mark.parametrize("way", ["plainly"])
@pytest.mark.parametrize("share", [0, 1])
async def test_a_spot_check_does_not_hold_work_up(alone, share):
    boss = await alone("boss", CROWS_SPOT_CHECKS=share)
    await boss.write("gateway", command("o1", "spin up Ash as regular", "Boss"))
    await boss.out()
    await boss.write("gateway", request(to="Ash"), answer := delivery("d1", "Ash"))
    await boss.out()
    await boss.write("sentry", verdict(answer, "clear"))
    assert await boss.out() == [like(Finished, status="accepted", reviewed=False, spot_check=bool(share))]
