"""A todo list from plan to result: resuming, limits, pausing and calling off."""

import json

from crows_shared.protocol.calls import Outcome, Prompt, Source
from crows_shared.protocol.views import Answers, ListOrder, Switch
from tests.stories.todo import numbered, statuses
from tests.support.scripted import FAIR

THREE_MODES = "- Write a haiku\n- Plan a party\n- Compare tea and coffee"


def is_crow(call):
    return isinstance(call, Prompt) and call.purpose == "crow"


async def test_a_list_goes_through_both_approvals_over_http(flock, script):
    status, listed = await flock.http("POST", "/api/lists", {"text": THREE_MODES})
    assert status == 201
    for crow_flights in (0, 7):
        await flock.quiet()
        assert len(script.prompts("crow")) == crow_flights
        items = (await flock.get(f"/api/lists/{listed['id']}"))["items"]
        assert [item["status"] for item in items] == ["waiting"] * 3
        for ask in (await flock.get("/api/asks"))["asks"]:
            assert (await flock.http("POST", f"/api/asks/{ask['id']}", {"answer": "y"}))[0] == 200
    await flock.quiet()
    items = (await flock.get(f"/api/lists/{listed['id']}"))["items"]
    assert [(i["text"], i["mode"], len(i["crows"]), i["status"], i["reviewed"]) for i in items] == [
        ("Write a haiku", "solo", 1, "accepted", True),
        ("Plan a party", "split", 3, "accepted", True),
        ("Compare tea and coffee", "murder", 3, "accepted", True),
    ]
    assert "disagree" in items[2]["output"]
    assert items[0]["tokens"] > 200, "its triage counts, beside its flight and its check"
    assert len(script.prompts("triage")) == 1, "a subtask is never split again"


async def test_crows_see_notes_headings_and_sources(flock, script):
    text = "# Garden\n\n- Count the crows\n  Only those on the fence.\n"
    (item,) = (await flock.fly(text, sources=(Source("Diary", "Five on Monday."),), yes=True)).items
    assert (item.text, item.notes) == ("Count the crows", "Only those on the fence.")
    (prompt,) = script.prompts("crow")
    assert all(part in prompt.conversation[-1].text for part in ("Garden", item.text, item.notes))
    assert "Five on Monday." in prompt.shared


async def test_a_rejected_plan_flies_nothing(flock, script):
    report = await flock.fly("- Count the crows")
    await flock.answer("plan", "n")
    assert statuses(await flock.report(report.id)) == ["rejected"]
    assert script.prompts("crow") == []


async def test_a_reason_that_names_a_mode_is_obeyed_without_a_model(flock, script):
    await flock.fly("- Count the crows")
    await flock.answer("plan", "n", "Use a murder.")
    (ask,) = await flock.asks()
    assert (ask.plan.mode, len(ask.plan.crows), len(script.prompts("triage"))) == ("murder", 3, 1)


async def test_a_reason_earns_the_crow_another_try(flock, script):
    script.answers("Lots.", "Exactly five.")
    report = await flock.fly("- Count the crows")
    await flock.answer("plan")
    (first,) = await flock.asks()
    await flock.answer("output", "n", "Give a number")
    (second,) = await flock.asks()
    assert (second.shown, second.crows) == ("Exactly five.", first.crows)
    assert "Give a number" in script.prompts("crow")[1].conversation[-1].text
    assert (await flock.http("POST", f"/api/asks/{first.id}", {"answer": "y"}))[0] == 409

    await flock.answer("output", "n")
    assert statuses(await flock.report(report.id)) == ["rejected"]
    assert len(script.prompts("crow")) == 2


async def test_a_reason_given_in_a_later_review_reaches_the_next_try(flock, script):
    report = await flock.fly("- Count the crows", yes=True)
    (review,) = (await flock.owner.reviews()).reviews
    await flock.owner.answer(Answers([review.id], "n", "Give a number"))
    assert statuses(await flock.report(report.id)) == ["rejected"]
    assert statuses(await flock.fly("- Count the crows", yes=True)) == ["accepted"]
    assert "Give a number" in script.prompts("crow")[1].conversation[-1].text


async def test_a_batch_with_one_closed_ask_answers_none(flock):
    await flock.fly(numbered(2))
    first, second = await flock.asks()
    await flock.owner.answer(Answers([first.id], "n"))
    assert (await flock.http("POST", "/api/asks", {"asks": [first.id, second.id], "answer": "y"}))[0] == 409
    assert await flock.asks() == [second]


