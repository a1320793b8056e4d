"""Faults between a bundle of texts and the record that names it, and a text store that lacks one."""

import asyncio
import re
from contextlib import suppress

import pytest

from crows_gateway.gateway import Once
from crows_shared.errors import Refusal
from crows_shared.log import text_store
from crows_shared.log.bus import Unavailable
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Posted
from crows_shared.protocol.subjects import TEXTS
from crows_shared.protocol.views import Post, Switch
from tests.support.faults.parts import GROUND, after_the_next_bundle
from tests.support.faults.processes import eventually


async def test_a_post_is_stored_once_over_a_kill_between_its_texts_and_its_record(parts, monkeypatch):
    flock = await parts.seat("gateway", "boss")

    async def kill():
        parts.broker.kill()
        await parts.broker.start()

    after_the_next_bundle(monkeypatch, kill)
    await flock.say("Between")
    assert parts.broker.nodes[0].lives == 2
    assert await parts.posted() == await flock.texts() == ["Between"]


async def test_texts_whose_writer_died_before_their_record_are_never_shown(parts, monkeypatch):
    await parts.seat("boss")
    gateway = await parts.seat("gateway")

    async def die():
        await gateway.stop()

    after_the_next_bundle(monkeypatch, die)
    with pytest.raises(ConnectionError):
        await gateway.say("Never acknowledged")
    gateway = await parts.seat("gateway")
    await gateway.say("Next")
    assert await parts.posted() == await gateway.texts() == ["Next"]


async def test_a_post_whose_texts_were_stored_twice_is_one_post(parts, monkeypatch):
    monkeypatch.setattr("crows_shared.log.bus._ANSWER_WITHIN", 1)
    await parts.seat("boss")
    wire, lost = await parts.wire(), []
    gateway = await parts.seat("gateway", url=wire.url)
    wire.loses = lambda data: not lost and b'"stream":"CROWS_TEXT"' in data and not lost.append(data)
    await gateway.say("Only once")
    assert (await gateway.context.bus.stream_info(TEXTS))["state"]["last_seq"] == 2
    assert await parts.posted() == await gateway.texts() == ["Only once"]


async def test_a_gateway_that_needs_a_lost_bundle_says_so_and_shows_no_gap(parts, tmp_path_factory):
    flock = await parts.seat("gateway", "boss")
    await flock.say("Lost")
    await flock.context.bus.overwrite(TEXTS, 1)
    with pytest.raises(Refusal, match=r"Bundle 1 is missing from the text store\. Restore it from a backup"):
        await parts.seat("gateway", folder=tmp_path_factory.mktemp("other"))


@pytest.mark.parametrize("missed_by", ["sentry", "crow-runner"])
async def test_a_lost_bundle_holds_up_only_the_work_that_needs_it(parts, monkeypatch, caplog, missed_by):
    monkeypatch.setattr("crows_runner.runner.REPLICA_LAG", 0)
    flock = await parts.seat("gateway", "boss", CROWS_FLOCK_CAP=1)
    await parts.seat("crow-runner")
    await flock.owner.pause(Switch(True))
    await flock.begin("- Write what is lost")
    if missed_by != "sentry":
        await parts.seat("sentry", "elder")
        await flock.until(lambda: flock.state.queued)
    await flock.context.bus.overwrite(TEXTS, 1)
    if missed_by == "sentry":
        await parts.seat("sentry", "elder")
    await flock.owner.pause(Switch(False))
    id = await flock.begin("- Write a line")
    await flock.until(lambda: not flock.state.runs[id].busy)
    assert [item.status for item in (await flock.owner.report(id)).items] == ["accepted"]
    errors = [landed["outcome"].get("error") or "" for landed in await parts.events("landed")]
    said = caplog.text if missed_by == "sentry" else " ".join(errors)
    assert re.search(r"Bundle 1 is missing from the text store.*estore it from a backup", said)


async def test_services_of_a_cluster_wait_for_a_bundle_that_its_new_leader_lacks(open_parts, monkeypatch):
    parts = await open_parts(nodes=3)
    flock = await parts.seat("gateway", "boss")
    other = await parts.seat("gateway")
    for service in ("sentry", "elder", "crow-runner"):
        await parts.seat(service)
    fetch, lacked = text_store.fetch, {}

    async def lagging(bus, number):
        lacked[bus.service, number] = tries = lacked.get((bus.service, number), 0) + 1
        if tries < 3:
            raise text_store.MissingText(number)
        return await fetch(bus, number)

    monkeypatch.setattr(text_store, "fetch", lagging)
    await flock.say("Late")
    (item,) = await flock.results(await flock.begin("- Write a line"))
    assert item.status == "accepted"
    assert {service for service, _ in lacked} >= {"gateway", "sentry", "crow-runner"}
    assert await eventually(other.texts_if_available) == ["Late"]


async def test_texts_outlive_the_leader_of_their_stream(open_parts, tmp_path_factory, monkeypatch):
    parts = await open_parts(nodes=3)
    flock = await parts.seat("gateway", "boss")
    leader = await parts.broker.leader(TEXTS)

    async def kill():
        leader.kill()

    async def post():
        with suppress(Unavailable):  # an election can take longer than a write waits
            return await flock.service_host.gateway.commit(lambda _: ([said], said.id), Once("key", "same"))

    said = Posted("first", "lobby", "owner", "say", "Before")
    after_the_next_bundle(monkeypatch, kill)
    await eventually(post)
    other = await parts.seat("gateway", folder=tmp_path_factory.mktemp("other"))
    assert await other.texts() == ["Before"]


async def test_a_record_may_bring_more_text_than_a_process_caches(parts, monkeypatch):
    monkeypatch.setattr("crows_shared.state.texts.CACHED_CHARACTERS", 1_000_000)
    flock = await parts.seat("gateway", "boss")
    quill = await parts.seat("quill")
    long = [letter * 600_000 for letter in "abc"]
    await quill.context.record([[Posted(text[0], "lobby", "Quill", "say", text)] for text in long])
    await asyncio.wait_for(flock.context.follower.catch_up(), 20)
    assert [flock.service_host.gateway.archive.message(text[0]).text for text in long] == long


async def test_a_flight_may_read_more_text_than_a_process_caches(parts, api, monkeypatch):
    monkeypatch.setattr("crows_shared.state.texts.CACHED_CHARACTERS", 1000)
    flock = await parts.seat("gateway", "boss")
    for service in (*GROUND[2:], "quill", "crow-runner"):
        await parts.seat(service)
    for number in range(3):
        await flock.say(f"Remark-{number} " + "word " * 200)
    await flock.owner.post("lobby", Post(text="summarize", to="Quill"))
    await flock.until(lambda: not flock.state.commands["Quill"])
    (item,) = await flock.results(
        await flock.begin("- Judge this [murder]", sources=(Source("A", "a " * 600),))
    )
    assert item.status == "accepted"
    assert all(f"Remark-{number}" in repr(api.stats()["requests"]["messages"][0]) for number in range(3))
