"""Forgetting a coding agent's work."""

import pytest

from crows_shared.protocol.coding import Ran
from crows_shared.protocol.views import Answers, Forget
from tests.support.coding import Agent, diff_of, run_with
from tests.support.disk import SECRET, holders


def secret_run(passed):
    check, ran = Ran("pytest -q", passed, f"out {SECRET}"), Ran(f"echo {SECRET}", True, SECRET)
    diff = diff_of("keys.py", f"+{SECRET}")
    return run_with(check, (ran,), (f"Read {SECRET}",), diff=diff, summary=SECRET, branch=f"crows/{SECRET}")


async def rejected_after_landing(flock):
    agent = await Agent(flock).start()
    await agent.work(secret_run(passed=False))
    await agent.work(secret_run(passed=True))
    await agent.land(f"It conflicts in {SECRET}.py")
    await agent.work(secret_run(passed=True))
    await agent.land()
    (review,) = (await flock.owner.reviews()).reviews
    await flock.owner.answer(Answers([review.id], "n"))
    await agent.land(f"{SECRET}.py is in the way")
    return agent, review.job


@pytest.mark.parametrize("thing", ["item", "list"])
async def test_every_run_is_erased_and_no_removal_is_left_waiting(flock, thing):
    agent, id = await rejected_after_landing(flock)
    assert holders(flock.home.path)
    assert (await agent.item()).run
    forgot = await flock.owner.forget(Forget(id if thing == "item" else agent.list))
    assert holders(flock.home.path) == []
    assert "git" in forgot.out_of_reach
    assert f"now stays there: {id}" in forgot.message
    assert not flock.state.removals
    assert not (await flock.owner.receipts(id)).runs
    report = await agent.report()
    assert (report.items[0].run, report.items[0].checks, report.take) == (None, (), "")
    assert (await flock.owner.budget()).total.agent_dollars == 0.75


async def test_forgetting_a_change_that_waits_to_land_calls_it_off(flock):
    agent = await Agent(flock).start()
    await agent.work(secret_run(passed=True))
    assert (await flock.owner.forget(Forget((await agent.item()).id))).called_off == 1
    assert (holders(flock.home.path), await agent.landings()) == ([], [])


async def test_forgetting_by_date_spares_what_has_yet_to_come_off_its_branch(flock):
    agent, id = await rejected_after_landing(flock)
    await flock.owner.forget(Forget(before="2999-01-01"))
    assert [each["request"] for each in await agent.landings()] == [id]
    await agent.land()
    await flock.owner.forget(Forget(before="2999-01-01"))
    assert holders(flock.home.path) == []
