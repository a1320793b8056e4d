"""Three NATS nodes. The long run of bench/faults.py does the same under load."""

from tests.support.faults.parts import GROUND
from tests.support.faults.processes import eventually


async def test_a_list_finishes_after_the_leader_dies(open_parts, api):
    parts = await open_parts(nodes=3)
    broker = parts.broker
    flock = await parts.seat(*GROUND)
    await parts.seat("crow-runner")
    api.control(latency_ms=200)
    await flock.say("Before")
    id = await flock.begin("- Write a line\n- Write a page [split]")
    await eventually(lambda: api.stats()["active"]["combined"])
    (await broker.leader()).kill()
    assert [item.status for item in await flock.results(id)] == ["accepted"] * 2
    assert await eventually(flock.texts_if_available) == ["Before"]
    assert len(await parts.events("finished")) == 2


async def test_a_runner_on_a_node_that_lost_its_cluster_hangs_up(open_parts, api):
    parts = await open_parts(nodes=3)
    broker = parts.broker
    flock = await parts.seat(*GROUND)
    leader = await broker.leader()
    alone = next(n for n, node in enumerate(broker.nodes) if node is not leader)
    runner = await parts.seat("crow-runner", url=broker.urls[alone], private=True)
    api.control(latency_ms=10**7)
    await flock.begin("- Write a line")
    await eventually(lambda: api.stats()["active"]["combined"])
    await flock.stop()  # Boss is on the other side
    for node in broker.nodes:
        if node is not broker.nodes[alone]:
            node.kill()
    await eventually(lambda: not api.stats()["active"]["combined"], patience=30)
    assert runner.context.bus.client.is_connected  # it still hears its own pulse
