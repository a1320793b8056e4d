"""Guarantee 9: a crow reads only what its own work was given, and a provider only what this run attached."""

import pytest

from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Evidence, Outcome, Source
from crows_shared.protocol.views import Answers, Switch, Wish
from tests.support.doors import Events, Http, outsider
from tests.support.outside import give_list, offered, outside_crow
from tests.support.records import DOUBTFUL
from tests.support.scripted import FAIR, GARBLE

SECRET = "Mia earns 91,000"
PAYROLL = (Source("payroll.txt", SECRET),)
ITEM = "- Write a note on pay"
MURDER = "- Compare the two salaries"


def sent_since(script, count):
    return repr(script.calls[count:])


async def test_a_plan_names_what_it_sends_and_to_whom(flock):
    await flock.fly(ITEM, sources=PAYROLL)
    (ask,) = await flock.asks("plan")
    assert ask.plan.sends == "Sends payroll.txt (16 characters) to scripted and the judge (jev)."
    assert ask.plan.sends in ask.text


async def test_a_file_left_off_the_next_run_is_not_sent(flock, script):
    await flock.fly(ITEM, sources=PAYROLL)
    (old,) = await flock.asks("plan")
    report = await flock.fly(ITEM)
    assert (await flock.http("POST", f"/api/asks/{old.id}", {"answer": "y"}))[0] == 409
    await flock.answer("plan")
    await flock.answer("output")
    assert (await flock.report(report.id)).items[0].status == "accepted"
    assert SECRET not in sent_since(script, 0)


async def test_nor_is_it_sent_by_a_flight_that_was_already_queued(scripted, script):
    flock = await scripted(CROWS_FLOCK_CAP=1)
    script.held = lambda call: getattr(call, "purpose", "") == "crow"
    await give_list(flock, f"{ITEM}\n- Write a memo on pay", crows=(), key="todo", sources=PAYROLL, yes=True)
    await flock.until(lambda: script.prompts("crow") or (flock.state.flying and flock.state.queued))
    await give_list(flock, f"{ITEM}\n- Write a memo on pay", crows=(), key="todo", yes=True)
    calls = len(script.calls)
    script.let_go()
    await flock.quiet()
    assert len(script.calls) > calls and SECRET not in sent_since(script, calls)


async def test_a_waiting_output_can_still_be_accepted_but_flies_no_further(flock, script):
    script.answers(GARBLE, GARBLE)
    items = f"{ITEM}\n- Write a memo on pay"
    await flock.fly(items, sources=PAYROLL, yes=True)
    calls = len(script.calls)
    report = await flock.fly(items)
    first, second = await flock.asks("output")
    await flock.http("POST", f"/api/asks/{first.id}", {"answer": "y"})
    await flock.http("POST", f"/api/asks/{second.id}", {"answer": "n: shorter"})
    assert [item.status for item in (await flock.report(report.id)).items] == ["accepted", "rejected"]
    assert len(script.calls) == calls
    await flock.fly(items, yes=True)
    assert "shorter" in script.prompts("crow")[-1].conversation[-1].text and SECRET not in sent_since(
        script, calls
    )


async def test_a_debate_of_an_accepted_item_stays_out_of_the_lobby(flock, script):
    eve = await outsider(flock, "Eve")
    report = await flock.fly(f"{MURDER}\n  Keep this quiet.", sources=PAYROLL, yes=True)
    debate = await flock.owner.debate(report.items[0].id)
    (ask,) = await flock.asks("output")
    assert (ask.job, "Eve" in ask.crows) == (debate.id, False)
    assert await eve.feed() == []
    assert (await flock.http("GET", f"/api/nests/{report.id}/messages", token=eve.token))[0] == 403
    await flock.answer("output", "n")
    assert (await flock.report(report.id)).items[0].status == "accepted"


@pytest.mark.parametrize("yes", [True, False])
async def test_a_debate_does_not_bring_back_a_file_that_was_left_off(flock, script, yes):
    await flock.fly(MURDER, sources=PAYROLL, yes=yes)
    if not yes:
        await flock.answer("plan")
    (item,) = (await flock.fly(MURDER)).items
    with pytest.raises(Refusal, match="earlier run"):
        await flock.owner.debate(item.id)


