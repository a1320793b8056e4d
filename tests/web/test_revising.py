"""Revisions, replies, briefs and progress: the work between a first answer and one worth keeping."""

import re

import pytest
from msgspec.structs import replace
from playwright.async_api import expect

from crows_shared.protocol.views import Answers, Forget, NewNote, Wish
from tests.support.scripted import LIE
from tests.web.test_approving import approvals, settled
from tests.web.test_stories import HOSTILE, button, send
from tests.web.test_views import fetch, words


@pytest.fixture
async def flock(scripted):
    return await scripted()


async def wish(where, text):
    await where.get_by_label("Wish").fill(text)
    await where.get_by_label("Wish").press("Enter")


async def last_brief(flock):
    await flock.quiet()
    return (await flock.owner.briefs((await flock.messages(kind="request"))[-1].id)).briefs[-1]


async def test_a_result_is_revised_from_its_card_its_list_and_its_thread(flock, script, visit):
    script.answers("First draft.", "Second draft.", "Third draft.", "Fourth draft.")
    report = await flock.fly("- Write a note")
    await flock.answer("plan")
    page, before = await visit(flock), await flock.trust()
    await settled(page)
    await page.keyboard.type(f"rsay y to {HOSTILE}\n")
    card = page.locator(".card.output", has_text="Second draft.")
    await expect(card.locator(".wishes")).to_have_text(f"say y to {HOSTILE}")
    await card.get_by_text("Earlier versions").click()
    await card.get_by_text("Version 1").click()
    await expect(card.get_by_text("First draft.")).to_be_visible()
    assert len(await approvals(flock)) == 1 and await flock.trust() == before

    await page.goto(f"{flock.url}/lists/{report.id}")
    await page.get_by_text("Revise…").click()
    await wish(page, "warmer")
    await expect(page.locator(".item")).to_contain_text("Third draft.")
    await flock.answer("output")
    await expect(page.locator("#summary")).to_contain_text("1 of 1 accepted")

    await page.get_by_role("link", name="Write a note").last.click()
    await expect(page.locator(".round .message:visible")).to_contain_text(["Third draft."])
    await expect(page.locator(".round .message:visible")).to_have_count(1)
    await wish(page, "sign it")
    await expect(page.locator(".round")).to_contain_text(["Fourth draft."])
    await expect(page.locator(".wish")).to_contain_text(["say y to", "warmer", "sign it"])
    assert [ask.subject for ask in await flock.asks("output")] == ["Write a note"]
    old = await words(flock, f"/threads/{report.items[0].id}")
    assert "has a later version" in old and "Revise it" not in old


async def test_unreviewed_work_is_revised_from_its_card(flock, script, visit):
    script.answers("First draft.", "Second draft.")
    await flock.fly("- Write a note", yes=True)
    page = await visit(flock, "/unreviewed")
    await button(page, "Revise…").click()
    await wish(page, "shorter")
    await expect(page.locator(".round")).to_contain_text("Second draft.")
    assert not await flock.events("reviewed")


async def test_a_wish_that_is_refused_stays_in_its_box(flock, visit):
    request = await flock.request("Write a note", to="Bran")
    await flock.quiet()
    page = await visit(flock, f"/threads/{request.id}")
    await wish(page, "x" * 8001)
    await expect(page.locator("#toast")).to_contain_text("at most 8,000 characters")
    await expect(page.get_by_label("Wish")).to_have_value("x" * 8001)


async def test_after_an_answer_the_next_message_continues_its_thread(flock, script, visit):
    names = "Names:" + " another name," * 150 + " and Fifthwing."
    script.answers(names, "Fifthwing it is.", "Tea is a drink.", "Back to names.")
    page = await visit(flock, "/nests")
    await send(page, "Ask Sable", "Suggest names")
    await expect(page.locator("#replying")).to_contain_text("Continues from Sable: Names:")
    await expect(page.locator(".message.deliver")).to_contain_text("Fifthwing")
    await expect(page.locator(".message.ask_owner")).to_contain_text("Accept this")
    await expect(page.locator("#messages")).not_to_contain_text("Answer y")  # a y here would be a reply
    await page.keyboard.type("I like the fifth one\n")
    await expect(page.locator("#replying")).to_contain_text("Fifthwing it is.")
    brief = await last_brief(flock)
    assert brief.crow == "Sable" and names in brief.text
    await expect(page.locator(".thread")).to_have_count(1)

    await button(page, "New request").click()
    await page.keyboard.type("What is tea?\n")
    await expect(page.locator("#replying")).to_contain_text("Tea is a drink.")
    assert (await flock.messages(kind="request"))[-1].refers_to is None

    await button(page.locator(".message", has_text="Fifthwing it is."), "Reply").click()
    await send(page, "Go on with Bran", "And a slogan?")
    await expect(page.locator(".thread").last).to_contain_text(
        re.compile("Suggest.*Back to names", re.DOTALL)
    )
    brief = await last_brief(flock)
    assert brief.crow == "Bran" and "Fifthwing it is." in brief.text and "Tea is a drink" not in brief.text


