"""Texts and snapshots on the bus, beside the log."""

import os

import pytest

from crows_shared.log import snapshots
from crows_shared.log.bus import MAX_BYTES
from crows_shared.protocol.events import Crewed, Forgotten, Landed, Launched, Listed, Posted, Row, Spun
from crows_shared.protocol.subjects import LOG, TEXT
from crows_shared.protocol.views import Post
from crows_shared.state import Flock
from crows_shared.todo import Item
from tests.support.alone import like, saying
from tests.support.records import command, crow_flight, request
from tests.support.scripted import FAIR, Script

pytestmark = pytest.mark.parametrize("way", ["plainly"])


def collect_its_next_texts(service):
    """Have the service's next bundle collected, just before the record that names it is stored."""
    bus = service.copies[0].context.bus
    store, collected = bus.store, []

    async def overtaken(subject, *arguments, **options):
        position = await store(subject, *arguments, **options)
        if subject.startswith(TEXT) and not collected:
            collected.append(position)
            await service.contexts["gateway"].record([[Forgotten("", position)]], exclusive=False)
        return position

    bus.store = overtaken
    return collected


def took_effect(service):
    """The entries that the log gains from now on."""
    entries = []
    service.contexts["boss"].follower.listeners.append(entries.extend)
    return entries


async def events_of(service, entries):
    kept = (entry.event for entry in entries if not entry.void and type(entry.event) is not Forgotten)
    return list(await service.read(tuple(kept)))


async def test_boss_stores_again_a_decision_whose_texts_were_collected_first(alone):
    boss = await alone("boss")
    collected, entries = collect_its_next_texts(boss), took_effect(boss)
    await boss.write("gateway", command("o1", "spin up Ash: a sceptic", "Boss"))
    assert len(await boss.out(at_least=4)) == 4
    assert (await events_of(boss, entries))[1:] == [
        Spun("Ash", "a sceptic"),
        like(Posted, text=saying("spun up")),
    ]
    assert boss.state.crow("Ash").persona.bundle > collected[0]


async def test_a_runner_stores_its_landing_again_and_makes_no_second_call(alone):
    script = Script()
    runner = await alone("crow-runner", caller=script.caller)
    await runner.write("gateway", request(to="Bran"))
    await runner.write("boss", Crewed("r1", "solo", ("Bran",), 100), Launched("r1", 5000, 500))
    await runner.write("boss", asked := crow_flight(runner.state.jobs["r1"]))
    collected = collect_its_next_texts(runner)
    await runner.release(asked.flight)
    assert await runner.out(at_least=2) == [like(Landed)] * 2
    reply = runner.state.flights[asked.flight].outcome.text
    assert (await runner.read(reply), reply.bundle > collected[0]) == (FAIR, True)
    assert (len(script.calls), runner.state.budgets["r1"].spent) == (1, 100)


async def test_a_caller_of_the_gateway_notices_nothing(alone):
    gateway = await alone("gateway")
    collected, owner = collect_its_next_texts(gateway), await gateway.caller()
    message = await owner.post("lobby", Post(text="Hello"))
    assert collected
    assert (await owner.messages("lobby")).messages == [message]
    assert message.text == "Hello"


def crowded(flock):
    """Made larger than one message however it is compressed."""
    flock.token_holders.update({os.urandom(32).hex(): "Bran" for _ in range(MAX_BYTES // 15)})
    return snapshots.freeze(flock)


async def test_a_service_starts_from_a_snapshot_of_several_messages(alone):
    elder = await alone("elder")
    await elder.stop()
    await elder.write("gateway", request())
    saved = snapshots.thaw(snapshots.freeze(elder.state))
    data = crowded(saved)
    assert len(data) > 2 * MAX_BYTES
    await snapshots.publish(elder.contexts["gateway"].bus, saved.position, data)
    await elder.write("boss", Listed("list-a", "A list", (Row(Item("One"), "j1", new=True),)))
    await elder.start()
    started = elder.copies[0].context.flock
    assert started.token_holders == saved.token_holders  # which only the snapshot has
    assert (list(started.jobs), started.position) == (["r1", "j1"], elder.state.position)


async def test_the_parts_of_two_snapshots_are_never_mixed(alone):
    bus = (await alone("elder")).contexts["gateway"].bus
    await snapshots.publish(bus, 1, crowded(Flock()))
    store, stored = bus.store, []

    async def dying(subject, *arguments, **options):
        if stored:
            raise ConnectionError
        stored.append(await store(subject, *arguments, **options))

    bus.store = dying
    with pytest.raises(ConnectionError):
        await snapshots.publish(bus, 2, crowded(Flock()))
    bus.store = store
    assert await snapshots.latest(bus) is None
    await snapshots.publish(bus, 3, small := snapshots.freeze(Flock()))
    assert await snapshots.latest(bus) == small


async def test_a_record_holds_none_of_its_text(alone):
    gateway = await alone("gateway")
    await (await gateway.caller()).post("lobby", Post(text="swordfish " * 5000))
    assert await gateway.out() == [like(Posted, text="swordfish " * 5000)]
    _, subject, body = await gateway.contexts["boss"].bus.read(gateway.state.position)
    assert (subject, b"swordfish" in body, len(body) < 300) == (f"{LOG}.gateway", False, True)