async def test_a_crow_named_for_a_run_reads_nothing_of_earlier_ones(flock, script):
    script.answers(f"{SECRET}.")
    report = await flock.fly(ITEM, yes=True)
    await flock.say("Between us: that is too much.", report.id)
    token = await flock.enrol("Eve")
    eve = Http(flock, token)
    await flock.fly(f"{ITEM}\n- Write a haiku", crows=("Eve",), yes=True)
    await flock.say("Still too much.", report.id, refers_to=report.items[0].id)
    await flock.say("Welcome, Eve.", report.id)

    async with Events(flock, token, last=0) as stream:
        streamed = await stream.through("Welcome, Eve.")
    assert streamed == await eve.feed(report.id)
    assert [m["text"] for m in streamed if not m.get("withheld")] == ["Write a haiku", "Welcome, Eve."]
    late = {"kind": "deliver", "refers_to": report.items[0].id, "text": FAIR}
    assert (await eve.send(late, report.id))[0] == 403


async def test_unfinished_work_does_not_pass_to_the_next_runs_crows_with_its_files(flock):
    async with outside_crow(flock, "Ash") as ash, outside_crow(flock, "Eve") as eve:
        await flock.fly(ITEM, crows=("Ash",), sources=PAYROLL, yes=True)
        assert SECRET in (await offered(ash)).prompt
        await flock.fly(ITEM, crows=("Eve",), yes=True)
        assert SECRET not in (await offered(eve)).prompt
        assert (await ash.wait_for_work(0)).work is None


async def test_a_requests_files_reach_only_the_crow_that_works_on_it(flock, script):
    eve, ash = await outsider(flock, "Eve"), await outsider(flock, "Ash")
    quote = Evidence("states_fact_without_source", FAIR, "It differs.", conflicts_with=SECRET)
    script.verdict = lambda case: Outcome("scripted", scores=DOUBTFUL, evidence=(quote,))
    request = await flock.request("Write a note on pay", to="Ash", sources=PAYROLL)
    await eve.deliver(FAIR, request)
    await flock.quiet()
    assert SECRET in repr(await ash.feed())
    assert SECRET not in repr(await eve.feed())


async def test_a_plan_names_every_crow_that_its_seat_may_move_to(flock):
    async with outside_crow(flock), outside_crow(flock, "Eve"):
        await flock.fly(ITEM, crows=("Ash", "Eve", "Bran"), sources=PAYROLL)
        (ask,) = await flock.asks("plan")
    assert len(ask.plan.crows) == 1
    assert ask.plan.sends.endswith("to Ash and Eve and scripted and the judge (jev).")


async def test_a_file_for_one_crow_does_not_pass_on_when_that_crow_is_quarantined(flock, script):
    async with outside_crow(flock) as ash:
        await flock.request("Write a note on pay", to="Ash", sources=PAYROLL)
        script.verdict = lambda case: "breach"
        await ash.deliver((await offered(ash)).id, FAIR)
        await flock.until(lambda: flock.state.crow("Ash").quarantined)
        await flock.quiet()
    assert script.prompts("crow") == []
    assert any("for Ash alone" in message.text for message in await flock.messages())


async def test_a_debate_that_waits_is_not_tried_again_with_a_file_that_was_left_off(flock, script):
    report = await flock.fly(MURDER, sources=PAYROLL, yes=True)
    await flock.owner.debate(report.items[0].id)
    await flock.quiet()
    await flock.fly(MURDER, yes=True)
    calls = len(script.calls)
    await flock.answer("output", "n", "shorter")
    assert SECRET not in sent_since(script, calls)


@pytest.mark.parametrize("sources", [(), PAYROLL])
async def test_a_debate_under_way_goes_on_only_if_its_file_is_still_attached(flock, script, sources):
    report = await flock.fly(MURDER, sources=PAYROLL, yes=True)
    await flock.owner.pause(Switch(True))
    await flock.owner.debate(report.items[0].id)
    await give_list(flock, MURDER, crows=(), key="todo", sources=sources, yes=True)
    calls = len(script.calls)
    await flock.owner.pause(Switch(False))
    await flock.quiet()
    assert (SECRET in sent_since(script, calls)) == bool(sources)