async def test_after_a_restart_what_flies_and_is_saved_is_what_the_owner_saw(flock, script):
    await flock.fly("- Plan a party")
    (plan,) = await flock.asks()
    script.replies["triage"] = json.dumps({"mode": "solo", "task_type": "code", "subtasks": [], "why": "No."})
    await flock.restart()
    await flock.fly("- Plan a party")
    assert await flock.asks() == [plan]

    await flock.answer("plan")
    assert sorted(prompt.subject for prompt in script.prompts("crow")) == sorted(plan.plan.subtasks)
    (output,), calls = await flock.asks(), len(script.calls)
    await flock.restart()
    report = await flock.fly("- Plan a party")
    await flock.answer("output")
    (item,) = (await flock.report(report.id)).items
    assert (item.output, item.crows, len(script.calls)) == (output.shown, plan.crows, calls)


async def test_finished_items_cost_nothing_and_edited_ones_fly(flock, script):
    first = await flock.fly("- Count crows\n- Count rooks\n- Count jays\n- Count jays", yes=True)
    calls = len(script.calls)
    reordered = await flock.fly("- Count rooks\n- Count crows\n- Count jays\n- Count jays", yes=True)
    assert reordered.items == [first.items[index] for index in (1, 0, 2, 3)]
    assert len(script.calls) == calls

    script.answer = lambda prompt: "New."
    edited = await flock.fly("- Count crows\n- Count ravens\n- Count jays\n  Blue ones.", yes=True)
    assert [item.output for item in edited.items] == [FAIR, "New.", "New."]
    assert edited.earlier == first.items[1:], "no earlier result is lost"


async def test_editing_a_waiting_item_withdraws_its_ask(flock):
    await flock.fly("- Count crows")
    (stale,) = await flock.asks()
    await flock.fly("- Count rooks")
    assert [ask.subject for ask in await flock.asks()] == ["Count rooks"]
    assert (await flock.http("POST", f"/api/asks/{stale.id}", {"answer": "y"}))[0] == 409


async def test_again_flies_finished_items_anew_and_keeps_the_old_results(flock, script):
    script.answers("Old.", "New.")
    await flock.fly("- Count crows", yes=True)
    report = await flock.fly("- Count crows", yes=True, again=True)
    assert ([i.output for i in report.items], [i.output for i in report.earlier]) == (["New."], ["Old."])


async def test_items_past_the_limit_wait_and_the_next_run_takes_them(flock, script):
    assert statuses(await flock.fly(numbered(23), yes=True)) == ["accepted"] * 20 + ["waiting"] * 3
    assert statuses(await flock.fly(numbered(23), yes=True)) == ["accepted"] * 23
    assert len(script.prompts("crow")) == 23


async def test_a_split_with_a_failed_part_is_not_passed_off_as_whole(flock, script):
    script.answers(Outcome(error="Overloaded."))
    (item,) = (await flock.fly("- Plan a party", yes=True)).items
    assert item.status == "failed" and "Overloaded." in item.note


async def test_an_empty_reply_fails_even_for_a_trusted_crow(start, api):
    flock = await start(**api.environ)
    await flock.order("spin up Ash as trusted")
    api.control(spare_schemas=True, text=" ")
    (item,) = (await flock.fly("- Count crows", crows=("Ash",), yes=True)).items
    assert (item.status, item.output) == ("failed", None)
    assert (await flock.trust())["Ash|general"].approvals == 0


async def test_a_pause_lets_flights_land_starts_none_and_outlasts_a_restart(scripted, script):
    flock = await scripted(CROWS_FLOCK_CAP=2)
    script.held = is_crow
    listed = await flock.owner.run_list(ListOrder(text=numbered(5), yes=True))
    await flock.until(
        lambda: [flock.state.flights[f].asked.purpose for f in flock.state.flying] == ["crow"] * 2
    )
    await flock.owner.pause(Switch(True))
    calls = len(script.calls)
    script.let_go()
    await flock.until(lambda: len(flock.state.unjudged) == 2)
    await flock.restart()
    await flock.order("spin up Ash")  # Boss has had its turn
    assert (len(script.calls), flock.state.flying) == (calls, {})

    await flock.owner.pause(Switch(False))
    assert statuses(await flock.report(listed.id)) == ["accepted"] * 5
    assert len(script.prompts("crow")) == 5


async def test_a_cancelled_list_stops_and_the_next_run_takes_it_up(scripted, script):
    flock = await scripted(CROWS_FLOCK_CAP=1)
    script.held = is_crow
    listed = await flock.owner.run_list(ListOrder(text=numbered(3), key="todo", yes=True))
    await flock.until(lambda: any(flock.state.flights[f].asked.purpose == "crow" for f in flock.state.flying))
    assert (await flock.http("POST", f"/api/lists/{listed.id}/cancel"))[0] == 200
    calls = len(script.calls)
    script.let_go()
    assert statuses(await flock.report(listed.id)) == ["waiting"] * 3
    assert (len(script.calls), await flock.asks()) == (calls, [])
    assert statuses(await flock.fly(numbered(3), yes=True)) == ["accepted"] * 3
