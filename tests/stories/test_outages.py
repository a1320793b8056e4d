"""Guarantee 11: trouble that passes delays work and never fails it. The real clients meet the stand-in."""

import pytest

from crows_boss import pacing
from crows_gateway.notifications import news
from crows_shared.protocol.calls import Outcome, Setback
from tests.support.outside import BAKERY, NAME, asked, ended, give_list, offered, outside_crow
from tests.support.scripted import FAIR

ITEMS = "\n".join(f"- Write note {n}" for n in range(8))


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(pacing, "PROVIDER_WAITS", (0.01, 0.05))
    monkeypatch.setattr(pacing, "CROW_WAITS", (0.1, 0.2))
    monkeypatch.setattr(pacing, "LASTING", 0.1)


async def begin(flock, items=ITEMS):
    return await give_list(flock, items, crows=(), yes=True)


def streak(flock):
    return max((condition.streak for condition in flock.state.conditions.values()), default=0)


@pytest.mark.parametrize(("broken", "who"), [("messages", "the brain"), ("systemone", "the judge")])
@pytest.mark.parametrize("status", [429, 529])
async def test_an_outage_is_probed_with_one_call_said_aloud_and_waited_out(start, api, broken, who, status):
    flock = await start(**api.environ)
    api.control(status={broken: status}, latency_ms=20)
    id = await begin(flock)
    await flock.until(lambda: streak(flock) >= 4)
    api.reset()
    api.control(status={broken: status}, latency_ms=20)
    await flock.until(lambda: streak(flock) >= 8)
    assert api.stats()["peak"][broken] == 1

    (wait,) = (await flock.get("/api/status"))["waits"]
    assert (wait["who"], wait["state"]) == (who, "down") and str(status) in wait["text"]
    assert [each.text for each in (await flock.owner.progress(id)).waits] == [wait["text"]]
    assert wait["text"] in news.since(flock.gateway.context, 0)
    assert wait["text"] in [
        item.note for item in (await flock.owner.report(id)).items if item.status == "waiting"
    ]
    async with flock.session.get("/", headers={"Authorization": f"Bearer {flock.token}"}) as page:
        assert f"Waiting for {who}" in await page.text()

    api.control(status={})
    assert {item.status for item in await ended(flock, id)} == {"accepted"}
    assert (await flock.owner.status()).waits == []


async def test_a_long_retry_after_holds_no_slot_and_outlasts_a_restart(start, api):
    flock = await start(**api.environ)
    api.control(status={"messages": 529}, retry_after=3000)
    id = await begin(flock)
    await flock.until(lambda: streak(flock) and not flock.state.flying)
    api.reset()
    await flock.restart()
    await flock.order("spin up Ash")  # by which time Boss has had its turns
    assert (flock.state.flying, api.stats()["calls"]["messages"]) == ({}, 0)
    await flock.owner.resume(id)  # the owner may have mended something
    assert {item.status for item in await ended(flock, id)} == {"accepted"}


async def test_a_rate_limit_is_met_by_spacing_the_calls(start, api, monkeypatch):
    monkeypatch.setattr(pacing, "LONGEST_RETRY_AFTER", 0.1)
    flock = await start(**api.environ, CROWS_JUDGE="claude")
    api.control(per_second=10)
    assert {item.status for item in await ended(flock, await begin(flock))} == {"accepted"}
    assert any(event["state"] == "slow" for event in await flock.events("paced"))
    assert api.stats()["calls"]["messages"] < 2 * 3 * 8


@pytest.mark.parametrize("trouble", ["drop", "malformed", "trickle"])
async def test_an_outage_that_breaks_calls_off_is_waited_out(start, api, trouble):
    flock = await start(**api.environ, CROWS_CROW_TIMEOUT=1, CROWS_TOKENS_PER_ITEM=10**7)
    api.control(**{trouble: {"messages": True}})
    request = await flock.request(BAKERY, to="Bran")
    await flock.until(lambda: streak(flock) >= 3)
    api.control(**{trouble: {}})
    assert [ask.job for ask in await flock.asks("output")] == [request.id]


@pytest.mark.parametrize("to", ["Bran", "conspiracy"])
async def test_work_whose_budget_went_on_broken_calls_waits_for_the_owner_to_raise_it(start, api, to):
    flock = await start(**api.environ)
    api.control(drop={"messages": True})
    request = await flock.request(BAKERY, to=to)
    await flock.quiet()
    said = (await flock.messages())[-1].text
    assert "broke mid-call" in said and "Raise the budget" in said
    assert flock.gateway.archive.job(request.id).tokens <= flock.gateway.settings.tokens_per_item

    api.control(drop={})
    await flock.restart(CROWS_TOKENS_PER_ITEM=10**6)
    await asked(flock, "output")


