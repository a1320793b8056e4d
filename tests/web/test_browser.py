"""The page as a whole: on a phone, beside another flock, and with its switches."""

import asyncio

import pytest
from playwright.async_api import expect

from crows_shared import signin
from crows_shared.protocol.views import NewNote
from tests.support.flock import open_flock
from tests.web.test_stories import HOSTILE, button


async def test_every_view_fits_a_phone_whatever_the_text(flock, visit):
    wide = f"{'W' * 150} {HOSTILE}"
    report = await flock.fly(f"# {wide}\n- Compare {wide}\n- Plan {wide}", title=wide)
    await flock.answer("plan")
    await flock.answer("output", "r", wide)
    await flock.owner.add_note(NewNote(wide))
    await flock.order(f"spin up {'W' * 32}: {wide}")
    await flock.request(wide)
    await flock.say(f"```\n{wide}\n```\n\n|{'column|' * 30}\n|{'-|' * 30}", author="Bran")
    page = await visit(flock)
    await page.set_viewport_size({"width": 360, "height": 740})
    views = ["", "unreviewed", "digest", "lists", "nests", "flock", "replay?threshold=0.99", "budgets"]
    views += ["find?q=www", "notes", "limits", f"threads/{report.items[0].id}/briefs"]
    for path in [*views, f"lists/{report.id}", f"nests/{report.id}", f"threads/{report.items[0].id}"]:
        assert (await page.goto(f"{flock.url}/{path}")).ok, path
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert await page.locator("#models").is_visible(), path
        await page.evaluate("document.documentElement.style.fontSize = '200%'")
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, f"{path} in large text"


async def test_one_browser_stays_signed_in_to_two_flocks_until_it_signs_out(flock, visit, tmp_path):
    async with open_flock(tmp_path / "other") as other:
        mine, theirs = await visit(flock, "/budgets"), await visit(other)
        await mine.bring_to_front()
        await button(mine, "Pause new flights").click()
        await expect(mine.locator("#notices")).to_contain_text("Paused")
        assert flock.state.paused and not other.state.paused
        await button(mine, "Resume").click()
        await flock.until(lambda: not flock.state.paused)

        await button(mine, "Sign out").click()
        await expect(mine.locator("main")).to_contain_text("crows link")
        assert (await theirs.reload()).ok


async def test_a_preview_that_runs_scripts_does_not_spend_the_link(flock, context):
    link = signin.link(flock.url, flock.token)
    preview, first, second = [await context.new_page() for _ in range(3)]
    await preview.add_init_script("Object.defineProperty(document, 'hidden', {value: true})")
    await preview.goto(link)
    await first.goto(link)
    await expect(first.locator("h1")).to_have_text("Inbox")
    await second.goto(link)
    await expect(second.locator("h1")).to_have_text("Inbox")  # it is used, but this browser needs none
    await context.clear_cookies()
    await second.goto(link)
    await expect(second.locator("h1")).to_have_text("This link has been used.")


async def test_a_sign_in_that_did_not_get_through_keeps_its_ticket(flock, context):
    page = await context.new_page()
    await page.route("**/signin", lambda r: r.abort() if r.request.method == "POST" else r.continue_())
    await page.goto(signin.link(flock.url, flock.token))
    await expect(page.locator("h1")).to_contain_text("cannot be reached")
    await page.reload()
    await expect(page.locator("h1")).to_contain_text("cannot be reached")
    assert "#" not in page.url
    await page.unroute("**/signin")
    await button(page, "Try again").click()
    await expect(page.locator("h1")).to_have_text("Inbox")


async def test_on_another_port_the_page_says_how_to_act_and_can_sign_out(flock, visit):
    page = await visit(flock, "/budgets")
    await page.evaluate("localStorage.clear()")  # another port gets the cookie, but not the key
    await page.reload()
    await expect(page.locator("#keyless")).to_contain_text("crows link")
    await button(page, "Pause new flights").click()
    await expect(page.locator("#toast")).to_contain_text("another address")
    assert not flock.state.paused

    await (await visit(flock)).close()
    await expect(page.locator("#keyless")).to_be_hidden()
    await page.evaluate("localStorage.clear()")
    await button(page, "Sign out").click()
    await expect(page.locator("h1")).to_have_text("You are signed out")


async def test_sign_out_comes_before_the_content_and_shows_on_a_phone(flock, visit):
    await flock.fly("- Write one\n- Write two")
    page = await visit(flock)
    await page.get_by_role("navigation", name="Views").get_by_role("link").last.focus()
    for _ in range(2):
        await page.keyboard.press("Tab")
    await expect(button(page, "Sign out")).to_be_focused()
    await page.set_viewport_size({"width": 360, "height": 740})
    await expect(button(page, "Sign out")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("by", ["locator", "keyboard"])
async def test_nothing_can_be_pressed_before_the_scripts_run(flock, visit, by):
    page, held = await visit(flock), asyncio.Queue()
    await page.route("**/page.js", held.put)
    await page.goto(f"{flock.url}/nests", wait_until="commit")
    script, box = await held.get(), page.get_by_label("Message")
    await expect(page.locator("#starting")).to_be_visible()
    typing = asyncio.create_task(page.keyboard.type("chi\n") if by == "keyboard" else box.press("h"))
    await expect(box).to_be_attached()
    await expect(box).to_be_hidden()
    await script.continue_()
    await typing
    if by == "locator":
        await page.keyboard.type("i\n")
    await expect(page.locator(".message.request .prose")).to_have_text("hi")
    await expect(page.locator("#starting")).to_be_hidden()
