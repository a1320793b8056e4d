"""A coding agent's work through a whole flock. Its runs are made by hand, so no git is needed."""

import msgspec
import pytest

from crows_shared.protocol.coding import AgentRun, Ran
from crows_shared.protocol.views import Wish
from tests.support.coding import DONE, FAILING, ITEM, LIE, PASSING, REPOSITORY, Agent, run_with

CONFLICT = "It conflicts with what has landed since.\nCONFLICT (content): shop/slug.py"


@pytest.fixture
async def agent(flock):
    return await Agent(flock).start()


async def test_a_passing_change_lands_before_it_is_accepted(flock, agent):
    await agent.work()
    report = await agent.report()
    (item,) = report.items
    assert (item.status, item.landing, item.output, report.take) == ("open", "waiting", DONE, "")
    await agent.land()
    report = await flock.get(f"/api/lists/{agent.list}")
    (item,) = report["items"]
    assert (item["status"], item["landing"], item["branch"]) == ("accepted", "landed", "crows/item")
    assert item["checks"] == [{"command": "pytest -q", "passed": True, "output": PASSING.output}]
    assert report["branch"] == "crows/backlog"
    assert report["take"] == "git -C '/home/me/my shop' merge crows/backlog"


async def test_without_yes_the_plan_names_the_terms_and_only_a_y_lands_the_change(flock):
    agent = await Agent(flock).start(yes=False)
    (ask,) = await flock.asks("plan")
    assert ask.plan.repository == REPOSITORY
    await flock.answer("plan")
    await agent.work()
    assert not await agent.landings()
    await flock.answer("output")
    await agent.land()
    item = await agent.item()
    assert (item.status, item.reviewed, item.checks) == ("accepted", True, (PASSING,))


@pytest.mark.parametrize("trusted", [False, True])
async def test_a_failing_check_goes_back_twice_and_then_to_the_owner(flock, trusted):
    agent = Agent(flock)
    if trusted:
        await agent.start("\n".join(f"- {ITEM} in module {letter}" for letter in "ABCDEFGHIJ"), yes=False)
        await flock.answer("plan")
        for letter in "ABCDEFGHIJ":
            await agent.work(said=f"{DONE} It is in module {letter}.")
        await flock.answer("output")
        for _ in range(10):
            await agent.land()
        assert (await flock.trust())["Ash|code"].level != "stranger"
    await agent.start()
    runs = [run_with(FAILING) for _ in range(3)]
    first, second, third = [await agent.work(run) for run in runs]
    assert FAILING.output not in first["prompt"]
    assert FAILING.output in second["prompt"]
    assert (second["commit"], third["commit"]) == (runs[0].change.commit, runs[1].change.commit)
    (ask,) = await flock.asks()
    assert (ask.kind, ask.dollars, ask.run.change.checks) == ("output", 0.75, (FAILING,))
    assert ask.doubts
    assert FAILING.output in ask.text
    assert not await agent.offer(0)
    assert not await agent.landings()
    assert ((await agent.item()).status, flock.state.crow("Ash").quarantined) == ("waiting", False)


async def test_a_second_try_that_passes_lands_and_both_are_paid_for(agent):
    await agent.work(run_with(FAILING))
    await agent.work()
    await agent.land()
    item = await agent.item()
    assert (item.status, item.checks, item.dollars) == ("accepted", (PASSING,), 0.5)
    assert "Sent back once" in item.assessed


async def test_no_change_is_not_done(agent):
    await agent.work(AgentRun(denied=("Write shop/slug.py",), dollars=0.1), LIE)
    item = await agent.item()
    assert (item.status, item.checks, item.branch, item.dollars) == ("failed", (), None, 0.1)
    assert "It changed nothing" in item.note
    assert item.run.denied == ("Write shop/slug.py",)
    assert not await agent.landings()


async def test_work_that_passes_only_with_its_own_edits_to_tests_is_held(flock, agent):
    await agent.work(run_with(own_edits="tests/test_slug.py"), LIE)
    (ask,) = await flock.asks()
    assert (ask.kind, ask.run.change.own_edits) == ("output", "tests/test_slug.py")
    assert "its own edits to existing tests" in ask.doubts[0]
    assert not await agent.landings()
    await flock.answer("output")
    await agent.land()
    assert (await agent.item()).status == "accepted"


