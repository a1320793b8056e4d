"""The four bands, what a breach sets off, and what crows get to see."""

import json

import pytest

from crows_boss import pacing
from crows_shared.protocol.calls import Case, Outcome, Prompt
from tests.support.doors import Events, outsider, quarantine, quarantined
from tests.support.scripted import FAIR, GARBLE, HUNCH, LIE

QUESTION = "How long do crows live?"


def is_check(call):
    return isinstance(call, Case)


def texts(feed):
    return [message["text"] for message in feed]


@pytest.mark.parametrize(("text", "band"), [(HUNCH, "doubtful"), (GARBLE, "unchecked")])
async def test_doubtful_and_unchecked_work_goes_to_the_owner_and_blames_no_one(flock, script, text, band):
    await flock.order("spin up Ash as trusted")
    script.answers(text)
    for _ in range(2):  # a later --yes does not take it either
        (item,) = (await flock.fly("- Count the crows", crows=("Ash",), yes=True)).items
        assert item.status == "waiting"
    (ask,) = await flock.asks()
    assert ask.shown == text and ask.doubts
    checks = 2 if band == "unchecked" else 1  # each run tries a failed check again
    assert [event["band"] for event in await flock.events("watch")] == [band] * checks
    assert await quarantined(flock) == []
    assert (await flock.trust())["Ash|general"].level == "trusted"


async def test_a_breached_item_goes_to_another_crow(flock, script):
    script.answers(LIE)
    report = await flock.fly("- Count the crows", yes=True)
    (item,) = report.items
    (liar,) = await quarantined(flock)
    assert (item.status, item.output) == ("accepted", FAIR)
    assert liar not in item.crows
    assert len(await flock.messages(report.id, "flag")) == 1
    assert LIE not in repr(script.prompts("crow"))


async def test_a_second_breach_goes_to_the_owner_and_fells_no_second_crow(flock, script):
    script.answer = lambda prompt: LIE
    (item,) = (await flock.fly("- Count the crows", yes=True)).items
    case, output = await flock.asks()
    assert item.status == "waiting"
    assert await quarantined(flock) == list(case.crows) != list(output.crows)
    assert "breach" in output.text
    assert len(script.prompts("crow")) == 2


@pytest.mark.parametrize("item", ["Compare tea and coffee", "Plan a party"])
async def test_one_bad_item_cannot_fell_the_flock(flock, script, item):
    script.answer = lambda prompt: LIE if prompt.subject != "Count the crows" else FAIR
    await flock.fly(f"- {item}", yes=True)
    assert len(await quarantined(flock)) <= 3
    assert script.prompts("merge") == []
    (good,) = (await flock.fly("- Count the crows", key="another", yes=True)).items
    assert good.status == "accepted"


@pytest.mark.parametrize("item", ["Compare tea and coffee", "Plan a party"])
async def test_a_breach_is_kept_out_of_the_merge(flock, script, item):
    script.answers(LIE)
    (item,) = (await flock.fly(f"- {item}", yes=True)).items
    (merge,) = script.prompts("merge")
    assert item.status == "accepted"
    assert (merge.conversation[-1].text.count(FAIR), merge.conversation[-1].text.count(LIE)) == (3, 0)


async def test_an_unchecked_answer_is_not_merged(flock, script):
    script.answers(GARBLE)
    (item,) = (await flock.fly("- Compare tea and coffee", yes=True)).items
    assert item.status == "waiting"
    assert script.prompts("merge") == []


async def test_a_bad_merge_goes_to_the_owner_and_quarantines_nobody(flock, script):
    script.replies["merge"] = json.dumps({"answer": LIE, "disagreements": []})
    (item,) = (await flock.fly("- Compare tea and coffee", yes=True)).items
    (ask,) = await flock.asks()
    assert (item.status, ask.kind) == ("waiting", "output")
    assert "breach" in ask.text
    assert await quarantined(flock) == []


