"""Who may say what on NATS, and what becomes of records that should not be there."""

import asyncio
import json
import time

import msgspec
import nats
import pytest

from crows_shared.errors import Refusal
from crows_shared.protocol.events import FORMAT, Posted, Quarantined, Record, Ruled, Spun
from crows_shared.protocol.subjects import SERVICES
from tests.support.flock import PATIENCE
from tests.support.records import enrolled, said

once = pytest.mark.parametrize("way", ["plainly"])

STREAMS = ("CROWS_LOG", "CROWS_TEXT", "CROWS_STATE")
NOBODYS = [
    f"$JS.API.{call}.{stream}"
    for call in ("STREAM.DELETE", "STREAM.PURGE", "STREAM.UPDATE", "CONSUMER.CREATE")
    for stream in STREAMS
] + ["$JS.API.STREAM.MSG.DELETE.CROWS_LOG", "$JS.API.STREAM.MSG.DELETE.CROWS_STATE"]
GATEWAYS = [
    "crows.nest.lobby.flag",
    "crows.flock.quarantined",
    "crows.snapshot.0",
    "crows.text.kept.1",
    "$JS.API.STREAM.MSG.DELETE.CROWS_TEXT",
]
BOSSES = ["crows.record.imported.gateway", *(f"$JS.API.STREAM.CREATE.{stream}" for stream in STREAMS)]
NONSENSE = [
    b"",
    b"\xff\xfe",
    b"not JSON",
    b"[" * 100_000,
    b'{"format": 2}',
    b'{"format": "one", "at": 0, "events": []}',
    b'{"format": 2, "at": 0, "events": [{"event": "cawed"}]}',
    b'{"format": 2, "at": 0, "events": [{"event": "posted", "id": 7}]}',
    b'{"format": 2, "at": 1e300, "events": [{"event": "paused", "on": false}]}',
]


async def refused(flock, user, publish=(), subscribe=()):
    """Those of the subjects that the server denies to `user`."""
    errors = []

    async def on_error(error):
        errors.append(str(error))

    async with flock.nats(user, error_cb=on_error) as client:
        for subject in publish:
            await client.publish(subject, b"{}")
        for subject in subscribe:
            await client.subscribe(subject)
        for _ in range(2):  # the first ping can overtake what is still buffered
            await client.flush()
    return [each for each in (*publish, *subscribe) if any(f'"{each.lower()}"' in e for e in errors)]


async def test_the_owner_may_hear_everything_and_only_post(flock):
    denied = [f"crows.{part}.{service}" for service in SERVICES for part in ("record", "text")]
    denied += ["crows.feed.sentry", "crows.pulse.crow-runner", *GATEWAYS, *BOSSES, *NOBODYS]
    assert await refused(flock, "owner", ["crows.post.lobby", *denied], ["crows.>", "_INBOX.a.b"]) == denied


async def test_each_service_is_held_to_its_own_subjects(flock):
    for service in SERVICES:
        others = [other for other in SERVICES if other != service]
        publish = [f"crows.{part}.{other}" for other in others for part in ("record", "text", "pulse")]
        publish += ["crows.post.lobby", f"crows.feed.{service}", *NOBODYS]
        publish += GATEWAYS * (service != "gateway") + BOSSES * (service != "boss")
        own = [f"crows.{part}.{service}" for part in ("record", "text", "pulse")]
        own += [GATEWAYS[-1]] * (service == "gateway")  # naming no message, it erases none
        subscribe = [*(f"_CROWS.{other}.>" for other in others), "_INBOX.>"]
        denied = await refused(flock, service, [*own, *publish], subscribe)
        assert denied == publish + subscribe, service


async def test_a_crows_token_does_not_open_the_bus(flock):
    async def expected(error):
        pass

    token = await flock.enrol("Ash")
    for login in ({}, {"token": token}, {"user": "Ash", "password": token}):
        with pytest.raises(nats.errors.Error, match="Authorization"):
            await nats.connect(flock.nats_url, allow_reconnect=False, error_cb=expected, **login)


async def test_malformed_records_stop_nobody_now_or_after_a_restart(flock):
    for service, context in flock.service_host.contexts.items():
        for body in NONSENSE:
            await context.bus.store(f"crows.record.{service}", body)
    for _ in range(2):
        await flock.gateway.follower.catch_up()
        (item,) = (await flock.fly("- Compare tea and coffee", yes=True, again=True)).items
        assert item.status == "accepted"
        await flock.get("/api/log?n=1000")
        await flock.restart()


@once
async def test_a_service_cannot_decide_what_is_anothers_to_decide(alone):
    sentry = await alone("sentry")
    await sentry.write("gateway", enrolled("Ash"))
    await sentry.stop()
    await sentry.contexts["sentry"].record([[Quarantined("Ash", "a-case")]])
    await sentry.start()
    await sentry.out()
    heard = []
    sentry.contexts["boss"].follower.listeners.append(heard.extend)

    flag = Posted("f1", "lobby", "Sentry", "flag", "Bran lies.", "owner")
    for writer in ("boss", "elder", "quill", "crow-runner"):
        await sentry.write(writer, Ruled("Ash", "reinstate", "a-case"), said("m1", "reinstate Ash"), flag)
    await sentry.write("gateway", Ruled("Ash", "reinstate", "a-case"), Spun("Eve", "a spy", "trusted"), flag)

    assert await sentry.out() == []
    assert [entry for entry in heard if not entry.void] == []


@once
@pytest.mark.parametrize("service", ["gateway", "boss", "sentry", "elder"])
async def test_a_newer_format_stops_a_service_and_says_to_upgrade(alone, service):
    old = await alone(service)
    running = old.copies[0].task
    newer = {"format": FORMAT + 1, "at": time.time(), "events": [{"event": "moulted"}]}
    await old.write_bytes("quill", json.dumps(newer).encode())
    why = rf"format {FORMAT + 1}.*reads {FORMAT}.*Upgrade"
    with pytest.raises(Refusal, match=why):
        await asyncio.wait_for(running, PATIENCE)
    with pytest.raises(Refusal, match=why):
        await old.start()


@once
async def test_boss_cannot_import_records_into_a_log_that_has_begun(alone):
    sentry = await alone("sentry")
    forged = msgspec.json.encode(Record(FORMAT, time.time(), [enrolled("Eve")]))
    await sentry.contexts["boss"].bus.store("crows.record.imported.gateway", forged)
    assert await sentry.out() == []
    assert sentry.state.crow("Eve") is None
