import pytest

from crows_shared.errors import Refusal

DIVERGE = [{"contains": "Caw", "question": "diverge", "p": 0.9}]
MURDER = "- Compare tea and coffee"


async def rounds(flock, nest="lobby"):
    return [m.text for m in await flock.messages(nest, "say") if m.author == "Elder"]


async def test_mock_debaters_disagree_then_change_their_models_unflagged(flock):
    await flock.request("Should we move the fair indoors?", to="debate")
    (ask,) = await flock.asks()
    first, second = await rounds(flock)
    assert "diverge:" in first and "agree:" in second
    assert "**Dissent**" in ask.shown
    assert [m.verdict.band for m in await flock.messages(kind="deliver")] == ["clear"] * 7


async def test_a_debate_on_claude_runs_three_rounds_within_the_default_budget(start, api):
    api.control(noul_rules=DIVERGE)
    flock = await start(**api.environ, CROWS_JUDGE="claude")
    await flock.request("Should we move the fair indoors?", to="debate")
    (ask,) = await flock.asks()
    assert len(await rounds(flock)) == 3 and not ask.doubts
    assert api.stats()["calls"]["messages"] == 3 * (3 + 3 + 1) + 2


async def test_a_debate_stops_when_the_budget_runs_low(start, api):
    api.control(noul_rules=DIVERGE, fill=True)
    flock = await start(**api.environ, CROWS_JUDGE="claude", CROWS_TOKENS_PER_ITEM=15_000)
    await flock.request("Should we move the fair indoors?", to="debate")
    (ask,) = await flock.asks()
    assert len(await rounds(flock)) < 3
    assert "merged by the Elder" in ask.question and not ask.doubts
    assert api.stats()["tokens"]["combined"] <= 15_000


async def test_a_waiting_murder_goes_on_as_a_debate_and_its_ruling_is_the_items_result(flock):
    report = await flock.fly(MURDER)
    await flock.answer("plan")
    (murder,) = await flock.asks()
    assert murder.debatable
    assert (await flock.http("POST", f"/api/requests/{murder.job}/debate"))[0] == 201
    (ruling,) = await flock.asks()
    assert not ruling.debatable and "flock|analysis" not in await flock.trust()
    await flock.answer("output")
    (item,) = (await flock.report(report.id)).items
    assert (item.mode, item.status, item.output) == ("debate", "accepted", ruling.shown)


async def test_an_accepted_murder_is_debated_in_its_lists_nest(flock):
    report = await flock.fly(MURDER, yes=True)
    (item,) = report.items
    request = await flock.owner.debate(item.id)
    assert (request.nest, request.to, request.refers_to) == (report.id, "debate", item.id)
    assert [ask.job for ask in await flock.asks()] == [request.id]
    assert item.output in (await flock.owner.briefs(request.id)).briefs[0].text


async def test_nothing_else_can_be_sent_on_to_debate(flock):
    (item,) = (await flock.fly("- Write a haiku", yes=True)).items
    with pytest.raises(Refusal, match="Only a murder"):
        await flock.owner.debate(item.id)
    assert (await flock.http("POST", "/api/requests/nothing/debate"))[0] == 404