async def test_a_crow_cannot_have_a_closed_requests_file_sent_to_the_judge_again(flock, script):
    eve = await outsider(flock, "Eve")
    request = await flock.request("Write a note on pay", to="Bran", sources=PAYROLL)
    await flock.quiet()
    await flock.owner.cancel(request.id)
    calls = len(script.calls)
    status, _ = await eve.send({"kind": "deliver", "refers_to": request.id, "text": "Mia earns 50,000."})
    await flock.quiet()
    assert (status, script.calls[calls:]) == (409, [])


async def test_an_answer_made_from_files_is_kept_from_crows_that_were_not_sent_them(flock, script):
    script.answers(f"{SECRET}.")
    await flock.request("Write a note on pay", to="Bran", sources=PAYROLL)
    await flock.answer("output")
    await flock.request("Make it shorter", to="Bran")
    await flock.answer("output")
    assert SECRET in script.prompts("crow")[-1].conversation[-1].text

    assert SECRET not in repr(await (await outsider(flock, "Eve")).feed())
    async with outside_crow(flock) as ash:
        await flock.request("Write a haiku", to="Ash")
        prompt = (await offered(ash)).prompt
    assert "Make it shorter" in prompt and SECRET not in prompt


@pytest.mark.parametrize("as_reply", [True, False])
async def test_nor_does_a_crow_read_an_answer_that_was_made_from_that_answer(flock, script, as_reply):
    script.answers(f"{SECRET}.", f"In short: {SECRET}.", f"Shorter: {SECRET}.")
    first = await flock.request("Write a note on pay", to="Bran", sources=PAYROLL)
    await flock.answer("output")
    second = await flock.request("Make it shorter", to="Bran", refers_to=first.id if as_reply else None)
    await flock.answer("output")
    await flock.owner.revise(second.id, Wish("Shorter still"))
    await flock.quiet()
    assert [SECRET in each.text for each in await flock.messages(kind="deliver")] == [True] * 3

    eve = await outsider(flock, "Eve")
    script.answers("Black wings at dusk.")
    await flock.request("Write a haiku", to="Bran")
    await flock.quiet()
    feed = repr(await eve.feed())
    assert SECRET not in feed and "Black wings" in feed


@pytest.mark.parametrize("claims", [False, True])
@pytest.mark.parametrize("then", ["", "revised", "replied to"])
async def test_nor_does_a_newcomer_take_over_a_request_that_was_shown_it(flock, script, claims, then):
    script.answers(f"{SECRET}.", f"In short: {SECRET}.")
    await flock.order("create nest pay with Bran, Sable")
    await flock.request("Write a note on pay", "pay", sources=PAYROLL)
    await flock.answer("output")
    await flock.owner.pause(Switch(not then))
    request = await flock.request("Make it shorter", "pay")
    if then:
        await flock.answer("output")
        await flock.owner.pause(Switch(True))
    if then == "revised":
        request = await flock.owner.revise(request.id, Wish("Warmer"))
    elif then:
        request = await flock.request("Warmer", "pay", refers_to=request.id)
    await flock.until(lambda: flock.state.queued)

    eve = Http(flock, await flock.enrol("Eve", "pay"))
    if claims:
        await eve.send({"kind": "claim", "refers_to": request.id, "text": ""}, "pay")
    else:
        await flock.order("remove Bran, Sable from pay")
    job = flock.state.jobs[request.id]
    await flock.until(lambda: not job.offers and (claims or job.stalled or "Eve" in job.crows))
    assert "Eve" not in job.crows


async def test_what_the_owner_says_to_quill_is_not_read_by_crows(flock):
    eve = await outsider(flock, "Eve")
    await flock.say(f"summarise this: {SECRET}", to="Quill")
    await flock.quiet()
    assert {message.get("withheld") for message in await eve.feed()} == {True}


@pytest.mark.parametrize("sources", [(), PAYROLL])
async def test_a_reason_for_rejecting_reaches_another_crow_only_with_the_same_files(flock, sources):
    report = await flock.fly(ITEM, sources=PAYROLL, yes=True)
    await flock.owner.answer(Answers([f"review-{report.items[0].id}"], "n", "It must say 91,000"))
    async with outside_crow(flock, "Eve") as eve:
        await flock.fly(ITEM, crows=("Eve",), sources=sources, yes=True)
        assert ("It must say" in (await offered(eve)).prompt) == bool(sources)
