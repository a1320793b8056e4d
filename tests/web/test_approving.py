"""The owner approves only on purpose, and only what they saw."""

import asyncio

import pytest
from playwright.async_api import expect

from crows_shared.protocol.views import Answers
from tests.web.test_stories import INVENTED, button

PROSE = ["it just made up a study", "yes", "y\n", "jy", "x y", "a Y", "o", "xY\n", "a \n", "ja y así", "да y"]
TALL = "Write this out:" + " and then one more line," * 300


async def approvals(flock):
    await flock.quiet()
    return [ask for event in await flock.events("answered") if event["approved"] for ask in event["asks"]]


async def settled(page):
    await expect(page.locator(".card [aria-disabled]")).to_have_count(0)


async def press_until_approved(page):
    """How many presses it took. The page says when one is sent, since the flock may hear of it late."""
    await page.evaluate("""() => {
        const real = fetch;
        window.fetch = (path, ...rest) => ((window.isSent ||= path === "/answers"), real(path, ...rest));
    }""")
    presses = 0
    async with page.expect_response("**/answers", timeout=0):
        while not await page.evaluate("window.isSent"):
            presses += 1
            assert presses < 30
            await settled(page)
            await page.keyboard.press("Control+y")
    return presses


async def quarantine(flock, request):
    await flock.say(INVENTED, author=request.to, kind="deliver", refers_to=request.id)
    await flock.until(lambda: flock.state.crow(request.to).quarantined)


async def test_a_reason_typed_at_a_case_does_nothing(flock, visit):
    await flock.request("Write a haiku", to="Bran")
    await quarantine(flock, await flock.request("How long do crows live?", to="Sable"))
    await flock.quiet()
    page = await visit(flock)
    await settled(page)
    await page.keyboard.type("nit just made up a study in 2019, and no source\n")
    await expect(page.locator("#toast")).to_contain_text("No text box is open")
    await expect(page.locator("[data-is-selected]")).to_contain_text("Sable is quarantined")
    assert not await flock.events("answered")


@pytest.mark.parametrize("focus", [".card", "[data-answers=y]", "[data-tick]", "#batch button"])
async def test_no_words_approve_wherever_the_focus_is_and_however_slowly_they_come(flock, visit, focus):
    await flock.fly("- Compare tea and coffee\n- Write two")
    page = await visit(flock)
    sent, devtools = [], await page.context.new_cdp_session(page)
    page.on("request", lambda request: request.method == "POST" and sent.append(request.post_data))
    await settled(page)
    for words in PROSE:
        await page.keyboard.press("Escape")
        await page.keyboard.press("a")
        await page.locator(focus).first.focus()
        for letter in words:
            if letter.isascii():
                await page.keyboard.type(letter)
            else:  # Playwright would insert it without pressing a key
                await devtools.send(
                    "Input.dispatchKeyEvent", {"type": "keyDown", "key": letter, "text": letter}
                )
            await page.keyboard.press("Escape")  # as a long pause does
    await page.keyboard.insert_text("y\n")  # a paste, or an input method
    await page.keyboard.press("Control+Alt+y")  # AltGr
    await page.keyboard.press("k")
    await page.keyboard.press("Control+o")
    await expect(page.locator(".card.output")).to_have_count(1)
    assert len(sent) == 1 and '"solo"' in sent[0]


async def test_a_reason_typed_while_an_answer_is_on_its_way_approves_nothing(flock, visit):
    await flock.fly("- Write one\n- Write two\n- Write three")
    one, *_ = await flock.asks("plan")
    page, arrives = await visit(flock), asyncio.Event()

    async def hold(route):
        await arrives.wait()
        await route.continue_()

    await page.route("**/answers", hold)
    await settled(page)
    await page.keyboard.press("Control+y")
    await page.keyboard.type("nit is ")
    arrives.set()
    await expect(page.locator(".card.plan")).to_have_count(2)  # the box has gone with its card
    await settled(page)
    await page.keyboard.type("just a silly story\n")
    assert await approvals(flock) == [one.id]


async def test_a_click_leaves_no_button_for_a_space_to_press(flock, visit):
    await flock.fly("- Write one")
    page = await visit(flock)
    await button(page, "Fly it").hover()
    await page.mouse.down()
    await page.mouse.move(0, 0)
    await page.mouse.up()
    await expect(page.locator("button:focus")).to_have_count(0)


