"""Chat on the page: asks where they were asked, what typed words mean, and what a long nest keeps in view."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from crows_shared.protocol.events import Posted
from crows_shared.protocol.views import Forget, Switch
from tests.support.scripted import LIE
from tests.web.test_stories import HOSTILE, button, send
from tests.web.test_views import fetch, words

PHONE = {"width": 360, "height": 740}


@pytest.fixture
async def flock(scripted):
    return await scripted()


async def chatter(flock, count):
    posts = [Posted(f"m{n}", "lobby", "owner", "say", f"Line {n}.") for n in range(count)]
    await flock.gateway.service.record([[post] for post in posts])


async def type_in(flock, text, address="request", nest="lobby", **fields):
    status, reply = await flock.http("POST", f"/nests/{nest}", {"text": text, "address": address, **fields})
    await flock.quiet()
    return status, reply.get("message", "")


async def test_an_ask_is_answered_where_it_was_asked_and_then_shows_its_outcome(flock, script, visit):
    script.answers("First draft.", "Second draft.")
    await flock.request("Write a note", to="Bran")
    page = await visit(flock, "/nests")
    await page.get_by_text("Reject…").click()
    await page.get_by_label("Reason").fill(f"too dry {HOSTILE}")
    await page.keyboard.press("Enter")
    await expect(page.locator(".outcome")).to_contain_text(f"You rejected the result. too dry {HOSTILE}")
    await expect(page.locator("#messages")).to_contain_text("Second draft.")
    await button(page, "Accept").click()
    await expect(page.locator(".outcome")).to_contain_text(["You rejected", "You accepted"])
    await expect(page.locator("[data-choices]")).to_have_count(0)
    assert [event["approved"] for event in await flock.events("answered")] == [False, True]


async def test_buttons_that_have_just_appeared_take_no_press(flock, visit):
    page = await visit(flock, "/nests")
    await page.evaluate("""() => new MutationObserver(() => {
        document.querySelector("[data-choices] [value=y]")?.click();
    }).observe(document.getElementById("messages"), {childList: true, subtree: true})""")
    await flock.request("Write a note", to="Bran")
    await expect(button(page, "Accept")).to_be_enabled()
    assert not await flock.events("answered")


async def test_all_that_a_yes_would_approve_is_on_the_page(flock, script):
    script.answers("A long one. " * 200 + "The end.", "A later one.")
    await flock.request("Write a note", to="Bran")
    await flock.quiet()
    await flock.request("Write another", to="Sable")
    await flock.quiet()
    first = (await flock.asks("output"))[0]
    for path in ("/nests", f"/threads/{first.id}"):
        assert (await words(flock, path)).count("The end.") == 1, path


async def test_a_case_is_ruled_on_in_its_nest(flock, visit):
    request = await flock.request("How long do crows live?", to="Bran")
    await flock.answer("output")
    await flock.say(LIE, author="Sable", kind="deliver", refers_to=request.id)
    await flock.quiet()
    page = await visit(flock, "/nests")
    await button(page, "Reinstate").click()
    await expect(page.locator(".outcome").last).to_contain_text("You reinstated Sable.")


async def test_a_typed_answer_starts_no_request_and_approves_nothing(flock):
    request = await flock.request("Write a note", to="Bran")
    await flock.quiet()
    (answer,) = await flock.messages(kind="deliver")
    for text, address in (
        ("y", "request"),
        ("Yes.", "reply"),
        ("n: too long", "request Bran"),
        ("y", "say Boss"),
    ):
        status, said = await type_in(flock, text, address, refers_to=answer.id)
        assert status == 400 and "use the buttons" in said
    assert await flock.messages(kind="request") == [request] and await flock.asks("output")
    await flock.answer("output")
    assert (await type_in(flock, "yes", "reply", refers_to=answer.id))[0] == 200


async def test_an_order_goes_to_boss_unless_a_crow_is_addressed(flock, script):
    for order in ("spin up Ash", "create nest #busy", "add Ash to #busy"):
        await type_in(flock, order)
    assert list(flock.state.nests["busy"].members) == ["Ash"] and script.calls == []
    await type_in(flock, "add salt to taste")
    await type_in(flock, "spin up Postgres", "request Bran")
    requests = await flock.messages(kind="request")
    assert [each.text for each in requests] == ["add salt to taste", "spin up Postgres"]


async def test_the_addressee_outlasts_a_reload_and_a_change_of_members(flock, visit):
    await flock.order("create nest porch with Bran, Sable")
    page = await visit(flock, "/nests/porch")
    address = page.get_by_label("To", exact=True)
    await address.select_option(label="Ask Bran")
    await flock.request("Write a note", "porch", to="Sable")
    await expect(button(page, "Reply")).to_be_visible()
    await page.reload()
    await expect(address).to_have_value("request Bran")

    await flock.order("remove Bran from porch")
    await expect(address.locator(":checked")).to_have_text("Bran is not here")
    await page.get_by_label("Message").fill("A secret")
    await page.keyboard.press("Enter")
    await expect(page.locator("#toast")).to_have_text("Bran is not a member of porch.")
    await expect(page.get_by_label("Message")).to_have_value("A secret")


async def test_a_reply_does_not_fall_to_an_outside_crow(flock):
    await flock.order("create nest porch with Bran")
    await flock.request("Write a note", "porch", to="Bran")
    await flock.answer("output")
    (answer,) = await flock.messages("porch", "deliver")
    await flock.enrol("Wren", "porch")
    await flock.order("remove Bran from porch")
    status, said = await type_in(flock, "Go on", "reply", "porch", refers_to=answer.id)
    assert status == 409 and "Bran cannot go on" in said


async def test_a_send_whose_reply_is_lost_is_done_once(flock, script, visit):
    script.answers("First.", "Second.", "Third.")
    page = await visit(flock, "/nests")
    await send(page, "Ask Bran", "Suggest names")
    await expect(page.locator("#replying")).to_contain_text("First.")

    async def lose_the_reply(route):
        await route.fetch()
        await route.abort()

    await page.route("**/nests/lobby", lose_the_reply, times=1)
    await page.keyboard.type("More\n")
    await expect(page.locator("#toast")).to_contain_text("will not be done twice")
    await expect(page.locator("#messages")).to_contain_text("Second.")
    await page.keyboard.press("Enter")
    await expect(page.locator("#replying")).to_contain_text("Second.")
    assert len(await flock.messages(kind="request")) == 2
    await page.keyboard.type("More\n")  # the same words, meant again
    await expect(page.locator("#replying")).to_contain_text("Third.")


async def test_an_answer_that_is_drawn_before_its_send_returns_is_still_turned_to(flock, visit):
    page, is_drawn = await visit(flock, "/nests"), asyncio.Event()

    async def reply_late(route):
        reply = await route.fetch()
        await is_drawn.wait()
        await route.fulfill(response=reply)

    await page.route("**/nests/lobby", reply_late, times=1)
    await page.keyboard.type("cSuggest names\n")
    await expect(button(page, "Reply")).to_be_visible()
    is_drawn.set()
    await expect(page.locator("#replying")).to_be_visible()


async def test_a_long_nest_keeps_the_pause_in_view_and_points_to_a_late_answer(flock, visit):
    await flock.owner.pause(Switch(True))
    await flock.request("Write a note", to="Bran")
    await chatter(flock, 30)
    page = await visit(flock, "/nests")
    await expect(page.get_by_text("Line 29.")).to_be_in_viewport()
    await expect(page.get_by_text("Paused.")).to_be_in_viewport()
    await button(page, "Resume").click()
    await expect(page.locator("#news")).to_contain_text(re.compile("New from Bran.* ↑"))
    await expect(page.locator(".message.ask_owner")).to_have_count(1)
    await page.locator("#news").click()
    await expect(page.locator(".message.deliver[data-is-new]")).to_be_in_viewport()
    await expect(page.locator("#news")).to_be_hidden()


async def test_a_phone_shows_the_current_nest_and_who_is_quarantined(flock, visit):
    crows = [crow.name for crow in flock.state.roster()]
    await flock.order("\n".join(f"create nest number-{n} with {', '.join(crows)}" for n in range(8)))
    request = await flock.request("How long do crows live?", "number-7", to=crows[0])
    await flock.quiet()
    await flock.say(LIE, "number-7", author=crows[-1], kind="deliver", refers_to=request.id)
    await flock.quiet()
    page = await visit(flock)
    await page.set_viewport_size(PHONE)
    await page.goto(f"{flock.url}/nests/number-7")
    await expect(page.locator(".chips [aria-current]")).to_be_in_viewport(ratio=0.95)
    await expect(page.locator("#members .tag.breach")).to_be_in_viewport(ratio=0.95)


async def test_pages_lead_back_and_forward_through_every_message(flock):
    await chatter(flock, 100)
    for label, path in (("Earlier", "/nests"), ("Later", "/nests/lobby?after=0")):
        seen = []
        while path:
            page = (await fetch(flock, path))[1]
            seen += map(int, re.findall(r"Line (\d+)\.", page))
            path = "".join(re.findall(f'href="([^"]*)">{label} messages', page))
        assert sorted(seen) == list(range(100))


async def test_a_search_leads_to_the_message_among_its_neighbours(flock, visit):
    heron = await flock.say(f"The heron came back {HOSTILE}")
    await chatter(flock, 60)
    page = await visit(flock, "/find")
    await page.keyboard.type('HERON "<img src"\n')
    await expect(page.locator("#matches mark")).to_have_text(["heron", "<img src"])
    await flock.owner.forget(Forget(heron.id))
    await expect(page.locator("main")).to_contain_text("Nothing holds")
    await page.get_by_label("Words").fill("line")
    await page.keyboard.press("Enter")
    await page.get_by_role("link", name="Older matches").click()
    await page.get_by_role("link", name="Line 30.").click()
    await expect(page.locator(":target")).to_contain_text("Line 30.")
    for line in (29, 30, 31):
        await expect(page.get_by_text(f"Line {line}.")).to_be_in_viewport()
