"""Forgetting while flights are in the air, or wait for a slot."""

import asyncio

import pytest

from crows_shared.errors import Refusal
from crows_shared.log import text_store
from crows_shared.protocol.calls import Case, Prompt
from crows_shared.protocol.events import FlightAsked, Launched
from crows_shared.protocol.text import FORGOTTEN
from crows_shared.protocol.views import Forget, Switch
from tests.support.disk import SECRET, holders
from tests.support.outside import outside_crow
from tests.support.scripted import FAIR

PASTED = f"Why does the router refuse {SECRET} today?"


def parrot(prompt):
    return f"You said {SECRET}." if SECRET in repr(prompt) else FAIR


async def in_the_air(flock, script, held):
    """Until a call of that kind has reached the script."""
    while not any(map(held, script.calls)):
        await flock.gateway.follower.until(lambda: any(map(held, script.calls)), 0.01)


@pytest.mark.parametrize("purpose", ["crow", "check", "merge"])
async def test_a_flight_that_lands_afterwards_leaves_nothing_but_its_cost(flock, script, purpose):
    script.answer, script.replies["merge"] = parrot, f'{{"answer": "{SECRET}", "disagreements": []}}'
    script.held = lambda call: (
        isinstance(call, Case)
        if purpose == "check"
        else (isinstance(call, Prompt) and call.purpose == purpose)
    )
    request = await flock.request(PASTED, to="conspiracy")
    await in_the_air(flock, script, script.held)
    forgot = await flock.owner.forget(Forget(request.id))
    assert (forgot.erased, forgot.called_off) == (True, 1)
    script.let_go()
    await flock.quiet()
    await flock.restart()
    assert holders(flock.home.path) == []
    assert (await flock.owner.budget()).total.tokens == 100 * len(script.calls)
    assert not flock.state.jobs and not flock.state.asks and not flock.state.budgets
    assert FORGOTTEN not in repr(script.calls)


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("to", ["Bran", "Quill"])
async def test_other_work_that_was_shown_it_starts_over_without_it(flock, script, paused, to):
    script.answer, script.held = parrot, lambda call: True
    await flock.say("Good morning")
    pasted = await flock.say(PASTED)
    await flock.owner.pause(Switch(paused))
    await flock.request("summarise the day", to=to)
    await (flock.until(lambda: flock.state.queued) if paused else in_the_air(flock, script, script.held))
    assert (await flock.owner.forget(Forget(pasted.id))).called_off == 0
    script.calls.clear()
    script.let_go()
    await flock.owner.pause(Switch(False))
    await flock.quiet()
    [delivery] = await flock.messages(kind="deliver")
    assert delivery.verdict.band == "clear"
    sent = repr(script.calls)
    assert "Good morning" in sent and SECRET not in sent and FORGOTTEN not in sent
    await flock.restart()
    assert holders(flock.home.path) == []


@pytest.mark.parametrize("kind", [Launched, FlightAsked])
async def test_a_step_that_was_decided_just_before_is_decided_again(flock, script, monkeypatch, kind):
    pasted, boss = await flock.say(PASTED), flock.service_host.contexts["boss"]
    record, erase, recorded, forgetting = boss.record, text_store.erase, asyncio.Event(), []

    async def record_late(decisions):
        if forgetting or not any(isinstance(event, kind) for each in decisions for event in each):
            return await record(decisions)
        forgetting.append(asyncio.create_task(flock.owner.forget(Forget(pasted.id))))
        await flock.until(lambda: flock.state.erasing)
        await record(decisions)
        return recorded.set()

    async def erase_late(*arguments):
        await recorded.wait()
        await erase(*arguments)

    monkeypatch.setattr(boss, "record", record_late)
    monkeypatch.setattr(text_store, "erase", erase_late)
    await flock.request("How are you?")
    assert [ask.shown for ask in await flock.asks()] == [FAIR]
    assert (await forgetting[0]).erased
    assert SECRET not in repr(script.calls) and FORGOTTEN not in repr(script.calls)


async def test_an_outside_crow_that_has_read_it_is_briefed_again(flock):
    async with outside_crow(flock) as ash:
        pasted = await flock.say(PASTED)
        await flock.request("How are you?", to="Ash")
        first = (await ash.wait_for_work(10)).work
        assert SECRET in first.prompt
        await ash.claim(first.id)
        await flock.owner.forget(Forget(pasted.id))
        with pytest.raises(Refusal, match="no longer yours"):
            await ash.deliver(first.id, f"You said {SECRET}.")
        second = (await ash.wait_for_work(10)).work
        assert "How are you?" in second.prompt and "history" not in second.prompt
    assert holders(flock.home.path) == []


async def test_a_wish_that_is_forgotten_is_dropped(flock, script):
    script.held = lambda call: True
    await flock.say("Good morning")
    wishes = [await flock.say(f"Do something about {SECRET}", to=to) for to in ("Boss", "Quill")]
    await flock.until(lambda: len(flock.state.flying) == 2)
    await flock.owner.forget(Forget(wishes[0].id))
    script.let_go()
    await flock.quiet()
    assert [message.text for message in await flock.messages()] == ["Good morning", FORGOTTEN, FORGOTTEN]
    assert holders(flock.home.path) == []


async def test_a_reply_that_was_stored_all_the_same_is_erased(flock, script, monkeypatch):
    """As by a runner that had not yet read that its flight's text was forgotten."""
    monkeypatch.setattr("crows_runner.runner.Runner._as_wanted", lambda _, landed: landed)
    script.answer, script.held = parrot, lambda call: True
    request = await flock.request(PASTED)
    await in_the_air(flock, script, script.held)
    await flock.owner.forget(Forget(request.id))
    script.let_go()
    await flock.until(lambda: flock.state.erasing or not flock.state.flying)
    await flock.until(lambda: not flock.state.erasing)
    assert holders(flock.home.path) == []