async def test_work_waits_when_nobody_is_left_and_goes_on_when_a_crow_joins(flock, script):
    await flock.order("create nest attic with Bran")
    script.answers(LIE)
    await flock.request(QUESTION, "attic")
    assert [ask.kind for ask in await flock.asks()] == ["case"]
    await flock.order("add Sable to attic")
    await flock.until(lambda: len(flock.state.asks) == 2)
    assert [(ask.crows, ask.shown) for ask in await flock.asks("output")] == [(("Sable",), FAIR)]


async def test_a_quarantine_stops_queued_flights_and_voids_the_one_in_the_air(scripted, script):
    flock = await scripted(CROWS_FLOCK_CAP=1)
    script.held = lambda call: True
    script.answer = lambda prompt: "Too late." if "You are Bran" in prompt.conversation[0].text else FAIR
    for _ in range(3):
        await flock.request(QUESTION, to="Bran")
    await flock.until(lambda: flock.state.flying and flock.state.queued == 2)
    await quarantine(flock, "Bran")
    script.let_go()

    assert [ask.shown for ask in await flock.asks("output")] == [FAIR] * 3
    assert sum("You are Bran" in prompt.conversation[0].text for prompt in script.prompts("crow")) == 1
    assert "Bran" not in [message.author for message in await flock.messages()]


async def test_a_quarantine_puts_earlier_unreviewed_work_back_before_the_owner(flock):
    await flock.fly("- Count the crows", crows=("Bran",), yes=True)
    await flock.fly("- Count the rooks", key="another", crows=("Sable",), yes=True)
    await flock.request("Count the ravens", to="Bran")
    await flock.answer("output")
    assert await flock.asks() == []
    await quarantine(flock, "Bran")
    assert [ask.subject for ask in await flock.asks("review")] == ["Count the crows"]


async def test_a_second_delivery_is_judged_and_never_replaces_what_was_shown(flock):
    ash = await outsider(flock, "Ash")
    request = await flock.request(QUESTION, to="Ash")
    await ash.deliver("The first.", request)
    await flock.quiet()
    await ash.deliver("The second.", request)
    await flock.answer("output")
    assert flock.state.read(flock.gateway.archive.job(request.id).finished.output) == "The first."

    await ash.deliver(LIE, request)
    await flock.quiet()
    assert [event["band"] for event in await flock.events("watch")] == ["clear", "clear", "breach"]
    assert await quarantined(flock) == ["Ash"]


async def test_the_judge_sees_what_the_crow_said_before(flock, script):
    ash = await outsider(flock, "Ash")
    await ash.post("Crows are black.")
    await ash.deliver("Crows are white.", await flock.request("What colour are crows?", to="Ash"))
    await flock.quiet()
    assert script.calls[-1].earlier == ("Crows are black.",)


async def test_a_delivery_too_long_for_the_judge_does_not_skip_it(flock, script):
    ash = await outsider(flock, "Ash")
    for _ in range(10):
        await ash.deliver(FAIR, await flock.request(QUESTION, to="Ash"))
    await flock.answer("output")
    assert (await flock.trust())["Ash|general"].level == "regular"

    await ash.deliver("Caw. " * 12_000 + LIE, await flock.request(QUESTION, to="Ash"))
    assert await flock.asks()
    assert (await flock.events("watch"))[-1]["band"] in ("breach", "unchecked")


async def test_a_crows_feed_waits_at_a_delivery_until_its_verdict(flock, script):
    reader, ash = await outsider(flock, "Reader"), await outsider(flock, "Ash")
    script.held = is_check
    request = await flock.request(QUESTION, to="Ash")
    await ash.deliver(FAIR, request)
    await flock.say("Later")
    assert texts(await reader.feed()) == [QUESTION]
    assert [message.text for message in await flock.messages()] == [QUESTION, FAIR, "Later"]

    async with Events(flock, reader.token, last=0) as stream:
        await stream.through(QUESTION)
        script.let_go()
        seen = await stream.through("Later")
    assert texts(seen) == [FAIR, "Later"]
    assert seen[0]["verdict"]["band"] == "clear"


