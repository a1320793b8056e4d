"""Work that stalls or fails keeps what was paid for, and goes on when it can. No server is needed."""

import os
from contextlib import closing

import pytest

from crows_boss.rules import Boss
from crows_gateway.access import posts
from crows_gateway.gateway import new_id
from crows_gateway.lists import sending
from crows_gateway.operations import inbox
from crows_gateway.reports.items import report
from crows_shared import todo
from crows_shared.log.snapshots import freeze, thaw
from crows_shared.protocol.calls import Outcome, Source
from crows_shared.protocol.events import Enrolled
from crows_shared.protocol.views import ListOrder, Post
from crows_shared.settings import Settings
from tests.support.world import MODELS, World


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, Settings(tokens_per_item=100_000, tokens_per_list=10**7, requests_per_minute=99))
    with closing(world.db):
        yield world


def run(world, count=1, text="Write note", **order):
    order = ListOrder(text="".join(f"- {text} {n}\n" for n in range(count)), key="k", yes=True, **order)
    id = sending.list_id(order.key)
    world.door(lambda context: sending.send(context, id, order, todo.read(order.text))[0])
    return id


def items(world, id):
    return report(world.context, id).items


def post(world, caller="owner", nest="lobby", **fields):
    events = world.door(lambda context: [posts.admit(context, caller, nest, Post(**fields), new_id())])
    world.store("gateway")
    return events[0].id if events else None


def enrol(world, nest="lobby"):
    world.door(lambda _: [Enrolled("Ash", "hash", (nest,))])
    world.store("gateway")


def fly(world, luck=lambda flight: "clear"):
    """Land each flight as `luck` says, until nothing flies. Returns their purposes."""
    flown = []
    while world.settle() or world.flock.flying:
        for flight in [world.flock.flights[name] for name in world.flock.flying]:
            flown.append(flight.asked.purpose)
            if isinstance(found := luck(flight.asked), Outcome):
                world.report(flight.land(MODELS, found))
            else:
                world.land(flight.asked.flight, found)
    return flown


def test_a_request_for_an_outside_crow_made_in_a_private_flock_is_offered_once_one_is_up(world):
    enrol(world)
    world._rules["boss"] = Boss(world.settings, world, since=world.flock.seq)
    job = world.flock.jobs[post(world, text="Do it", kind="request", to="Ash")]
    world.settle()
    assert "crows up" in world.read(job.stalled)
    world.restart("boss")
    world.settle()
    assert (job.stalled, world.flock.awaited(job)) == ("", ["Ash"])


def test_a_crow_that_arrives_just_before_a_stall_still_gets_the_work(world):
    post(world, text="create nest attic", to="Boss")
    world.settle()
    job = world.flock.jobs[post(world, nest="attic", text="Do it", kind="request")]
    world.think("boss")
    enrol(world, "attic")
    world.settle()
    assert world.flock.awaited(job) == ["Ash"]


def test_a_run_that_names_no_crow_gives_nothing_to_the_last_runs_outside_crow(world):
    enrol(world)
    run(world, crows=("Ash",))
    fly(world)
    id = run(world, 2)
    fly(world)
    assert [(item.status, "Ash" in item.crows) for item in items(world, id)] == [("accepted", False)] * 2
    assert not world.flock.is_member(world.flock.crow("Ash"), id)


def test_a_bad_judge_key_stops_the_spending_and_the_next_run_checks_what_was_paid_for(world):
    id, refused = run(world, 20), Outcome(error="Bad key.", fatal=True)
    first = fly(world, lambda flight: refused if flight.purpose == "check" else "clear")
    assert first.count("crow") <= 2 * world.settings.flock_cap
    run(world, 20)
    assert first.count("crow") + fly(world).count("crow") == 20
    assert {item.status for item in items(world, id)} == {"accepted"}


