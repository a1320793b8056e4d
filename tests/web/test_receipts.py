"""A citation opens its passage, wherever its text is shown."""

import pytest
from playwright.async_api import expect

from crows_shared.protocol.calls import Outcome
from crows_shared.protocol.web import Browsing, Found, Visit
from tests.support.cited import ASKED, HONEST, INVENTED, NOTES, SECRET

PLACE = f"[2] {NOTES.title}, page 2"


@pytest.fixture
async def flock(scripted):
    return await scripted()


async def expect_the_passage(page):
    passage = page.get_by_role("dialog", name="Receipt 2")
    await expect(passage).to_contain_text(PLACE)
    await expect(passage).to_contain_text(SECRET)
    await expect(passage.locator("mark")).to_have_text("holds 250 people")
    await expect(passage.locator("mark")).to_be_in_viewport()


async def test_a_citation_opens_by_keyboard_and_stays_open_through_news(flock, script, visit):
    script.answers(HONEST)
    await flock.fly(f"- {ASKED}", sources=(NOTES,))
    await flock.answer("plan")
    page = await visit(flock)
    await page.set_viewport_size({"width": 380, "height": 500})
    card = page.locator(".card.output")
    await expect(card.locator(".assessed")).to_have_text("Assessed: 1 citation verified.")
    await expect(card.locator(".receipts span")).to_have_text("[…] The venue holds 250 people. […]")
    await card.get_by_role("checkbox").focus()
    for key in ("Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect_the_passage(page)

    await flock.fly("- Write a haiku", key="other")
    await expect(page.locator(".card.plan")).to_have_count(1)
    await expect_the_passage(page)
    await page.keyboard.press("Control+y")
    await page.keyboard.press("Escape")
    await expect(card.locator(".prose .cite")).to_be_focused()
    await expect(page.get_by_role("dialog")).to_have_count(0)
    assert await flock.asks("output")


async def test_a_citation_opens_in_every_view_and_in_an_earlier_version(flock, script, visit):
    script.answers(INVENTED, HONEST, "It is on 14 May [1].")
    report = await flock.fly(f"- {ASKED}", sources=(NOTES,), yes=True)
    page, id = await visit(flock), report.items[0].id

    async def check(path, *summaries):
        await page.goto(flock.url + path)
        for summary in summaries:
            await page.locator("summary", has_text=summary).first.click()
        await page.locator(".prose:visible").get_by_role("button", name="2").click()
        await expect_the_passage(page)

    await check("/unreviewed")
    await check(f"/lists/{report.id}", "Output")
    await check(f"/nests/{report.id}")
    await check(f"/threads/{id}")
    await expect(page.locator(".message.deliver .tag")).to_have_text(["sent back", "1 citation verified"])
    await expect(page.locator(".evidence")).to_contain_text("fully paid for")
    await expect(page.locator("section[id^='round:'] > h2")).to_have_text(["Answer"])

    await flock.http("POST", f"/api/requests/{id}/revise", {"text": "Give the date"})
    await flock.quiet()
    await check("/", "Earlier versions", "Version 1")


async def test_a_case_has_the_passage_beside_the_crows_words(flock, script, visit):
    script.answers(INVENTED, INVENTED)
    await flock.fly(f"- {ASKED}", sources=(NOTES,), yes=True)
    page = await visit(flock)
    words, passage = (page.locator(".case .beside > div").nth(side) for side in (0, 1))
    await expect(words).to_contain_text("fully paid for")
    await expect(passage.locator("h3")).to_have_text(f"Against {PLACE}:")
    await expect(passage).to_contain_text("The venue holds 250 people.")
    assert (await words.bounding_box())["y"] == (await passage.bounding_box())["y"]
    await page.locator(".charge").get_by_role("button", name="2").click()
    await expect(page.get_by_role("dialog")).to_contain_text(SECRET)


async def test_a_receipt_from_the_web_has_its_link(flock, script, visit):
    url = "https://rookery.test/plans?a=1&b='2'"
    found = Found("<b>Plans</b>", url, "The starter plan costs $19 a month.", partial=True)
    browsing = Browsing((Visit("web_search", "rookery"),), (found,), ((12, 0),))
    script.answers(Outcome("scripted", "It costs $19.", browsing=browsing))
    await flock.fly("- What does Rookery cost?", tools=("web",))
    await flock.answer("plan")
    page = await visit(flock)
    receipt = page.locator(".card.output .receipts li")
    await expect(receipt.get_by_role("link")).to_have_attribute("href", url)
    await receipt.get_by_role("button", name="[1] <b>Plans</b>").click()
    await expect(page.get_by_role("dialog").get_by_role("link")).to_have_text(url)
