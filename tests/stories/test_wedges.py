"""No bug, lost race or wrong clock may stop the flock while it looks healthy."""

import logging
from contextlib import closing

import pytest

from crows_boss import orders
from crows_boss.budgets import costs
from crows_boss.rules import Boss
from crows_gateway.access import enrolment
from crows_gateway.operations import inbox
from crows_sentry import watch
from crows_shared.log.faults import MOST_VOIDS
from crows_shared.protocol.calls import Outcome
from crows_shared.protocol.events import Cancelled, Finished, Posted, Resumed
from crows_shared.protocol.text import refs_in
from crows_shared.protocol.views import Enrolment
from crows_shared.settings import Settings
from tests.stories.test_races import post
from tests.support.world import World

HOUR = 3600


@pytest.fixture
def no_logged_errors():
    """Here, bugs are planted on purpose."""


def planted(flock, real, word):
    def step(*arguments):
        if any(word in flock.state.read(text) for text in refs_in(arguments[1:])):
            raise KeyError("planted")
        return real(*arguments)

    return step


async def test_a_bug_in_one_order_fails_that_order_and_shows_in_health(flock, monkeypatch, caplog):
    monkeypatch.setattr(orders, "_deal_with", planted(flock, orders._deal_with, "Bad"))
    assert "bug" in await flock.order("spin up Bad")
    assert "spun up" in await flock.order("spin up Good")
    assert [item.status for item in (await flock.fly("- Write a haiku", yes=True)).items] == ["accepted"]
    await flock.service_host.contexts["boss"].pulse.beat()
    while not (faults := (await flock.get("/api/status"))["faults"]):
        pass
    assert "KeyError" in faults["boss"][0]
    status, health = await flock.http("GET", "/healthz")
    assert (status, health["down"]) == (503, ["boss (a bug)"])
    assert len([record for record in caplog.records if record.levelno >= logging.ERROR]) == 1


@pytest.mark.parametrize(
    ("module", "name", "ending"), [(costs, "round_cost", "failed"), (watch, "finding_for", "waiting")]
)
async def test_a_bug_that_one_item_trips_ends_that_item_alone(flock, monkeypatch, module, name, ending):
    monkeypatch.setattr(module, name, planted(flock, getattr(module, name), "cursed"))
    first, second = (await flock.fly("- Write a note\n  It is cursed.\n- Write a haiku", yes=True)).items
    assert (first.status, "A bug" in first.note, second.status) == (ending, True, "accepted")


async def test_a_decision_that_is_always_void_is_not_made_for_ever(flock, monkeypatch):
    real = Boss.for_flock
    monkeypatch.setattr(Boss, "for_flock", lambda *arguments: [[Resumed("nothing")], *real(*arguments)])
    before = flock.state.seq
    await flock.say("Wake up.")
    await flock.until(lambda: flock.state.seq >= before + 1 + MOST_VOIDS)
    await flock.order("spin up Ash")
    assert flock.state.seq == before + 1 + MOST_VOIDS + 3  # the order, the crow and the reply
    assert "void" in flock.service_host.contexts["boss"].pulse.faults()[0]


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, Settings(flock_cap=1))
    world.entries = []
    world.listeners.append(world.entries.extend)
    with closing(world.db):
        yield world


def test_a_conspiracy_that_runs_out_of_budget_during_a_check_ends_once(world):
    request = post(world, "How many?", kind="request", to="conspiracy")
    (first,) = world.flock.flying
    world.report(world.flock.flights[first].land(None, Outcome(text="Seven.", input_tokens=19_900)))
    world.settle(fly=True)
    world.door(lambda context: inbox.answer(context, list(world.flock.asks), "n")[0])  # to a larger budget
    world.settle(fly=True)
    (ask,) = world.flock.asks.values()
    assert (ask.asked.job, world.read(ask.asked.shown)) == (request.id, "Seven.")
    assert "tokens_per_item" in world.read(ask.asked.doubts[-1])
    assert not any(entry.void for entry in world.entries)


def test_what_boss_says_of_an_ending_is_void_with_it(world):
    request = post(world, "How many?", kind="request", to="Bran")
    world.land(*world.flock.flying, "unchecked")
    world.think("boss")
    world.door(lambda _: [Cancelled((request.id,))])
    world.store("gateway")
    world.settle()
    assert [entry.void for entry in world.entries if type(entry.event) is Finished] == [True, False]
    assert [entry.event.author for entry in world.entries if type(entry.event) is Posted] == ["owner"]


def test_setting_the_clock_back_does_not_stretch_a_cooldown(world):
    while type(post(world, "How many?", kind="request")) is Posted:
        pass
    world.now -= 8 * HOUR
    assert post(world, "How many?", kind="request") is None
    world.now += 31
    assert type(post(world, "How many?", kind="request")) is Posted


def test_nor_a_lease(world):
    world.door(lambda context: [enrolment.enrol(context, Enrolment("Ash"), "a-token")])
    request = post(world, "How many?", kind="request", to="Ash")
    post(world, "", "Ash", kind="claim", refers_to=request.id)
    (attempt,) = world.flock.jobs[request.id].attempts
    world.now -= 8 * HOUR
    world.settle()
    assert attempt.claimed_at
    world.now += world.settings.lease + 1
    world.settle()
    assert not attempt.claimed_at
