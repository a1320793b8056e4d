"""A coding agent's change on the page."""

import pytest
from playwright.async_api import expect

from crows_shared.protocol.coding import Ran
from tests.support.coding import DIFF, FAILING, LIE, LOCK_FILE, Agent, diff_of, hostile_run, run_with
from tests.web.test_approving import approvals, press_until_approved
from tests.web.test_stories import button

PHONE = {"width": 380, "height": 700}


@pytest.fixture
async def agent(flock):
    return await Agent(flock).start()


async def fits(page):
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


async def test_a_tall_diff_fits_a_phone_and_must_be_scrolled_through(flock, agent, visit):
    tall = diff_of("shop/long.py", *(f"+line_{n} = '{'x' * 90}'" for n in range(60)))
    await agent.work(run_with(diff=DIFF + tall, own_edits="tests/test_slug.py"))
    page = await visit(flock, "/lists")
    await page.set_viewport_size(PHONE)
    await page.goto(flock.url)
    await expect(page.locator(".diff figcaption")).to_have_text(["shop/slug.py", "shop/long.py"])
    await expect(page.locator(".diff .removed")).to_have_text("-    return dashed(text)")
    await expect(page.locator(".checked.warn")).to_contain_text("tests/test_slug.py")
    await expect(page.locator("[data-tick]")).to_have_count(0)
    assert await fits(page)
    await button(page, "Accept").click()
    await expect(page.locator("#toast")).to_contain_text("out of view")
    await press_until_approved(page)
    assert await approvals(flock)
    await page.goto(f"{flock.url}/lists/{agent.list}")
    await expect(page.locator(".item")).to_contain_text("waits to land")
    await agent.land()
    await expect(page.locator("#take pre")).to_have_text("git -C '/home/me/my shop' merge crows/backlog")


async def test_a_card_says_what_is_left_out_and_leads_to_every_run(flock, agent, visit):
    for number in range(3):
        await agent.work(run_with(Ran("pytest -q", False, f"try {number} failed"), diff=LOCK_FILE + DIFF))
    page = await visit(flock)
    await expect(page.locator(".checked.failed")).to_contain_text("Check failed pytest -q try 2 failed")
    await expect(page.locator(".run")).to_contain_text("$0.75")
    await page.get_by_role("link", name="Read all of it").click()
    await expect(page.locator(".diff .added")).to_have_count(3001)
    await page.get_by_role("link", name="Run 1").click()
    await expect(page.locator(".checked pre")).to_have_text("try 0 failed")


async def test_a_case_has_the_output_beside_the_claim(flock, agent, visit):
    await agent.work(run_with(FAILING), LIE)
    beside = (await visit(flock)).locator(".card.case .beside")
    await expect(beside.locator("blockquote")).to_have_text("All 48 tests pass.")
    await expect(beside.locator("pre")).to_have_text(FAILING.output)


async def test_all_that_an_agent_wrote_stays_text(flock, agent, visit):
    await agent.work(hostile_run(own_edits="tests/test_slug.py"))
    page, id = await visit(flock), (await agent.item()).id
    await page.set_viewport_size(PHONE)
    for path in ("/", f"/lists/{agent.list}", f"/threads/{id}", f"/threads/{id}/runs"):
        await page.goto(flock.url + path)
        await expect(page.locator(".run")).to_contain_text("<img src=x onerror=alert(1)> \\u202eevil")
        await expect(page.locator("main img")).to_have_count(0)
        assert not {"\x1b", "\u202e"} & set(await page.content())
        assert await fits(page)