async def test_a_list_is_not_failed_by_an_outage_that_breaks_calls_off(start, api):
    flock = await start(**api.environ)
    api.control(drop={"messages": True})
    report = await flock.report(await begin(flock, "- Write a haiku\n- Write a limerick"))
    assert {item.status for item in report.items} == {"waiting"}


async def test_a_call_that_breaks_again_while_others_are_answered_is_given_up(scripted, script):
    flock = await scripted(CROWS_TOKENS_PER_ITEM=10**7)
    broke = Outcome(error="It broke.", unmetered=True, setback=Setback("outage"))
    script.answer = lambda prompt: broke if prompt.subject == BAKERY else FAIR
    request = await flock.request(BAKERY, to="Bran")
    await flock.until(lambda: streak(flock) >= 3)
    await flock.request("Write a haiku", to="Sable")
    await flock.quiet()
    done = flock.gateway.archive.job(request.id).finished
    assert (done.status, "It broke." in flock.state.read(done.note)) == ("failed", True)


@pytest.mark.parametrize("how", ["deliver", "give_up"])
async def test_an_agent_at_its_usage_limit_rests_and_its_items_wait(start, how):
    flock = await start()
    async with outside_crow(flock) as ash:
        id = await give_list(flock, "\n".join(f"- {BAKERY} on street {n}" for n in "ABC"), yes=True)
        for rests in (1, 2):
            await getattr(ash, how)((await offered(ash)).id, "You've hit your usage limit.")
            await flock.until(lambda: streak(flock) == rests)  # noqa: B023
            items = (await flock.owner.report(id)).items
            assert {(item.status, "usage limit" in item.note) for item in items} == {("waiting", True)}
        assert "Work waits for Ash" in news.since(flock.gateway.context, 0)

        trial = await offered(ash)
        await ash.claim(trial.id)
        assert (await ash.wait_for_work(0)).work is None
        await ash.deliver(trial.id, NAME)
        for _ in range(2):
            await ash.deliver((await offered(ash)).id, NAME)
        assert {(item.status, item.output) for item in await ended(flock, id)} == {("accepted", NAME)}
        assert await flock.trust() == {} and not flock.state.conditions


async def test_a_resting_crows_work_goes_to_another_that_was_named(start, monkeypatch):
    monkeypatch.setattr(pacing, "CROW_WAITS", (600, 600))
    flock = await start()
    async with outside_crow(flock) as ash, outside_crow(flock, "Birch") as birch:
        id = await give_list(flock, BAKERY, crows=("Ash", "Birch"), yes=True)
        await ash.give_up((await offered(ash)).id, "API Error: 529 Overloaded")
        await birch.deliver((await offered(birch)).id, NAME)
        assert [item.crows for item in await ended(flock, id)] == [("Birch",)]


async def test_one_item_that_always_meets_a_setback_holds_up_no_other_and_fails(start):
    flock = await start()
    async with outside_crow(flock) as ash:
        others = "".join(f"\n- {BAKERY} on street {n}" for n in "ABC")
        id = await give_list(flock, f"- Curl the staging server{others}", yes=True)
        await flock.quiet()
        for _ in range(7):
            work = await offered(ash)
            await ash.deliver(work.id, "503 Service Unavailable" if "Curl" in work.subject else NAME)
            await flock.quiet()
            await flock.until(lambda: not any(each.answers for each in flock.state.conditions.values()))
        items = await ended(flock, id)
    assert [item.status for item in items] == ["failed", "accepted", "accepted", "accepted"]
    assert "503" in items[0].note


@pytest.mark.parametrize("how", ["deliver", "give_up"])
async def test_an_agent_that_is_logged_out_rests_and_its_items_say_why(start, how):
    flock = await start()
    async with outside_crow(flock) as ash:
        id = await give_list(flock, "\n".join(f"- {BAKERY} on street {n}" for n in "ABC"), yes=True)
        await getattr(ash, how)((await offered(ash)).id, "Not logged in · Please run /login")
        await flock.until(lambda: streak(flock))
        items = (await flock.owner.report(id)).items
    assert {(item.status, "Not logged in" in item.note) for item in items} == {("waiting", True)}
    assert "refused login" in news.since(flock.gateway.context, 0)
