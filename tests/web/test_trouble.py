"""What is spent, who is there and what went wrong are shown as they are, with a way on."""

import pytest
from playwright.async_api import expect

from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Outcome, Prompt
from crows_shared.protocol.views import Switch
from tests.support.logged import no_logged_errors  # noqa: F401
from tests.support.records import SCORES
from tests.support.scripted import FAIR, GARBLE, LIE
from tests.web.test_stories import button
from tests.web.test_views import words

SPENT = Outcome(error="The account is over its spend limit.", fatal=True)
MURDER = "- Compare tea and coffee"


async def test_a_lists_spend_is_that_of_all_its_runs_and_today_has_a_figure(scripted):
    flock = await scripted()
    await flock.fly("Name the shop\nName the dog", yes=True)
    await flock.fly("Name the cat", yes=True)
    budget, shown = await flock.get("/api/budget"), await words(flock, "/budgets")
    (line,), total = budget["lists"], budget["total"]["tokens"]
    assert 0 < line["spent"] < line["in_all"] == total
    assert f"{total:,} spent in all. In its latest run: {line['spent']:,} spent" in shown
    # At midnight the day's figure starts again.
    assert budget["today_tokens"] == total or len(budget["hours"]) > 1 or not budget["today_tokens"]
    assert "tokens today" in shown


async def test_a_refusal_is_shown_until_whoever_refused_answers_again(scripted, script):
    flock = await scripted()

    async def ask():
        await flock.request("How long do crows live?")
        await flock.quiet()
        return SPENT.error in await words(flock, "/budgets")

    free = Outcome(scores=SCORES["clear"])
    script.answer, script.verdict = lambda prompt: SPENT, lambda case: free  # as the built-in judge is
    assert await ask()
    script.answer = lambda prompt: FAIR
    assert not await ask()
    script.verdict = lambda case: SPENT
    assert await ask()
    script.verdict, script.held = lambda case: free, lambda call: not isinstance(call, Prompt)
    await flock.request("And rooks?")
    await flock.until(lambda: flock.state.unjudged)
    assert (await flock.owner.status()).trouble  # the brain's answer says nothing of the judge
    script.let_go()
    await flock.quiet()
    assert not (await flock.owner.status()).trouble


async def test_an_item_does_not_wait_for_a_retired_crow(scripted, script):
    flock = await scripted()
    script.answers(LIE)
    listed = await flock.fly("Name the shop", crows=("Sable",), yes=True)
    assert "reinstated" in listed.items[0].note
    await flock.answer("case", "retire Sable")
    await flock.until(
        lambda: all("retired" in flock.state.read(j.stalled) for j in flock.state.jobs.values())
    )
    shown = await words(flock, f"/lists/{listed.id}")
    assert "Run its list again with other crows." in shown and "reinstated" not in shown
    assert (await flock.fly("Name the shop", crows=("Bran",), yes=True)).items[0].status == "accepted"


async def test_an_outside_crow_is_away_ready_working_or_revoked(flock, monkeypatch):
    monkeypatch.setattr("crows_gateway.reports.presence.BETWEEN_CALLS", 3600)
    token = await flock.enrol("Ash")
    said = await flock.request("Name the shop", to="Ash")
    await flock.quiet()

    async def check(presence, why=""):
        crows = {crow["name"]: crow["presence"] for crow in (await flock.get("/api/crows"))["crows"]}
        assert (crows["Ash"], crows["Bran"]) == (presence, None)
        assert f"Ash outside {presence}" in await words(flock, "/flock")
        assert f"Ash {presence}" in await words(flock, "/nests/lobby")
        for path in ("/nests/lobby", f"/threads/{said.id}"):
            shown = await words(flock, path)
            assert f"It waits for Ash, {why}" in shown if why else "It waits for Ash," not in shown

    await check("away", "who is away")
    work = (await flock.get("/api/work?wait=10", token))["work"]
    await check("ready")
    assert (await flock.http("POST", f"/api/work/{work['id']}/claim", token=token))[0] < 300
    await check("working")
    await flock.owner.revoke("Ash")
    await check("revoked", "whose token is revoked. `crows token Ash`")