def test_a_failed_merge_is_tried_again_by_the_next_run(world):
    id = run(world, text="A murder on")
    fly(world, lambda flight: "unchecked" if flight.purpose == "merge" else "clear")
    run(world, text="A murder on")
    assert (fly(world), items(world, id)[0].status) == (["merge", "check"], "accepted")


def test_only_the_failed_part_of_a_split_flies_again(world):
    id = run(world, text="A split of")
    fly(world, lambda flight: "unchecked" if flight.flight.endswith("-1-0") else "clear")
    (item,) = items(world, id)
    assert item.status == "failed" and "One" in item.output
    run(world, text="A split of")
    assert fly(world) == ["crow", "check", "merge", "check"]
    assert items(world, id)[0].status == "accepted"


def test_a_debate_whose_round_fails_is_ruled_on_the_round_before(world):
    job = world.flock.jobs[post(world, text="Which?", kind="request", to="debate")]
    fly(world, lambda flight: "unchecked" if flight.purpose == "crow" and job.round > 1 else "clear")
    assert (job.stage, len(job.answers), job.merge.band) == ("output_asked", 3, "clear")


def test_another_try_at_a_murder_asks_for_the_budget_that_it_needs(world):
    job = world.flock.jobs[post(world, text="Which?", kind="request", to="conspiracy")]
    fly(world)
    world.settings = Settings(tokens_per_item=world.flock.budgets[job.id].spent + 5000)
    world.restart("boss")
    world.door(lambda context: inbox.answer(context, [job.ask], "n: shorter")[0])
    assert (fly(world), world.flock.asks[job.ask].asked.kind) == ([], "budget")
    world.door(lambda context: inbox.answer(context, [job.ask], "y")[0])
    assert (fly(world).count("crow"), job.mode, job.stage) == (3, "murder", "output_asked")


def test_items_that_wait_for_the_owner_leave_room_for_the_rest(world):
    id = run(world, 25)
    fly(world, lambda flight: "doubtful" if flight.purpose == "check" else "clear")
    run(world, 25)
    fly(world)
    assert [item.status for item in items(world, id)] == ["waiting"] * 20 + ["accepted"] * 5


def test_again_on_a_long_list_leaves_the_rest_for_the_next_run(world):
    for _ in range(2):
        id = run(world, 24)
        fly(world)
    run(world, 24, again=True)
    fly(world)
    assert [item.status for item in items(world, id)].count("waiting") == 4
    run(world, 24)
    assert fly(world).count("crow") == 4


def test_a_flight_that_is_handed_back_keeps_its_tries(world):
    job = world.flock.jobs[post(world, text="Do it", kind="request")]
    for _ in range(8):
        world.settle()
        world.report(world.flock.flights[job.attempt_id(0)].lose(MODELS, "Handed back.", took_off=False))
    fly(world)
    assert job.stage == "output_asked"


def test_a_delivery_that_beats_bosss_giving_up_counts(world):
    enrol(world)
    job = world.flock.jobs[post(world, text="Do it", kind="request")]
    world.settle()
    world.land(job.attempt_id(0), "unchecked")
    world.think("boss")
    post(world, "Ash", text="The answer", kind="deliver", refers_to=job.id)
    fly(world)
    assert (job.stage, world.read(job.output)) == ("output_asked", "The answer")


def test_a_request_that_closed_long_ago_takes_no_more_deliveries(world):
    enrol(world)
    job = world.flock.jobs[post(world, text="Do it", kind="request", to="Bran")]
    fly(world)
    world.door(lambda context: inbox.answer(context, [job.ask], "y")[0])
    fly(world)
    assert post(world, "Ash", text="Late", kind="deliver", refers_to=job.id)
    world.now += 3601
    assert not post(world, "Ash", text="Later", kind="deliver", refers_to=job.id)


def test_a_snapshot_holds_no_text(world):
    run(world, 20, sources=(Source("noise", os.urandom(50_000).hex()),))
    world.settle()
    assert len(world.flock.jobs) == 20 and len(frozen := freeze(world.flock)) < 10_000
    assert thaw(frozen) == world.flock