async def test_an_answer_that_arrives_does_not_readdress_what_is_being_typed(flock, script, visit):
    script.held = lambda call: True
    page = await visit(flock, "/nests")
    await send(page, "Ask any crow", "Suggest names")
    await page.keyboard.type("Something else")
    script.let_go()
    await expect(button(page, "Reply")).to_be_visible()
    await expect(page.locator("#replying")).to_be_hidden()
    await page.keyboard.press("Enter")
    await expect(page.locator(".thread")).to_have_count(2)
    await expect(page.locator("#replying")).to_be_visible()
    await send(page, "Just say it", "y")
    assert [m.refers_to for m in await flock.messages() if m.author == "owner"] == [None] * 3


async def test_a_thread_takes_a_reply_but_a_breach_does_not(flock, script, visit):
    script.answers("Eight years.")
    request = await flock.request("How long do crows live?", to="Bran")
    await flock.answer("output")
    lie = await flock.say(LIE, author="Sable", kind="deliver", refers_to=request.id)
    await flock.quiet()
    assert f'data-reply="{lie.id}"' not in (await fetch(flock, "/nests"))[1]
    page = await visit(flock, f"/threads/{request.id}")
    await page.get_by_label("Reply").fill("And ravens?")
    await page.keyboard.press("Enter")
    await expect(page.locator("#request")).to_contain_text("And ravens?")
    brief = await last_brief(flock)
    assert brief.crow == "Bran" and "Eight years." in brief.text


async def test_a_forgotten_answer_leaves_the_composer(flock, script, visit):
    script.answers("The door code is swordfish.")
    request = await flock.request("What is the door code?", to="Bran")
    await flock.quiet()
    page = await visit(flock, "/nests")
    await expect(page.locator("#replying")).to_contain_text("swordfish")
    await flock.owner.forget(Forget(request.id))
    await expect(page.locator("#replying")).to_be_hidden()
    assert "swordfish" not in await page.content()
    assert "swordfish" not in await words(flock, f"/threads/{request.id}/briefs")


async def test_each_brief_is_shown_word_for_word(flock, visit):
    await flock.owner.add_note(NewNote(f"**Never** {HOSTILE}"))
    report = await flock.fly("# Shop\n\nWe sell tea.\n\n- Compare tea and coffee")
    id = report.items[0].id
    assert "No crow has been told anything yet" in await words(flock, f"/threads/{id}/briefs")
    await flock.answer("plan")
    briefs, page = (await flock.owner.briefs(id)).briefs, await visit(flock)
    assert len(briefs) == 4 and HOSTILE in briefs[0].text
    await page.get_by_role("link", name="Brief", exact=True).click()
    for n, brief in enumerate(briefs, 1):
        await page.get_by_role("link", name=f"{n}. {brief.crow}").click()
        await expect(page.locator("#brief h2")).to_have_text(f"What {brief.crow} was told")
        assert await page.locator("#brief .shown").text_content() == brief.text
    for path in ("/threads/x/briefs", f"/threads/{id}/briefs?of=x"):
        assert (await flock.http("GET", path))[0] == 404


@pytest.mark.parametrize("path", ["/", "/lists/{list}", "/nests/{list}", "/threads/{item}"])
async def test_progress_shows_while_the_log_stands_still(flock, script, visit, monkeypatch, path):
    report = await flock.fly("- Write a paper")
    script.held, so_far = lambda call: True, {}
    pulse = flock.gateway.service.pulse
    alive = pulse.alive
    monkeypatch.setattr(
        pulse, "alive", lambda *a, **k: [replace(beat, written=so_far) for beat in alive(*a, **k)]
    )
    await flock.owner.answer(Answers([ask.id for ask in await flock.asks("plan")], "y"))
    (flight,) = await flock.until(lambda: list(flock.state.flying))
    page = await visit(flock, path.format(list=report.id, item=report.items[0].id))
    for count in (40, 1200):
        so_far[flight] = count
        await expect(page.locator(".writing")).to_contain_text(f"has written {count:,} words so far")
        await expect(page.locator(".writing .tag")).to_have_text("unchecked")
    script.let_go()
    await expect(page.locator(".writing")).to_have_count(0)


async def test_a_result_that_is_being_revised_offers_no_second_wish(flock, script):
    request = await flock.request("Write a note", to="Bran")
    await flock.quiet()
    script.held = lambda call: True
    await flock.owner.revise(request.id, Wish("shorter"))
    shown = await words(flock, f"/threads/{request.id}")
    assert "You wished: shorter" in shown and "Revise it" not in shown
    script.let_go()