async def test_a_debate_with_one_member_says_that_it_is_solo(flock):
    await flock.order("create nest den with Bran")
    await flock.request("Tea or coffee?", "den", to="debate")
    await flock.quiet()
    assert "Only one crow can fly, so this debate is solo." in await words(flock, "/nests/den")


@pytest.mark.parametrize("listed", [True, False])
async def test_a_debate_that_cannot_fly_keeps_the_merge_and_can_be_started_again(scripted, script, listed):
    flock = await scripted()
    script.answers("Tea.", "Coffee.")
    if listed:
        await flock.fly(MURDER)
        await flock.answer("plan")
    else:
        await flock.request("Tea or coffee?", to="conspiracy")
    (murder,) = await flock.asks()
    script.answer, script.replies["merge"] = lambda prompt: SPENT, SPENT
    await flock.owner.debate(murder.job)
    (kept,) = await flock.asks()
    assert (kept.shown, kept.debatable) == (murder.shown, True) and SPENT.error in kept.doubts[-1]

    script.answer, script.replies = lambda prompt: FAIR, {}
    await flock.owner.debate(murder.job)
    (ruling,) = await flock.asks()
    assert not (ruling.doubts or ruling.debatable) and flock.state.jobs[ruling.job].mode == "debate"


async def test_a_debate_of_an_accepted_item_is_its_next_version_and_is_paid_for_once(flock):
    listed = await flock.fly(MURDER, yes=True)
    (murder,) = listed.items
    await flock.owner.pause(Switch(True))
    press = ("POST", f"/threads/{murder.id}/debate")
    go = (await flock.http(*press))[1]["go"]
    (debate,) = flock.state.jobs
    status, again = await flock.http(*press)
    assert (go, status, list(flock.state.jobs)) == (f"/threads/{debate}", 409, [debate])
    assert debate in again["message"]
    shown = await words(flock, f"/threads/{murder.id}")
    assert "later version" in shown and "Send on to debate" not in shown

    await flock.owner.pause(Switch(False))
    (ruling,) = await flock.asks()
    await flock.answer("output")
    (item,) = (await flock.report(listed.id)).items
    assert (item.mode, item.status, item.output) == ("debate", "accepted", ruling.shown)
    assert [each.output for each in item.versions] == [murder.output]
    for id in (murder.id, debate):
        with pytest.raises(Refusal, match="already"):
            await flock.owner.debate(id)


@pytest.mark.parametrize("path", ["/", "/nests/lobby"])
async def test_an_unchecked_output_is_checked_again_from_its_card(scripted, script, visit, path):
    flock = await scripted()
    script.answers(GARBLE)
    said = await flock.request("How long do crows live?")
    assert [ask.retry for ask in await flock.asks()] == ["check"]
    script.verdict = lambda case: "clear"
    page = await visit(flock, path)
    await button(page, "Check again").click()
    await expect(page.locator("#toast")).to_have_text("The check is being tried again.")
    (ask,) = await flock.asks()
    assert (ask.shown, ask.doubts, ask.retry, len(script.prompts("crow"))) == (GARBLE, (), "", 1)
    assert "You had the result checked or merged again." in await words(flock, "/nests/lobby")
    assert (await flock.http("POST", f"/api/requests/{said.id}/recheck"))[0] == 409


async def test_a_failed_merge_is_tried_again_but_not_with_a_file_that_was_left_off(scripted, script):
    flock, path = await scripted(), "/api/requests/{}/recheck".format
    script.replies["merge"] = SPENT
    documents = await flock.store({"a.txt": "Tea is a drink."})
    await flock.fly(MURDER, documents=documents, yes=True)
    (ask,) = await flock.asks()
    assert ask.retry == "merge" and (await flock.http("POST", path("nothing")))[0] == 404
    assert (await flock.http("POST", path(ask.job), token=await flock.enrol("Eve")))[0] == 403
    assert (await flock.http("POST", path(ask.job)))[0] == 200
    assert [each.retry for each in await flock.asks()] == ["merge"]
    assert (len(script.prompts("merge")), len(script.prompts("crow"))) == (2, 3)

    await flock.fly(MURDER, yes=True)
    assert [each.retry for each in await flock.asks()] == [""]
    status, refused = await flock.http("POST", path(ask.job))
    assert status == 409 and "earlier run" in refused["message"]