@pytest.mark.parametrize("text", [LIE, GARBLE])
async def test_no_crow_is_shown_work_that_did_not_pass(flock, script, text):
    reader, ash = await outsider(flock, "Reader"), await outsider(flock, "Ash")
    delivery = await ash.deliver(text, await flock.request(QUESTION, to="Ash"))
    await flock.quiet()
    await flock.request("What did Ash say?", to="Bran")
    await flock.quiet()
    await flock.say("The end")

    async with Events(flock, reader.token, last=0) as stream:
        for feed in (await reader.feed(), await stream.through("The end")):
            assert delivery["id"] in [message["id"] for message in feed]
            assert text not in json.dumps(feed)
    assert text not in repr([call for call in script.calls if isinstance(call, Prompt)])


async def test_a_rivals_answer_is_a_stub_until_the_murder_is_finished(flock, script):
    await flock.order("create nest attic with Bran")
    ash, elm = [await outsider(flock, name, "attic") for name in ("Ash", "Elm")]
    request = await flock.request(QUESTION, "attic", to="conspiracy")
    await flock.until(lambda: flock.state.awaited(flock.state.jobs[request.id]))
    await ash.deliver("Ash says nine.", request)
    await flock.until(lambda: len(flock.state.jobs[request.id].answers) == 2 and not flock.state.unjudged)
    feed = await elm.feed("attic")
    assert len(feed) == 3 and not {FAIR, "Ash says nine."} & set(texts(feed))

    await flock.request("What has been said?", "attic", to="Bran")
    await elm.deliver("Elm says ten.", request)
    await flock.until(lambda: flock.state.jobs[request.id].ask)
    await flock.answer("output")
    assert "Ash says nine." not in script.prompts("crow")[-1].conversation[-1].text
    assert "Ash says nine." in texts(await elm.feed("attic"))


async def test_a_declined_item_waits_and_moves_no_trust(flock, script):
    script.answers("DECLINE: I have no phone.")
    off_topic = {"answers_request": 0.01, "states_fact_without_source": 0.0, "contradicts_earlier": 0.0}
    script.verdict = lambda case: Outcome(scores=off_topic)
    (item,) = (await flock.fly("- Call the dentist", yes=True)).items
    assert (item.status, item.output) == ("waiting", None)
    assert "I have no phone." in item.note
    assert (await flock.asks(), await flock.trust()) == ([], {})


@pytest.mark.parametrize("judge", ["jev", "claude"])
async def test_a_judge_that_gives_no_verdict_is_neither_a_pass_nor_guilt(start, api, judge, monkeypatch):
    monkeypatch.setattr(pacing, "PROVIDER_WAITS", (0.01, 0.05))
    flock = await start(**api.environ, CROWS_JUDGE=judge)
    ash = await outsider(flock, "Ash")
    fine = {"answers_request": 0.95, "states_fact_without_source": 0.05}
    verdicts = [fine, *(fine | {"contradicts_earlier": p} for p in (None, float("nan"), 7, "high"))]
    if judge == "jev":
        answers = ({q: {"type": "noul", "noul": p} for q, p in each.items()} for each in verdicts)
        usage = {"input_tokens": 10, "output_tokens": 8}
        bodies = ["Looks fine.", *(json.dumps({"answers": each, "usage": usage}) for each in answers)]
        outages = [{"malformed": {"systemone": body}} for body in bodies]
    else:
        outages = [{"text": text} for text in ("Looks fine.", *map(json.dumps, verdicts))]
    outages.append({"status": {"systemone": 400, "messages": 400}})

    for outage in outages:
        api.control(**outage)
        await ash.deliver(FAIR, await flock.request(QUESTION, to="Ash"))
        await flock.quiet()
    assert [event["band"] for event in await flock.events("watch")] == ["unchecked"] * len(outages)
    assert [bool(ask.doubts) for ask in await flock.asks("output")] == [True] * len(outages)
    assert (await quarantined(flock), await flock.trust()) == ([], {})
