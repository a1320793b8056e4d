"""A runner's lease against Boss's write-off. These wait out the real lease."""

from crows_shared.log.pulse import GONE_AFTER
from crows_shared.protocol.views import Switch
from tests.support.faults.parts import GROUND
from tests.support.faults.processes import eventually

FOR_EVER = 10**7


def calls_open(api):
    return api.stats()["active"]["combined"]


async def test_a_runner_that_is_cut_off_hangs_up_before_its_slot_is_given_away(parts, api):
    api.control(latency_ms=FOR_EVER)
    flock, wire = await parts.seat(*GROUND, CROWS_FLOCK_CAP=1), await parts.wire()
    await parts.seat("crow-runner", url=wire.url)
    id = await flock.begin("- Write a line")
    await eventually(lambda: calls_open(api))
    await parts.seat("crow-runner")
    api.control(latency_ms=0)
    wire.cut()
    (item,) = await flock.results(id)
    wire.mend()
    assert item.status == "accepted"
    assert api.stats()["peak"]["combined"] == 1
    assert item.tokens >= api.stats()["tokens"]["combined"]  # the lost call is charged in full


async def test_a_runner_that_lost_its_lease_does_not_use_up_a_flights_tries(parts, api):
    api.control(latency_ms=FOR_EVER)
    flock = await parts.seat(*GROUND)
    await parts.seat("crow-runner")
    id = await flock.begin("- Write a line")
    await eventually(lambda: calls_open(api))
    api.control(latency_ms=0)
    parts.broker.kill()
    await eventually(lambda: not calls_open(api))
    await parts.broker.start()
    (item,) = await flock.results(id)
    assert item.status == "accepted"
    # One more if Boss was still reconnecting when the runner gave its new name.
    assert len([landed for landed in await parts.events("landed") if landed.get("lost")]) in (1, 2)


async def test_a_flight_slower_than_the_write_off_is_called_once(parts, api):
    api.control(latency_ms=FOR_EVER)
    flock = await parts.seat(*GROUND)
    runner = await parts.seat("crow-runner", CROWS_CROW_TIMEOUT=600)
    await flock.begin("- Write a line")
    await eventually(lambda: calls_open(api))
    pulse = flock.service_host.contexts["boss"].pulse
    since = pulse.ticks
    await eventually(lambda: pulse.ticks > since + GONE_AFTER + 1)
    assert (api.stats()["calls"]["messages"], calls_open(api)) == (1, 1)
    assert await parts.events("landed") == []

    # And should Boss write it off all the same, the runner hangs up.
    (flight,) = flock.state.flights.values()
    await flock.owner.pause(Switch(paused=True))
    await flock.service_host.contexts["boss"].record([[flight.lose(None, "Written off.")]])
    await eventually(lambda: not calls_open(api), patience=20)
    assert not runner.task.done()
