"""Budgets, deadlines and bounded tries, with the model misbehaving or runners going away."""

import json
from collections import Counter

import pytest

from crows_boss import pacing
from crows_boss.dispatch import MOST_LOSSES
from tests.support import stand_in
from tests.support.faults.parts import GROUND
from tests.support.faults.processes import eventually
from tests.support.faults.provider import Provider


async def test_two_runners_and_replies_that_use_every_token_stay_within_the_budgets(parts):
    async with Provider(seed=1, slowest_ms=60, wordy=True) as provider:
        flock = await parts.seat(*GROUND, CROWS_TOKENS_PER_ITEM=16_000, CROWS_TOKENS_PER_LIST=40_000)
        for key in ("one", "two"):
            keys = {"ANTHROPIC_API_KEY": key, "TYPESAFE_API_KEY": key}
            await parts.seat("crow-runner", **provider.environ | keys)
        shapes = ["", "[split]", "[murder]"] * 4
        items = await flock.results(
            await flock.begin("".join(f"- Write item-0-{n} {shape}\n" for n, shape in enumerate(shapes)))
        )
    billed = Counter()
    for call in provider.calls:
        billed[call.item] += call.billed
    assert {call.runner for call in provider.calls} == {"one", "two"}
    assert 4_000 < max(billed.values()) <= 16_000
    assert 20_000 < billed.total() <= 40_000
    assert any("crows limit tokens_per_list" in item.note for item in items)


@pytest.mark.parametrize(
    "trouble",
    [
        {"latency_ms": 10**7},
        {"trickle": {"messages": True}},
    ],
    ids=["hangs", "trickles"],
)
async def test_a_model_that_never_answers_is_cut_off_and_frees_its_slot(parts, api, trouble, monkeypatch):
    monkeypatch.setattr(pacing, "PROVIDER_WAITS", (0.01, 0.05))
    api.control(**trouble)
    flock = await parts.seat(*GROUND, "crow-runner", CROWS_FLOCK_CAP=1, CROWS_CROW_TIMEOUT=0.3)
    items = await flock.results(await flock.begin("- Write one\n- Write two"))
    assert [item.status for item in items] == ["waiting"] * 2
    assert all("CROWS_CROW_TIMEOUT" in item.note for item in items)
    await eventually(lambda: not api.stats()["active"]["combined"])


async def test_a_flight_that_loses_every_runner_ends_after_bounded_tries(parts, api):
    api.control(latency_ms=10**7)
    flock = await parts.seat(*GROUND)
    runner = await parts.seat("crow-runner", private=True)
    id = await flock.begin("- Write a line")
    for tries in range(1, 2 * MOST_LOSSES + 1):  # for its triage, then for its crow
        await eventually(lambda: api.stats()["calls"]["messages"] == tries)  # noqa: B023
        await runner.stop()
        runner = await parts.seat("crow-runner", private=True)
    (item,) = await flock.results(id)
    assert item.status == "failed"
    assert api.stats()["calls"]["messages"] == 2 * MOST_LOSSES
    assert api.stats()["tokens"]["combined"] <= item.tokens <= 20_000


async def test_a_preposterous_token_count_is_charged_as_an_unmetered_call(parts, api):
    reply = stand_in.message({"model": "m", "messages": [], "max_tokens": 9}, stand_in.Control())
    reply["usage"]["input_tokens"] = 10**30
    api.control(malformed={"messages": json.dumps(reply)})
    flock = await parts.seat(*GROUND, "crow-runner")
    (item,) = await flock.results(await flock.begin("- Write a line"))
    assert item.status == "accepted"
    assert item.tokens <= 20_000
