"""The page as a whole: on a phone, beside another flock, and with its switches."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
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
        await page.goto(f"{flock.url}/{path}")
        await expect(page.locator("#view")).to_be_visible()
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert await page.locator("#models").is_visible(), path
        await page.evaluate("document.documentElement.style.fontSize = '200%'")
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, f"{path} in large text"


async def echo_headers(request):
    return web.json_response(dict(request.headers))


async def test_back_and_forward_show_their_views(flock, visit):
    page = await visit(flock, "/budgets")
    await page.goto(f"{flock.url}/lists")
    await page.go_back()
    await expect(page.locator("h1")).to_have_text("Budgets")
    await page.go_forward()
    await expect(page.locator("h1")).to_have_text("Lists")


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
        await mine.go_back(wait_until="commit")
        await expect(mine).to_have_url(f"{flock.url}/budgets")
        await expect(mine.locator("h1")).to_have_text("You are signed out")
        await theirs.reload()
        await expect(theirs.locator("h1")).to_have_text("Inbox")


async def test_a_preview_that_runs_scripts_does_not_spend_the_link(flock, context):
    link = signin.link(flock.url, flock.token)
    preview, first, second = [await context.new_page() for _ in range(3)]
    await preview.add_init_script("Object.defineProperty(document, 'hidden', {value: true})")
    await preview.goto(link)
    await first.goto(link)
    await expect(first.locator("h1")).to_have_text("Inbox")
    await second.goto(link)
    await expect(second.locator("h1")).to_have_text("Inbox")  # it is used, but this browser needs none
    await second.evaluate("localStorage.clear()")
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


async def test_another_port_of_the_host_gets_nothing_that_opens_the_page(flock, visit, context, client):
    await visit(flock)
    async with RawTestServer(echo_headers) as neighbour:
        page = await context.new_page()
        headers = await (await page.goto(str(neighbour.make_url("/")))).json()
    assert neighbour.host in flock.url and not await context.cookies()
    replayed = {name: value for name, value in headers.items() if name not in ("Host", "Accept")}
    assert (await client.get(flock.url, headers=replayed)).status == 401


async def test_a_browser_without_this_ports_key_is_told_how_to_sign_in(flock, visit):
    page = await visit(flock, "/budgets")
    await page.evaluate("localStorage.clear()")
    await page.reload()
    await expect(page.locator("h1")).to_have_text("You are signed out")
    await expect(page.locator("main")).to_contain_text("crows link")


async def test_what_is_no_view_is_never_drawn_as_one(flock, visit):
    report = await flock.fly("- Write <h1>one</h1>", yes=True)
    page = await visit(flock, f"/lists/{report.id}/results")
    await expect(page.locator("body")).to_contain_text("This cannot be shown")
    await expect(page.locator("h1")).to_have_count(0)


async def test_a_cited_message_opens_among_its_neighbours(flock, visit):
    said = [await flock.say(f"Caw {number}") for number in range(30)]
    page = await visit(flock)
    await page.goto(f"{flock.url}/messages/{said[15].seq}", wait_until="commit")
    await expect(page.locator(".message:target")).to_contain_text("Caw 15")
    await expect(page.locator(".message:target")).to_be_in_viewport()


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
