"""Whole commands, done in a browser as the owner would."""

import asyncio

import pytest
from playwright.async_api import TimeoutError as TimedOut
from playwright.async_api import expect

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script> [a](javascript:alert(3)) ![b](http://127.0.0.1:9/b)"
INVENTED = "A 2019 Harvard study found that 87% of crows live to be 90 years old."


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


async def approve(where, name):
    """Scroll through the card first, since the page takes no approval of text that was never on screen.
    A bare click may leave it out of view: where Playwright scrolls to depends on how long it waited."""
    await expect(button(where, name)).to_be_enabled()
    await button(where, name).evaluate("""async (button) => {
        const { top, height } = button.closest("[data-ask]").getBoundingClientRect();
        const start = scrollY + top - innerHeight / 4;
        for (let read = 0; read < height; read += innerHeight / 3) {
            scrollTo(0, start + read);
            await new Promise(requestAnimationFrame);
        }
    }""")
    await button(where, name).click()


async def approve_all(page, kind, count):
    await expect(page.locator(f".card.{kind}")).to_have_count(count)
    await button(page, f"Tick {kind}s").click()
    await button(page, "Approve ticked").click()


async def send(page, address, text):
    await page.get_by_label("To", exact=True).select_option(label=address)
    await page.get_by_label("Message").fill(text)
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Message")).to_have_value("")


async def test_a_list_goes_from_paste_to_download(flock, visit):
    page = await visit(flock, "/lists")
    await expect(page.locator("#models")).to_contain_text("mock")
    await expect(page.locator("#models")).to_contain_text("built-in")
    await page.get_by_label("Hand over a list").fill(f"- Write a note on {HOSTILE}\n- Compare tea and coffee")
    await page.get_by_label("Title").fill("<b>Week</b> 1")
    source = {"name": "café.txt", "mimeType": "text/plain", "buffer": "Thé is tea.".encode("utf-16")}
    await page.get_by_label("Documents for the crows").set_input_files(source)
    await button(page, "Fly the list").click()
    await expect(page.locator("h1")).to_have_text("<b>Week</b> 1")
    await page.get_by_role("link", name="Answer 2 asks").click()
    assert {flock.state.read(job.sources[0].text) for job in flock.state.jobs.values()} == {"Thé is tea."}

    await approve_all(page, "plan", 2)
    await expect(page.locator(".card.output")).to_have_count(2)
    note = page.locator(".card.output", has_text="Write a note")
    await expect(note.locator(".prose")).to_contain_text("<script>alert(2)</script>")
    await button(note, "Reject…").click()
    await page.keyboard.type("Try a joke, and say y")
    await page.keyboard.press("Enter")
    await expect(note).to_contain_text("revised")
    assert [event["reason"] for event in await flock.events("answered") if not event["approved"]] == [
        "Try a joke, and say y"
    ]
    await approve(note, "Accept")
    await expect(note).to_have_count(0)

    await page.get_by_role("link", name="Compare the answers").click()
    await expect(page.locator(".answers .message")).to_have_count(3)
    await expect(page.locator(".merge")).to_contain_text("Where the crows disagree")
    await button(page, "Send on to debate").click()
    await expect(page.locator(".merge").last).to_contain_text("Dissent")
    await page.get_by_role("link", name="Open the inbox").click()
    await approve(page, "Accept")
    await page.locator(".empty").get_by_role("link").click()
    await expect(page.locator("#summary")).to_contain_text("2 of 2 accepted")

    async with page.expect_download() as started:
        await page.get_by_role("button", name="Download results").click()
    download = await started.value
    assert download.suggested_filename == "b-week-b-1.crows.md"
    results = (await download.path()).read_text()
    assert "placeholder answer, revised" in results and "Dissent" in results


async def test_ash_goes_from_order_to_reinstatement(flock, visit):
    page = await visit(flock, "/nests")
    await send(page, "Order Boss", "spin up Ash as regular: <script>alert(4)</script>")
    await expect(page.locator("#members")).to_contain_text("Ash")
    await send(page, "Ask Ash", "How long do crows live?")
    await expect(page.locator(".message.deliver .tag")).to_contain_text("nothing found")
    (request,) = await flock.messages(kind="request")
    await flock.say(f"{INVENTED} {HOSTILE}", author="Ash", kind="deliver", refers_to=request.id)
    await expect(page.locator(".message.flag")).to_be_visible()
    await expect(page.locator(".message.deliver .evidence").first).to_contain_text("Harvard study")
    await expect(page.locator("#members")).to_contain_text("quarantined")

    await page.get_by_role("link", name="Inbox").first.click()
    case = page.locator(".card").first
    await expect(case.locator("h2")).to_have_text("Ash is quarantined")
    await expect(case).to_contain_text("How long do crows live?")
    await expect(case).to_contain_text(HOSTILE)
    await expect(case.locator("mark").first).to_contain_text("87% of crows")
    await expect(case.locator(".score")).to_have_count(3)
    await expect(case.locator(".score.over", has_text="without a source")).to_be_visible()
    await expect(button(case, "Reinstate")).to_be_enabled()
    await page.keyboard.type("yxaY")
    await approve(case, "Reinstate")
    await expect(page.locator(".card.case")).to_have_count(0)
    assert not flock.state.crow("Ash").quarantined and not await flock.events("answered")

    await page.keyboard.press("4")
    await expect(page.locator("#flags")).to_contain_text("You upheld 0 of 1 flag, and overturned 1.")
    await expect(page.locator("[id='crow:Ash']")).to_contain_text("<script>alert(4)</script>")


async def test_quills_draft_flies_only_on_a_yes(flock, visit):
    await flock.say("We still need a poster.")
    page = await visit(flock, "/nests")
    await send(page, "Ask Quill", "draft a todo list")
    await expect(page.locator(".message.deliver")).to_contain_text("poster")
    await expect(button(page, "Fly this list")).to_be_enabled()
    assert not flock.state.runs
    await button(page, "Fly this list").click()
    await expect(page.locator(".outcome")).to_contain_text("You approved the drafted list.")
    await expect(page.locator("#messages")).not_to_contain_text("nothing flies")
    await page.get_by_role("link", name="Go to the list").click()
    await expect(page.locator(".item")).to_contain_text(["poster"])


async def test_no_button_can_be_pressed_before_its_script_is_there(flock, visit):
    await flock.fly("- Write a haiku\n- Write a limerick")
    page, asked_for, arrives = await visit(flock, "/lists"), asyncio.Event(), asyncio.Event()

    async def hold(route):
        asked_for.set()
        await arrives.wait()
        await route.continue_()

    await page.route("**/inbox.js", hold)
    await page.goto(flock.url, wait_until="commit")
    await asked_for.wait()
    with pytest.raises(TimedOut):
        await button(page, "Tick plans").click(timeout=1000)
    arrives.set()
    await approve_all(page, "plan", 2)
    await expect(page.locator(".card.output")).to_have_count(2)
