"""A page that changes by itself must never change what an answer lands on."""

import asyncio

from playwright.async_api import expect

from crows_gateway.doors import stream
from crows_shared.protocol.views import Answers
from tests.web.test_stories import INVENTED, button


async def test_news_moves_no_card_and_keeps_a_half_typed_reason(flock, visit):
    request = await flock.request("How long do crows live?", to="Sable")
    await flock.answer("output")
    await flock.fly("- Write one\n- Write two\n- Write three")
    one, two, three = await flock.asks("plan")
    page = await visit(flock)
    cards = page.locator(".card")
    await expect(button(cards.nth(1), "Fly it")).to_be_enabled()
    await page.keyboard.type("jnToo lo")
    place = await cards.nth(1).bounding_box()

    await flock.owner.answer(Answers([one.id], "n"))
    await flock.say(INVENTED, author="Sable", kind="deliver", refers_to=request.id)
    await expect(cards.last).to_contain_text("Sable is quarantined")
    await expect(button(cards.first, "Fly it")).to_be_disabled()
    await page.keyboard.type("ng")
    await expect(cards.nth(1).get_by_label("Reason")).to_have_value("Too long")
    assert await cards.nth(1).bounding_box() == place

    await page.keyboard.press("Escape")
    await page.keyboard.down("Control")
    await page.keyboard.down("y")
    await expect(cards.first).to_contain_text("Sable is quarantined")  # the owner's own answer sorts them
    await expect(button(page.locator("[data-is-selected]"), "Fly it")).to_be_enabled()
    await page.keyboard.down("y")  # still held down
    await page.keyboard.up("Control")
    await page.keyboard.press("x")
    await expect(page.locator("#batch")).to_contain_text("1 plan")
    assert (await flock.events("answered"))[-1]["asks"] == [two.id] and three.id in flock.state.asks


async def test_news_that_overtakes_the_owners_own_answer_waits_for_it(flock, visit):
    await flock.fly("- Write one")
    page, replies = await visit(flock), asyncio.Queue()

    async def hold(route):
        replies.put_nowait((route, await route.fetch()))

    await page.route("**/answers", hold)
    await button(page, "Fly it").click()
    route, reply = await replies.get()
    await flock.quiet()
    for _ in range(3):  # redraws take turns, so by the third one that has the news is over
        await page.wait_for_event("request", lambda request: request.url == f"{flock.url}/")
    assert await page.locator(".card").count() == 1 and not await page.locator("[data-is-shut]").count()
    await route.fulfill(response=reply)
    await expect(page.locator(".card.output")).to_have_count(1)
    await expect(page.locator(".card")).to_have_count(1)


async def test_a_card_takes_no_answer_in_the_moment_it_appears(flock, visit):
    page = await visit(flock)
    await page.evaluate("""() => new MutationObserver(() => {
        document.querySelector("[data-answers=y]")?.click();
    }).observe(document.getElementById("asks"), {childList: true})""")
    await flock.fly("- Write one")
    await expect(button(page, "Fly it")).to_be_enabled()
    assert not await flock.events("answered")


async def test_a_batch_is_exactly_the_ticked_cards(flock, visit):
    await flock.fly("- Write one\n- Write two\n- Write three")
    one, two, three = await flock.asks("plan")
    page = await visit(flock)
    await page.keyboard.press("a")
    await expect(page.locator("#batch")).to_contain_text("3 plans")
    await flock.fly("- Write a latecomer", key="later")
    await flock.owner.answer(Answers([two.id], "n"))
    await expect(page.locator(".card")).to_have_count(4)
    await expect(page.locator("#batch")).to_contain_text("2 plans")
    await expect(button(page, "Approve ticked")).to_be_enabled()
    await page.keyboard.press("Control+Shift+Y")
    await expect(page.locator(".card.output")).to_have_count(2)
    assert (await flock.events("answered"))[-1]["asks"] == [one.id, three.id]
    assert [ask.subject for ask in await flock.asks("plan")] == ["Write a latecomer"]


async def test_a_nest_misses_nothing_over_a_restart_and_keeps_the_draft(flock, visit):
    page = await visit(flock, "/nests")
    await flock.say("before")
    await expect(page.locator(".message")).to_have_count(1)
    await page.get_by_label("Message").fill("half a thought")
    await flock.stop()
    await expect(page.locator("#offline")).to_be_visible()
    await page.keyboard.press("Enter")
    await expect(page.locator("#toast")).to_contain_text("cannot be reached")
    await flock.start()
    for word in ("one", "two"):
        await flock.say(word)
    await expect(page.locator(".message .prose")).to_have_text(["before", "one", "two"])
    await expect(page.locator("#offline")).to_be_hidden()
    await expect(page.get_by_label("Message")).to_have_value("half a thought")


async def test_letters_that_are_meant_as_words_approve_nothing(start, visit):
    flock = await start(CROWS_MAX_SPUN_CROWS=1)
    await flock.order("spin up Ash")
    await flock.until(lambda: flock.state.asks)
    page = await visit(flock)
    await expect(button(page, "Retire")).to_be_enabled()
    await page.keyboard.type("?y?nmy only sceptic")
    await page.keyboard.press("Enter")
    await expect(page.locator(".card")).to_have_count(0)
    (answer,) = await flock.events("answered")
    assert (answer["approved"], answer["reason"]) == (False, "my only sceptic")


async def test_a_page_that_is_refused_a_stream_still_follows_the_news(flock, visit, monkeypatch):
    monkeypatch.setattr(stream, "OWNERS_STREAMS", 0)
    page = await visit(flock, "/nests")
    for word in ("one", "two"):
        await flock.say(word)
        await expect(page.locator(".message .prose").last).to_have_text(word)
