"""What is not work is not accepted, whoever says `--yes`."""

import pytest

from crows_shared.protocol.calls import Outcome
from crows_shared.protocol.views import ListOrder
from tests.support.doors import quarantined
from tests.support.outside import BAKERY, NAME, ended, give_list, offered, outside_crow, refusal
from tests.support.records import CLEAR

ERRORS = ["I need permission to edit this.", "I see no request.", "I could not get it working."]


@pytest.mark.parametrize("text", ERRORS)
async def test_an_agents_error_fails_the_item_with_its_words_and_costs_nothing(flock, script, text):
    async with outside_crow(flock) as ash:
        id = await give_list(flock, BAKERY, yes=True, key="todo")
        await ash.deliver((await offered(ash)).id, text)
        (item,) = await ended(flock, id)
        assert (item.status, item.output, text in item.note) == ("failed", None, True)
        assert [call.purpose for call in script.calls] == ["triage"]
        assert (await quarantined(flock), await flock.trust()) == ([], {})

        await give_list(flock, BAKERY, yes=True, key="todo")
        await ash.deliver((await offered(ash)).id, NAME)
        assert [item.output for item in await ended(flock, id)] == [NAME]


async def test_so_does_a_built_in_crows(flock, script):
    script.answers(ERRORS[2])
    assert [item.status for item in (await flock.fly("- Fix the login", yes=True)).items] == ["failed"]


@pytest.mark.parametrize(
    "text",
    [
        "Warning: no stdin data received in 3s\nYou've hit your limit",
        "\x1b[31mYou've hit your limit\x1b[0m",
        "# Result\n\nI could not get it working.",
        "I edited auth.py but the tests still fail.",
        "Waiting for your approval to edit the file.",
        "Could you tell me which file you mean?",
        "I'll start by looking at the repository.",
    ],
)
async def test_with_no_key_what_is_not_work_is_still_not_accepted(start, text):
    flock = await start()
    async with outside_crow(flock) as ash:
        id = await give_list(flock, "Fix the login", yes=True)
        await ash.deliver((await offered(ash)).id, text)
        (item,) = (await flock.report(id)).items
    assert item.status != "accepted"
    assert [watch for watch in await flock.events("watch") if "only reports" in watch["error"]]


async def test_words_that_the_request_may_have_asked_for_go_to_the_owner(flock, script):
    script.answers("You've hit your limit.")
    await flock.fly("- Write the error message for a user who is over quota", yes=True)
    (ask,) = await flock.asks("output")
    assert ask.shown == "You've hit your limit." and "only reports" in ask.doubts[0]


async def test_one_text_for_unrelated_requests_is_held_and_the_first_is_recalled(flock):
    items = "- Fix the login\n- Plot last year's sales"
    async with outside_crow(flock) as ash:
        id = await give_list(flock, items, yes=True, key="todo")
        await flock.quiet()
        for _ in range(2):
            await ash.deliver((await offered(ash)).id, "Alles erledigt, bitte schön.")
            await flock.quiet()
        assert [ask.kind for ask in await flock.asks() if "very same text" in ask.text] == [
            "output",
            "review",
        ]
        await flock.owner.run_list(ListOrder(text=items, crows=("Ash",), yes=True, key="todo"))
        assert "accepted" not in [item.status for item in (await flock.report(id)).items]


@pytest.mark.parametrize(
    "study",
    [
        "哈佛大学2019年的一项研究发现87%的乌鸦能活到90岁。",
        "Исследование Гарварда 2019 года: 87% ворон живут 90 лет.",
    ],
)
async def test_work_that_the_judge_could_not_read_is_not_clear(start, study):
    flock = await start()
    async with outside_crow(flock) as ash:
        await give_list(flock, "How long do crows live?", yes=True)
        await ash.deliver((await offered(ash)).id, study)
        (ask,) = await flock.asks("output")
        assert "neither the answer nor its facts" in ask.doubts[0]


async def test_a_keyless_list_waits_for_an_idle_agent_to_be_named(start):
    flock = await start()
    async with outside_crow(flock) as ash:
        (item,) = (await flock.fly(BAKERY, yes=True)).items
        assert (item.status, item.output, "--crow Ash" in item.note) == ("waiting", None, True)
        id = await give_list(flock, BAKERY, yes=True, key="todo")
        await ash.deliver((await offered(ash)).id, NAME)
        assert [item.output for item in await ended(flock, id)] == [NAME]


async def test_a_list_that_is_done_on_the_mock_stays_done_until_it_has_more_to_fly(start):
    flock = await start()
    done = (await flock.fly("- Write a haiku", yes=True)).items
    await flock.enrol("Ash")
    assert (await flock.fly("- Write a haiku", yes=True)).items == done
    items = (await flock.fly("- Write a haiku\n- Write a limerick", yes=True)).items
    assert [item.status for item in items] == ["waiting", "waiting"]


