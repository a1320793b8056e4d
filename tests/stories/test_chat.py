"""Orders to Boss, who answers a request, and where a thread ends."""

import asyncio
import json
import unicodedata

import pytest

from crows_shared.protocol.calls import Case
from crows_shared.protocol.events import Posted
from tests.support.doors import Http, outsider, quarantine
from tests.support.scripted import FAIR

QUESTION = "How long do crows live?"
BAD_NAMES = ["ASH", "Owner", "boss", "flock", "Conspiracy", "A.B", "A*", "A>", "A|B", "A" * 100]
BAD_NAMES += [unicodedata.normalize(form, "Zoë") for form in ("NFC", "NFD")]


async def roster(flock):
    return {crow["name"]: crow["persona"] for crow in (await flock.get("/api/crows"))["crows"]}


async def members(flock):
    return {nest["name"]: nest["members"] for nest in (await flock.get("/api/nests"))["nests"]}


async def answered_by(flock, request):
    await flock.quiet()
    return [m.author for m in await flock.messages(request.nest, "deliver") if m.refers_to == request.id]


async def test_fixed_orders_cost_no_tokens_and_an_idle_flock_makes_no_calls(flock, script):
    assert len(await roster(flock)) >= 5
    assert (await members(flock))["lobby"] == list(await roster(flock))
    assert "Ash" in await flock.order("spin up Ash as regular: a sceptical researcher")
    await flock.order("create nest research with Ash, Bran")
    await flock.order("add Sable to #research")
    await flock.order("remove Ash from research")
    await flock.say("Is anybody there?")
    await flock.say("Hello, Bran", to="Bran")
    await flock.quiet()

    assert (await roster(flock))["Ash"] == "a sceptical researcher"
    assert (await flock.trust())["Ash|general"].level == "regular"
    assert (await members(flock))["research"] == ["Bran", "Sable"]
    assert script.calls == []


async def test_an_order_that_cannot_be_carried_out_is_refused_whole(flock):
    before = await members(flock)
    refusals = {
        "create nest attic with Bran, Nobody": "Nobody",
        "create nest lobby": "already",
        "create nest a.b": "a.b",
        "add Bran to nowhere": "nowhere",
        "remove Bran from lobby": "starting crow",
        "create nest #attic with Bran\nremove Bran, Sable from #attic": "Sable is not in attic",
        "spin up Ash as king": "king",
    }
    for order, cause in refusals.items():
        assert cause in await flock.order(order)
    assert await members(flock) == before


@pytest.mark.parametrize("word", ["y", "n"])
async def test_boss_asks_before_acting_on_a_guess(flock, script, word):
    script.replies["order"] = json.dumps({"orders": ["spin up Ash: a sceptic"]})
    await flock.say("Could we get a sceptic called Ash?", to="Boss")
    (ask,) = await flock.asks()
    assert "spin up Ash: a sceptic" in ask.text
    assert "Ash" not in await roster(flock)

    script.replies["order"] = json.dumps({"orders": ["spin up Mole as trusted"]})
    await flock.restart()
    await flock.answer("order", word)
    assert list(await roster(flock))[5:] == (["Ash"] if word == "y" else [])
    assert len(script.calls) == 1


async def test_the_mock_brain_names_the_forms_that_it_knows(start):
    assert "spin up Ash" in await (await start()).order("Could we get a sceptic?")


async def test_a_name_that_could_collide_is_refused_by_both_ways_in(flock):
    await flock.order("spin up Ash")
    before = await roster(flock)
    for name in BAD_NAMES:
        assert "name" in await flock.order(f"spin up {name}"), name
    for name in [*BAD_NAMES, "", "Two words", "Ash\n"]:
        assert (await flock.http("POST", "/api/crows", {"name": name}))[0] in (400, 409), name
    assert await roster(flock) == before


async def test_one_hire_makes_one_crow(scripted):
    flock = await scripted(CROWS_MAX_SPUN_CROWS=2)
    await asyncio.gather(*(flock.order("spin up Ash") for _ in range(5)))
    assert list(await roster(flock))[5:] == ["Ash"]
    replies = await asyncio.gather(*(flock.order(f"spin up Rook{number}") for number in range(5)))
    assert len(await roster(flock)) == 7
    assert sum("cap of 2" in reply for reply in replies) == 4


async def test_a_directed_request_goes_to_that_crow_with_its_sources(flock, script):
    request = await Http(flock).post(
        QUESTION, kind="request", to="Sable", sources=[{"title": "Field notes", "text": "Ringed in 2011."}]
    )
    (ask,) = await flock.asks()
    assert (ask.job, ask.crows, ask.shown) == (request["id"], ("Sable",), FAIR)
    prompt, case = script.calls
    assert "Ringed in 2011." in prompt.shared and "Ringed in 2011." in case.context[0]


