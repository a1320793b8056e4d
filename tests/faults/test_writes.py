"""A write whose answer is lost, a write that comes too late, and one that is too large."""

import asyncio

import pytest
from msgspec.structs import replace

from crows_boss.jobs.stages import JobSteps
from crows_shared.errors import Refusal
from crows_shared.log.bus import MAX_BYTES, Overtaken
from crows_shared.log.loop import Rules, ServiceContext
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Finished, Paused, Posted
from crows_shared.protocol.text import join
from crows_shared.protocol.views import Post
from tests.support.faults.parts import GROUND
from tests.support.faults.processes import eventually

SUBJECT = "crows.record.boss"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("crows_shared.log.bus._ANSWER_WITHIN", 1)


async def test_a_post_whose_acknowledgement_is_lost_is_stored_once(parts, impatient):
    await parts.seat("boss")
    wire, lost = await parts.wire(), []
    gateway = await parts.seat("gateway", url=wire.url)
    wire.loses = lambda data: not lost and b'"stream":"CROWS_LOG"' in data and not lost.append(data)
    message = await gateway.say("Only once")
    assert lost
    assert [post["id"] for post in await parts.events("posted")] == [message.id]


async def test_a_write_in_doubt_does_not_take_another_copys_for_its_own(parts, impatient):
    wire, lost = await parts.wire(), []
    slow, quick = await parts.bus("boss", wire.url), await parts.bus("boss")
    await quick.create_streams(1)
    await quick.store(SUBJECT, b"quick", after=0)
    wire.loses = lambda data: not lost and b"wrong last sequence" in data and not lost.append(data)
    with pytest.raises(Overtaken):
        await slow.store(SUBJECT, b"slow", after=0)
    assert lost


async def test_a_write_held_up_on_its_way_cannot_land_on_a_later_state(parts):
    await parts.seat("boss")
    wire = await parts.wire()
    slow, quick = await parts.seat("gateway", url=wire.url), await parts.seat("gateway")
    wire.up.clear()
    stale = asyncio.create_task(slow.context.record([[Paused(True)]]))
    await quick.say("First")
    wire.mend()
    with pytest.raises(Overtaken):
        await stale
    assert await parts.events("paused") == []


async def test_a_write_that_nobody_answers_says_that_it_is_in_doubt(parts, impatient):
    bus = await parts.bus("boss")
    await bus.create_streams(1)
    parts.broker.nodes[0].freeze()
    with pytest.raises(Refusal, match="may or may not have been stored") as refusal:
        await bus.store(SUBJECT, b"{}", after=0, patience=0)
    assert refusal.value.status == 503
    parts.broker.nodes[0].thaw()


async def test_storage_is_down_from_an_unanswered_write_until_the_log_grows(parts, impatient):
    other = await parts.seat("boss", "gateway")
    wire = await parts.wire()
    gateway = await parts.seat("gateway", url=wire.url, folder=parts.broker.stores[0])
    wire.loses = lambda data: b'"stream":"CROWS_LOG"' in data
    with pytest.raises(Refusal, match="restart NATS"):  # it is not stored, and reads are still answered
        await gateway.context.bus.store("crows.record.gateway", b"{}", after=999, patience=0)

    async def storage_is(down):
        return ("storage" in (await other.owner.status()).down) == down

    await eventually(lambda: storage_is(down=True))
    wire.loses = lambda data: False
    await other.say("Stored")
    await eventually(lambda: storage_is(down=False))


@pytest.mark.parametrize("long", ["x" * 2 * MAX_BYTES, join("x" * MAX_BYTES)], ids=["a text", "a record"])
async def test_a_step_too_large_to_store_holds_up_nothing_else(parts, caplog, long):
    ground = await parts.seat("gateway", "boss")
    context = ServiceContext(await parts.bus("quill"), ground.context.follower)

    class Wordy(Rules):
        def for_flock(self, flock, now):
            yield [Posted("long", "lobby", "Quill", "say", long)]
            if "quill" not in flock.heads:
                yield [Posted("short", "lobby", "Quill", "say", "Short")]

    serving = asyncio.create_task(context.serve(Wordy()))
    await ground.until(lambda: "quill" in ground.state.heads or serving.done())
    assert await ground.texts() == ["Short"]
    assert not serving.done()
    assert "the limit is 1,000,000" in caplog.text
    serving.cancel()


async def test_a_murder_whose_prompts_come_to_more_than_one_record_holds_still_flies(parts, api):
    roomy = {"CROWS_TOKENS_PER_ITEM": 10**7, "CROWS_TOKENS_PER_LIST": 10**7, "CROWS_MURDER_SIZE": 5}
    flock = await parts.seat(*GROUND, "crow-runner", **roomy)
    id = await flock.begin("- Judge this [murder]", sources=(Source("Long", "word " * 50_000),))
    (item,) = await flock.results(id)
    assert (item.status, len(item.crows)) == ("accepted", 5)


async def test_a_cancellation_that_the_client_swallows_still_stops_the_caller(parts, monkeypatch):
    bus, entered = await parts.bus("boss"), []

    async def swallow(*_):
        entered.append(True)
        try:
            await asyncio.Future()
        except asyncio.CancelledError:
            return

    monkeypatch.setattr(bus.client, "publish", swallow)
    task = asyncio.create_task(bus.publish("crows.pulse.boss", b""))
    await eventually(lambda: entered)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


async def test_a_job_whose_result_is_too_large_to_store_fails_and_says_why(parts, api, monkeypatch):
    step = JobSteps.step

    def wordy(*arguments):
        ending = step(*arguments)
        return [replace(e, output="x" * 2 * MAX_BYTES) if type(e) is Finished else e for e in ending]

    monkeypatch.setattr(JobSteps, "step", wordy)
    flock = await parts.seat(*GROUND, "crow-runner")
    (item,) = await flock.results(await flock.begin("- Write a line"))
    assert item.status == "failed"
    assert "the limit is 1,000,000" in item.note


async def test_a_reply_too_large_to_store_fails_its_item_and_nothing_else(parts, api):
    api.control(text=("x" * 999 + " ") * (2 * MAX_BYTES // 1000), spare_schemas=True)
    flock = await parts.seat(*GROUND, "crow-runner")
    (item,) = await flock.results(await flock.begin("- Write a line"))
    assert (item.status, "ran past" in item.note) == ("failed", True)
    await flock.say("Still here")


async def test_a_result_that_quotes_more_than_one_record_holds_reaches_the_owner_whole(parts, api):
    # Nine long answers that the judge could not check go to the owner side by side.
    api.control(text="é" * 70_000, spare_schemas=True, status={"systemone": 400})
    roomy = {"CROWS_TOKENS_PER_ITEM": 10**7, "CROWS_TOKENS_PER_LIST": 10**7, "CROWS_MURDER_SIZE": 9}
    flock = await parts.seat(*GROUND, "crow-runner", **roomy)
    for name in ("Ash", "Elm", "Oak", "Yew"):
        await flock.owner.post("lobby", Post(text=f"spin up {name}", to="Boss"))
    await flock.until(lambda: len(flock.state.crows) == 9)
    await flock.results(await flock.begin("- Judge this [murder]"))
    (ask,) = (await flock.owner.asks()).asks
    assert ask.shown.count("é") == 9 * 70_000