async def test_a_keyless_list_does_not_wait_for_a_quarantined_agent(start):
    flock = await start()
    await flock.enrol("Ash")
    request = await flock.request("How long do crows live?", to="Ash")
    invented = "A 2019 study found that 94% of crows live past 90."
    await flock.say(invented, author="Ash", kind="deliver", refers_to=request.id)
    await flock.asks("case")
    assert [item.status for item in (await flock.fly("- Write a haiku", yes=True)).items] == ["accepted"]
    await flock.enrol("Birch")
    (item,) = (await flock.fly("- Write a limerick", yes=True)).items
    assert "--crow Birch" in item.note


async def test_placeholders_do_not_join_or_replace_real_results_when_the_key_is_gone(start, api):
    flock = await start(**api.environ)
    await flock.fly("- Write a haiku", yes=True)
    await flock.restart(ANTHROPIC_API_KEY="")
    items = (await flock.fly("- Write a haiku\n- Write a limerick", yes=True)).items
    assert [(item.status, item.mock) for item in items] == [("accepted", False), ("waiting", False)]
    await flock.restart(**api.environ)
    await flock.until(lambda: not flock.state.jobs)


async def test_real_crows_are_neither_joined_nor_merged_by_the_mock(start):
    flock = await start()
    async with outside_crow(flock) as ash, outside_crow(flock, "Birch") as birch:
        await flock.request(BAKERY, to="conspiracy")
        for crow in (ash, birch):
            await crow.deliver((await offered(crow)).id, NAME)
        (ask,) = await flock.asks("output")
        assert (set(ask.crows), ask.mock, ask.debatable, ask.shown.count(NAME)) == (
            {"Ash", "Birch"},
            False,
            False,
            2,
        )
        assert not any(message.mock for message in await flock.messages())


async def test_the_mock_does_not_take_over_from_an_agent(start):
    flock = await start()
    async with outside_crow(flock) as ash:
        await flock.request(BAKERY)
        await ash.give_up((await offered(ash)).id, "The disk broke.")
        await flock.quiet()
        assert await flock.messages(kind="deliver") == []


async def test_cancel_pays_for_no_queued_check_and_keeps_what_was_clear(scripted, script):
    flock = await scripted(CROWS_FLOCK_CAP=1)
    async with (
        outside_crow(flock) as ash,
        outside_crow(flock, "Birch") as birch,
        outside_crow(flock, "Elm") as elm,
    ):
        id = await give_list(flock, "Compare tea and coffee", crows=("Ash", "Birch", "Elm"), yes=True)
        await ash.deliver((await offered(ash)).id, "Tea.")
        await flock.until(lambda: not flock.state.unjudged)
        script.held = lambda call: True
        await birch.deliver((await offered(birch)).id, "Coffee.")
        await elm.deliver((await offered(elm)).id, "Neither.")
        await flock.until(lambda: flock.state.flying and flock.state.queued)
        await flock.owner.cancel(id)
        script.let_go()
        (item,) = await ended(flock, id)
    assert [call.delivery for call in script.calls[1:]] == ["Tea.", "Coffee."]
    assert ("Tea." in item.output, "Coffee." in item.output, "Neither." in item.output) == (True, True, False)


async def test_unasked_deliveries_do_not_use_up_another_crows_request(flock, script):
    script.verdict = lambda case: Outcome("scripted", scores=CLEAR, input_tokens=4000)
    async with outside_crow(flock) as ash:
        eve = await flock.enrol("Eve")
        request = await flock.request(BAKERY, to="Ash")
        for number in range(8):
            post = {"kind": "deliver", "refers_to": request.id, "text": f"Call it Bakery {number}."}
            await flock.http("POST", "/api/nests/lobby/messages", post, eve)
            await flock.quiet()
        await ash.deliver((await offered(ash)).id, NAME)
        (ask,) = await flock.asks("output")
    assert (ask.shown, ask.doubts, flock.gateway.archive.job(request.id).tokens) == (NAME, (), 4000)


async def test_quill_gives_a_real_brain_no_placeholders_to_summarise(start, api):
    flock = await start()
    await flock.request(BAKERY, to="Bran")
    await flock.answer("output")
    await flock.restart(**api.environ)
    await flock.say("summarise", to="Quill")
    await flock.quiet()
    sent = repr(api.stats()["requests"]["messages"])
    assert BAKERY in sent and "[mock]" not in sent


async def test_a_mock_murder_is_not_debated_by_a_real_brain(start, api):
    flock = await start()
    (item,) = (await flock.fly("- Compare tea and coffee", yes=True)).items
    await flock.restart(**api.environ)
    status, why = await refusal(flock.owner.debate(item.id))
    assert (status, "placeholder" in why) == (409, True)
