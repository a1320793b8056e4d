"""Stories that turn on the clock, or on one record overtaking another. They need no server."""

import asyncio
from contextlib import closing
from functools import partial

import pytest

from crows_gateway.access import enrolment, posts
from crows_gateway.gateway import new_id
from crows_gateway.operations import inbox
from crows_shared.protocol.events import Asked, Finished, Struck
from crows_shared.protocol.views import Enrolment, Post
from crows_shared.settings import Settings
from tests.support.witness import Witness, quotes
from tests.support.world import World

DAY = 24 * 3600


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, Settings(tokens_per_item=60_000))
    world.witness, world.entries = Witness(world), []
    world.listeners += [world.witness, world.entries.extend]
    with closing(world.db):
        enrol(world, "Ash")
        world.settle()
        yield world


def enrol(world, name):
    world.door(lambda context: [enrolment.enrol(context, Enrolment(name), name)])


def post(world, text, caller="owner", settle=True, **fields):
    """The first event that the gateway decides on, if any."""
    events = world.door(
        lambda context: [posts.admit(context, caller, "lobby", Post(text=text, **fields), new_id())]
    )
    if settle:
        world.settle()
    return next(iter(events), None)


def land_all(world, luck):
    for flight in list(world.flock.flying):
        world.land(flight, luck)
    world.settle()


def happened(world, kind):
    return [entry.event for entry in world.entries if type(entry.event) is kind and not entry.void]


def flood(world):
    """The cooldown that the owner earns by asking until refused."""
    for _ in range(5):
        assert post(world, "More", kind="request").kind == "request"
    struck = post(world, "More", kind="request")
    assert type(struck) is Struck
    return struck.seconds


def test_the_cooldown_doubles_up_to_an_hour(world):
    for seconds in (30, 60, 120, 240, 480, 960, 1920, 3600, 3600):
        assert flood(world) == seconds
        world.now += seconds - 1
        assert post(world, "More", kind="request") is None
        world.now += 1


def test_one_strike_fades_each_clean_day(world):
    for pause, seconds in [(0, 30), (600, 60), (600, 120), (DAY, 120), (2 * DAY, 60), (9 * DAY, 30)]:
        world.now += pause
        assert flood(world) == seconds


def test_five_requests_a_minute_are_never_a_flood(world):
    for _ in range(12):
        assert post(world, "More", kind="request").kind == "request"
        world.now += 12


def test_hits_count_for_ten_minutes_and_a_quarantine_never_expires(world):
    for pause in (0, 301, 301, 301):
        world.now += pause
        post(world, "Bran lies", "Ash", kind="flag")
    assert not world.flock.crow("Ash").quarantined
    post(world, "Bran lies", "Ash", kind="flag")
    world.now += 1000 * DAY
    world.settle()
    assert post(world, "May I?", "Ash") is None


def test_a_post_that_the_quarantine_overtakes_is_void(world):
    request = post(world, "How many?", kind="request", to="Ash")
    post(world, "Ninety.", "Ash", kind="deliver", refers_to=request.id)
    world.land(*world.flock.flying, "breach")
    late = post(world, "Trust me.", "Ash", settle=False)
    world.think("sentry")
    world.store("sentry")
    world.settle()
    assert [entry.void for entry in world.entries if getattr(entry.event, "id", "") == late.id] == [True]
    assert world.archive.message(late.id) is None


def test_a_delivery_that_just_beats_its_lease_counts(world):
    request = post(world, "How many?", kind="request", to="Ash")
    post(world, "", "Ash", kind="claim", refers_to=request.id)
    world.now += world.settings.lease + 1
    world.think("boss")
    post(world, "Five.", "Ash", kind="deliver", refers_to=request.id)
    world.settle(fly=True)
    assert [world.read(ask.shown) for ask in happened(world, Asked)] == ["Five."]


def test_a_name_given_away_twice_at_once_is_confirmed_once(world):
    order = post(world, "spin up Elm as trusted\ncreate nest attic with Elm", to="Boss", settle=False)
    world.store("gateway")
    world.think("boss")
    enrol(world, "ELM")
    world.settle()
    assert world.flock.crow("Elm").outside
    assert "already" in world.archive.replies(order.id)[0].text
    assert "attic" not in world.flock.nests


def test_a_doubtful_round_of_a_debate_reaches_the_owner(world):
    post(world, "\n".join(f"spin up {name} as trusted" for name in ("Elm", "Oak", "Yew")), to="Boss")
    post(world, "Tea or coffee?", kind="request", to="debate")
    land_all(world, "clear")
    land_all(world, "doubtful")  # the first round's checks
    world.settle(fly=True)
    assert happened(world, Asked) and not happened(world, Finished)


def test_another_try_shows_no_crow_the_work_that_did_not_pass(world):
    post(world, "Tea or coffee?", kind="request", to="conspiracy")
    land_all(world, "clear")
    land_all(world, "unchecked")
    (ask,) = happened(world, Asked)
    world.door(lambda context: inbox.answer(context, [ask.id], "n: again")[0])
    world.settle()
    assert len(world.flock.flying) == 3
    assert not quotes(ask.shown) & quotes(world.flock.flights)


def test_unasked_deliveries_are_checked_within_a_budget_of_their_own(world):
    request = post(world, "How many?", kind="request", to="Bran")
    land_all(world, "unchecked")  # Bran's flight fails, which closes the job
    long = {"kind": "deliver", "refers_to": request.id}
    post(world, "caw " * 16_000, "Ash", **long)
    post(world, "caw " * 16_000, "Ash", **long, settle=False)  # admitted while the first check is in the air
    world.land(*world.flock.flying, "clear")
    world.think("sentry")
    world.store("sentry")
    world.settle(fly=True)
    assert 0 < world.archive.spent_unasked(f"{request.id}-unasked-Ash") <= world.settings.tokens_per_item
    assert world.archive.job(request.id).tokens == 0


@pytest.mark.parametrize("key", ["", "once"])
async def test_asking_again_twice_at_once_makes_one_request(flock, script, key):
    script.answers("DECLINE: I lack the address.")
    request = await flock.request("Write to Ann")
    await flock.quiet()
    again = partial(flock.http, "POST", f"/api/requests/{request.id}/again", headers={"Idempotency-Key": key})
    replies = [*await asyncio.gather(again(), again()), await again()]
    assert sorted(status for status, _ in replies) == ([201] * 3 if key else [201, 404, 404])
    assert len(await flock.messages(kind="request")) == 2 and not (await flock.owner.undone()).total