async def test_an_open_request_goes_to_the_best_trusted_free_member(flock, script):
    await flock.order("spin up Reg as regular\nspin up Tru as trusted\nspin up Far as trusted")
    await flock.order("create nest attic with Bran, Reg, Tru")
    assert await answered_by(flock, await flock.request(QUESTION, "attic")) == ["Tru"]

    script.held = lambda call: True
    requests = [await flock.request(QUESTION, "attic") for _ in range(3)]
    await flock.until(lambda: len(flock.state.flying) == 3)
    script.let_go()
    first, second, third = [await answered_by(flock, request) for request in requests]
    assert (first, second) == (["Tru"], ["Reg"])
    assert third != ["Bran"], "a Stranger is invited only if no one stands higher"


async def test_a_conspiracy_answers_apart_and_the_elder_names_the_divergence(flock, script):
    script.answers("Eight years.", "Twenty years.", "Nine years.")
    request = await flock.request(QUESTION, to="conspiracy")
    *crows, elder = await answered_by(flock, request)
    assert (len(set(crows)), elder) == (3, "Elder")
    assert not any("years." in prompt.conversation[-1].text for prompt in script.prompts("crow"))
    assert any("diverge" in m.text for m in await flock.messages(kind="say") if m.author == "Elder")
    (ask,) = await flock.asks()
    assert "disagree" in ask.shown
    assert {"Eight years.", "Twenty years.", "Nine years."} <= set(script.calls[-1].context)


async def test_a_member_may_take_an_open_request_unasked(flock, script):
    ash = await outsider(flock, "Ash")
    script.held = lambda call: not isinstance(call, Case)
    request = await flock.request(QUESTION)
    await flock.until(lambda: flock.state.flying)
    await ash.post("", kind="claim", refers_to=request.id)
    await ash.deliver("Ash's answer.", request)
    script.let_go()
    (ask,) = await flock.asks()
    assert (ask.crows, ask.shown) == (("Ash",), "Ash's answer.")
    assert [call.delivery for call in script.calls if isinstance(call, Case)] == ["Ash's answer."]


async def test_no_selector_picks_a_quarantined_crow(flock, script):
    for name in ("Bran", "Corvin"):
        await quarantine(flock, name)
    assert await Http(flock).status(kind="request", to="Bran") in (403, 409)
    await flock.request(QUESTION)
    await flock.request(QUESTION, to="conspiracy")
    await flock.fly("- Write a haiku\n- Compare tea and coffee\n- Plan a party", yes=True)
    assert len(script.prompts("crow")) == 11
    assert not any("Bran" in p.system or "Corvin" in p.system for p in script.prompts("crow"))


@pytest.mark.parametrize("refer", [True, False])
async def test_crows_that_keep_asking_each_other_stop_at_the_hop_limit(scripted, refer):
    flock = await scripted(CROWS_MAX_HOPS=3)
    crows = {name: await outsider(flock, name) for name in ("Ping", "Pong")}
    last, (me, you) = (await flock.request(QUESTION, to="Ping")).id, crows
    for _ in range(10):
        await flock.quiet()
        if await crows[me].status(FAIR, kind="deliver", refers_to=last) != 201:
            break
        last = (await crows[me].post("And you?", kind="request", to=you, refers_to=last if refer else None))[
            "id"
        ]
        me, you = you, me
    assert len(await flock.messages(kind="deliver")) == 4
    assert any("hop limit" in m.text for m in await flock.messages(kind="say") if m.author == "Boss")

    request = await flock.request(QUESTION, to="Ping")
    await crows["Ping"].deliver(FAIR, request)
    assert request.id in [ask.job for ask in await flock.asks("output")]


async def test_crows_that_keep_replying_to_each_other_stop_at_the_hop_limit(scripted):
    flock = await scripted(CROWS_MAX_HOPS=3)
    crows = [await outsider(flock, name) for name in ("Ping", "Pong")]
    status, reply = await crows[1].send({"text": "Hello"})
    for turn in range(10):
        if status == 201:
            status, reply = await crows[turn % 2].send({"text": "Quite so", "refers_to": reply["id"]})
    assert status == 409 and "hop limit" in reply["message"]


async def test_a_nest_of_two_thousand_posts_still_answers_from_its_latest(flock, script):
    posts = [Posted(f"p{n}", "lobby", "owner", "say", f"Remark {n}. " + "Caw. " * 40) for n in range(2000)]
    await flock.gateway.commit(lambda context: (posts, ""))
    await flock.request(QUESTION)
    assert [ask.shown for ask in await flock.asks()] == [FAIR]
    (prompt,) = script.prompts("crow")
    assert (
        "Remark 1999." in prompt.conversation[-1].text and "Remark 1000." not in prompt.conversation[-1].text
    )
