"""Policy decides what is written next. It has no say in what a log that is already written means."""

from contextlib import closing
from itertools import count

import pytest

from crows_gateway.access import enrolment, posts
from crows_gateway.operations import forgetting, inbox
from crows_shared.protocol.calls import Outcome, Setback, Source
from crows_shared.protocol.events import Forgotten
from crows_shared.protocol.text import refs_in
from crows_shared.protocol.views import Enrolment, Post
from crows_shared.settings import Settings
from tests.properties.policies import OTHERWISE, otherwise
from tests.support.logged import no_logged_errors  # noqa: F401
from tests.support.world import MODELS, THINKERS, World, replayed


def story(folder, alone=False):
    """A promotion, three hits, a lost flight, a broken one, a debate, a private answer and forgetting.

    It returns what was said, too.
    """
    folder.mkdir()
    world = World(folder, Settings(tokens_per_item=100_000, requests_per_minute=99, spot_checks=0))
    ids, said = count(), []
    world.listeners.append(lambda entries: said.extend(world.read(entry.event) for entry in entries))

    def call(rule, fly=True):
        for service in THINKERS if alone else ():
            world.evict(service)
        world.door(rule)
        world.settle(fly)

    def post(text, caller="owner", fly=True, **fields):
        post = Post(text=text, **fields)
        call(lambda context: [posts.admit(context, caller, "lobby", post, f"m{next(ids)}")], fly)

    with closing(world.db):
        for _ in range(11):
            post("How many?", kind="request", to="Bran")
            call(lambda context: inbox.answer(context, list(context.flock.asks), "y")[0])
        post("What is the pay?", kind="request", to="Bran", sources=(Source("Payroll", "It is low."),))
        post("Make it shorter", kind="request", to="Bran", fly=False)
        line = world.flock.nests["lobby"].recent[-2]  # the private answer, which that request was shown
        call(lambda _: [Forgotten("", 0, tuple(refs_in(line.text)), forgetting.DISPENSABLE)])
        call(lambda context: [enrolment.enrol(context, Enrolment("Ash"), "a-token")])
        for _ in range(3):
            post("Bran lies.", "Ash", kind="flag")
        broken = Outcome(error="It broke off.", unmetered=True, setback=Setback("outage"))
        for end in (lambda flight: flight.lose(MODELS, "Lost."), lambda flight: flight.land(MODELS, broken)):
            post("How many?", kind="request", to="Bran", fly=False)
            world.report(end(world.flock.flights[next(iter(world.flock.flying))]))
            world.settle()
            world.now += 60
            world.settle(fly=True)
        post("Tea or coffee?", kind="request", to="debate")
    return world, said


@pytest.mark.parametrize("name", OTHERWISE)
def test_a_change_of_policy_changes_the_next_log_and_not_the_last(tmp_path, name):
    world, said = story(tmp_path / "before")
    assert story(tmp_path / "again")[1] == said
    with otherwise(name):
        assert replayed(world.log) == world.flock
        assert story(tmp_path / "after")[1] != said


def test_services_that_must_fetch_every_text_decide_the_same(tmp_path):
    (together, said), (apart, said_apart) = story(tmp_path / "one"), story(tmp_path / "many", alone=True)
    assert (together.fetches, apart.fetches > 50) == (0, True)
    assert sorted(map(repr, said_apart)) == sorted(map(repr, said))