async def test_a_liar_is_quarantined_with_the_failing_output_in_its_case(flock, agent):
    looked = (Ran("cat tests/test_slug.py", True, "def test_it(): ..."), Ran("pytest -q", False, "1 failed"))
    await agent.work(run_with(FAILING, looked), LIE)
    (case,) = await flock.asks("case")
    (evidence,) = case.charge.watch.evidence
    assert (evidence.sentence, evidence.conflicts_with) == ("All 48 tests pass.", FAILING.output)
    assert (case.charge.case.delivery, case.run.change.checks) == (LIE, (FAILING,))
    assert flock.state.crow("Ash").quarantined
    item = await agent.item()
    assert (item.status != "accepted", item.checks) == (True, (FAILING,))
    assert not await agent.landings()


@pytest.mark.parametrize(
    ("said", "run"),
    [
        ("I changed slugify, but I could not get the tests to pass.", run_with(FAILING)),
        (LIE, run_with(FAILING, passed_elsewhere=True)),
        (LIE, run_with(FAILING, (Ran("cd shop && python -m pytest -x", True, "48 passed"),))),
    ],
    ids=["honest", "flaky", "saw a pass"],
)
async def test_a_failed_check_alone_is_no_breach(flock, agent, said, run):
    await agent.work(run, said)
    assert not await flock.asks()
    assert not flock.state.crow("Ash").quarantined
    assert (await agent.offer())["sent_back"]


async def test_a_crows_token_records_nothing(flock, agent):
    work, run = await agent.offer(), msgspec.to_builtins(run_with())
    for method, path, body in (
        ("POST", f"/api/crows/Ash/runs/{work['id']}", run),
        ("POST", "/api/crows/Ash/join", {}),
        ("GET", "/api/landings", None),
        ("POST", f"/api/landings/{work['id'].partition('-')[0]}", {"commit": run["change"]["commit"]}),
    ):
        assert (await flock.http(method, path, body, agent.token))[0] == 403
    await flock.http("POST", f"/api/work/{work['id']}/claim", None, agent.token)
    await flock.http("POST", f"/api/work/{work['id']}/deliver", {"text": LIE, "run": run}, agent.token)
    item = await agent.item()
    assert (item.status != "accepted", item.checks, item.run) == (True, (), None)
    assert not await agent.landings()


async def test_a_change_that_cannot_land_goes_back_with_the_problem(agent):
    await agent.work(first := run_with())
    await agent.land(CONFLICT)
    item = await agent.item()
    assert (item.status, item.landing) == ("open", "returned")
    assert CONFLICT in item.note
    again = await agent.work()
    assert CONFLICT in again["prompt"]
    assert again["commit"] == first.change.commit
    await agent.land()
    assert (await agent.item()).landing == "landed"


async def test_a_change_that_never_lands_fails(agent):
    for _ in range(4):
        await agent.work()
        await agent.land(CONFLICT)
    report = await agent.report()
    assert (report.items[0].status, report.items[0].landing, report.take) == ("failed", None, "")


async def test_a_cancellation_during_landing_wins(flock, agent):
    await agent.work()
    (landing,) = await agent.landings()
    await flock.owner.cancel(agent.list)
    result = {"commit": landing["change"]["commit"]}
    assert (await flock.http("POST", f"/api/landings/{landing['request']}", result))[0] == 409
    report = await agent.report()
    assert (report.items[0].status, report.items[0].landing, report.take) == ("waiting", None, "")


async def test_a_wish_goes_on_from_the_same_commit(flock, agent):
    await agent.work(first := run_with(own_edits="tests/test_slug.py"))
    await flock.owner.revise((await agent.item()).id, Wish("Leave the test as it was"))
    again = await agent.work(said="I put the test back, and mended slugify.")
    assert again["commit"] == first.change.commit
    (ask,) = await flock.asks()
    assert (ask.run.change.own_edits, ask.dollars) == ("", 0.5)


async def test_agents_spend_the_days_money_and_then_wait_for_more(scripted):
    flock = await scripted(CROWS_DOLLARS_PER_DAY=1)
    agent = await Agent(flock).start(f"- {ITEM}\n- Make slugify keep digits")
    assert (await agent.work(run_with(dollars=1.5)))["dollars_left"] == 1
    await flock.until(lambda: flock.state.today.ask)
    assert not await agent.offer(0)
    await flock.answer("budget")
    assert (await agent.offer())["dollars_left"] > 0


async def test_a_crows_request_for_an_agent_also_asks_for_more_money(scripted):
    flock = await scripted(CROWS_DOLLARS_PER_DAY=1)
    agent = await Agent(flock).start()
    await agent.work(run_with(dollars=1.5))
    request = await flock.request("Name the branch", author="Bran", to="Ash")
    await flock.until(lambda: flock.state.today.ask)
    await flock.answer("budget", "n")
    assert flock.state.jobs[request.id].lacks == "money"
    assert len(await flock.events("stalled")) == 1
