"""What was made with tools is as private as what was made from files."""

import pytest

from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Source
from crows_shared.protocol.views import Answers, Wish
from tests.stories.test_actions import ITEM, READ, SEARCH, SEND, citing, flock, fly, office, steps
from tests.support.doors import outsider
from tests.support.outside import offered, outside_crow
from tests.support.scripted import FAIR

__all__ = ["flock", "office"]


async def reject_in_review(flock, report, reason):
    await flock.owner.answer(Answers([f"review-{report.items[0].id}"], "n", reason))


async def test_a_run_that_names_an_outside_crow_takes_no_grant(flock):
    """Its results would go on to that crow in the next run."""
    await flock.enrol("Eve")
    with pytest.raises(Refusal, match="Only built-in crows"):
        await fly(flock, crows=("Bran", "Eve"))


async def test_a_reason_for_rejecting_it_reaches_no_outside_crow(flock, script):
    script.answer = steps(READ, citing("The venue holds 250 people"))
    await reject_in_review(flock, await fly(flock), "It holds 250 only seated")
    async with outside_crow(flock, "Eve") as eve:
        await fly(flock, tools=(), crows=("Eve",))
        assert "seated" not in (await offered(eve)).prompt


async def test_earlier_actions_are_not_shown_in_a_run_that_an_outside_crow_may_take_over(flock, script):
    script.answer = steps(SEND, citing("I sent the email"))
    report = await fly(flock)
    await flock.answer("action")
    await reject_in_review(flock, report, "")
    await flock.enrol("Eve")
    script.answers()
    await fly(flock, tools=(), crows=("Bran", "Eve"))
    assert len(script.prompts("crow")) == 3
    assert "ann@example.org" not in script.prompts("crow")[-1].conversation[0].text


async def test_an_outside_crow_cannot_claim_a_request_that_has_tools(flock, script):
    eve = await outsider(flock, "Eve")
    script.answer = steps(SEND)
    request = await flock.request("Tell Ann", tools=("office",))
    await flock.quiet()
    await eve.send({"kind": "claim", "refers_to": request.id})
    assert len(await flock.asks("action")) == 1 and "Eve" not in flock.state.jobs[request.id].crows


async def test_a_debate_of_it_is_held_without_outside_crows(flock, script):
    await flock.restart(CROWS_TOKENS_PER_ITEM=100_000)
    script.answer = lambda prompt: f"It holds {prompt.place}."
    request = await flock.request("How many fit?", to="conspiracy", tools=("office",))
    await flock.answer("output")
    await flock.enrol("Eve")
    script.held = lambda call: True
    debate = await flock.owner.debate(request.id)
    assert "Eve" not in [crow.name for crow in flock.state.pool(flock.state.jobs[debate.id])]


async def test_a_revision_of_its_follow_up_moves_to_no_outside_crow(flock, script):
    request = await flock.request("How many fit?", to="Bran", tools=("office",))
    await flock.answer("output")
    follow_up = await flock.request("And standing?", refers_to=request.id)
    await flock.answer("output")
    await flock.enrol("Eve")
    await flock.owner.revise(follow_up.id, Wish("shorter"))
    await flock.quiet()
    (revision,) = flock.state.jobs.values()
    assert "Eve" not in [crow.name for crow in flock.state.pool(revision)]


async def test_a_read_that_reaches_outside_asks_after_a_reason_for_rejecting(flock, script, office):
    await reject_in_review(flock, await fly(flock, ITEM), "Ann earns £50,000")
    script.answer = steps(SEARCH, FAIR)
    await fly(flock)
    assert await flock.asks("action") and not office.calls()


async def test_and_after_an_answer_that_may_repeat_a_private_one(flock, script, office):
    await flock.request("Note the pay", to="Bran", sources=(Source("pay.txt", "Ann earns £50,000."),))
    await flock.answer("output")
    await flock.request("Say that again", to="Bran")
    await flock.answer("output")
    for n in range(48):  # until the first answer has left the nest's memory, and before the second does
        await flock.say(str(n))
        if n == 22:
            await flock.request("Once more", to="Bran")
            await flock.answer("output")
    script.answer = steps(SEARCH, FAIR)
    await flock.request("Find a venue", to="Bran", tools=("office",))
    assert await flock.asks("action") and not office.calls()