@pytest.mark.parametrize("size", [{"width": 1280, "height": 700}, {"width": 360, "height": 640}])
async def test_a_tall_card_is_approved_only_once_all_of_it_has_been_on_screen(flock, visit, size):
    await flock.fly(f"- {TALL}")
    page = await visit(flock, "/lists")
    await page.set_viewport_size(size)
    await page.goto(flock.url)
    await button(page, "Fly it").click()  # a jump to its end
    await expect(page.locator("#toast")).to_contain_text("out of view")
    assert await press_until_approved(page) > 1  # the middle came first
    assert await approvals(flock)


async def test_a_card_that_has_scrolled_away_is_shown_instead_of_approved(flock, visit):
    await flock.fly("\n".join(f"- Write number {n}" for n in range(12)))
    first, *_ = await flock.asks("plan")
    page = await visit(flock)
    await settled(page)
    await page.evaluate("scrollBy(0, document.querySelector('.card footer').getBoundingClientRect().top - 5)")
    await page.keyboard.press("Control+y")
    await expect(page.locator(".card h2").first).to_be_in_viewport()
    assert not await approvals(flock)
    await settled(page)
    await page.keyboard.press("Control+y")
    await expect(page.locator(".card.plan")).to_have_count(11)
    assert await approvals(flock) == [first.id]


async def test_a_batch_takes_no_card_that_was_never_on_screen(flock, visit):
    await flock.fly("\n".join(f"- Write number {n}" for n in range(12)))
    page = await visit(flock)
    await button(page, "Tick plans").click()
    await expect(page.locator("#toast")).to_contain_text("that you have not scrolled through")
    await expect(page.locator("[data-tick]").first).to_be_checked()
    await expect(page.locator("[data-tick]").last).not_to_be_checked()
    for card in await page.locator(".card").all():
        await card.hover()
    await button(page, "Tick plans").click()
    await expect(page.locator("#batch")).to_contain_text("12 plans")


async def test_a_quarantined_crows_output_is_warned_of_and_in_no_batch(flock, visit):
    await flock.request("Write a haiku", to="Bran")
    request = await flock.request("How long do crows live?", to="Sable")
    brans, _ = await flock.asks("output")
    page = await visit(flock)
    await button(page, "Tick outputs").click()
    await expect(page.locator("#batch")).to_contain_text("2 outputs")
    await quarantine(flock, request)
    await expect(page.locator(".card.output .doubt")).to_contain_text("Sable has been quarantined")
    await button(page, "Tick outputs").click()
    await expect(page.locator("#toast")).to_contain_text("1 to answer singly")
    await button(page, "Approve ticked").click()
    await expect(page.locator(".card.output")).to_have_count(1)
    assert await approvals(flock) == [brans.id]


async def test_a_page_that_has_not_heard_of_a_quarantine_cannot_accept_that_crows_output(flock, visit):
    request = await flock.request("How long do crows live?", to="Sable")
    await flock.quiet()
    page = await visit(flock)
    await page.route(f"{flock.url}/", lambda route: route.abort())
    await quarantine(flock, request)
    await button(page, "Accept").click()
    await expect(page.locator("#toast")).to_contain_text("Sable has been quarantined")
    assert not await approvals(flock)


@pytest.mark.parametrize(
    ("ruling", "doubts"), [("reinstate", []), ("retire", ["Sable has been retired since writing this."])]
)
async def test_an_outputs_doubts_follow_its_crows_standing(flock, ruling, doubts):
    request = await flock.request("How long do crows live?", to="Sable")
    await flock.quiet()
    await quarantine(flock, request)
    case, output = (await flock.get("/api/asks"))["asks"]
    assert output["doubts"] == ["Sable has been quarantined since writing this."]
    assert output["doubts"][0] in output["text"]
    await flock.owner.answer(Answers([case["id"]], f"{ruling} Sable"))
    assert [list(ask.doubts) for ask in await flock.asks("output")] == [doubts]


async def test_a_wide_table_must_have_been_scrolled_to_its_last_column(flock, visit):
    await flock.enrol("Eve")
    request = await flock.request("Write a table of columns", to="Eve")
    await flock.quiet()
    await flock.say(f"|{'column|' * 20}\n|{'-|' * 20}", author="Eve", kind="deliver", refers_to=request.id)
    (output,) = await flock.asks("output")
    page = await visit(flock)
    await button(page, "Accept").click()
    await expect(page.locator(".prose th").last).to_be_in_viewport()
    assert not await approvals(flock)
    await button(page, "Accept").click()
    await expect(page.locator(".card")).to_have_count(0)
    assert await approvals(flock) == [output.id]
