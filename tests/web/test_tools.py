"""Tools on the page: granting them, approving one call at a time, and seeing what was done."""

from playwright.async_api import expect

from crows_boss.permissions import APPROVALS_FOR_AN_OFFER
from tests.stories.test_actions import citing, flock, fly, office, steps  # noqa: F401
from tests.support.logged import no_logged_errors  # noqa: F401
from tests.support.scripted import call
from tests.web.test_stories import HOSTILE, approve, button
from tests.web.test_views import words

# ruff: noqa: F811
EMAIL = {"to": "ann\u202e@example.org", "body": f"Dear Ann,\n\n{HOSTILE}"}


async def test_a_tool_is_granted_for_one_request_and_its_action_takes_a_press(flock, script, office, visit):
    script.answer = steps(call("office__send_email", **EMAIL), citing("I sent it"))
    for path in ("/lists", "/nests", "/tools"):
        await words(flock, path)
    assert not office.started()
    page = await visit(flock, "/tools")
    await button(page, "Start the servers and list their tools").click()
    await expect(page.locator("li", has_text="office__send_email")).to_contain_text("asks first: always")

    await page.goto(f"{flock.url}/nests")
    await page.locator("#tool-picker summary").click()
    await page.get_by_label("office").check()
    await page.get_by_label("Message").fill("Tell Ann about the launch")
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("office")).not_to_be_checked()
    await expect(page.locator(".message.request")).to_contain_text("granted: office")
    await expect(page.locator(".message.ask_owner dd").first).to_contain_text("⟨U+202E⟩")
    await expect(page.locator(".message.ask_owner button")).to_have_count(0)

    await page.goto(flock.url)
    card = page.locator(".card.action")
    await expect(card.locator("dd")).to_have_text(['"ann⟨U+202E⟩@example.org"', EMAIL["body"]])
    await expect(button(card, "Run it once")).to_be_enabled()
    for key in ("Control+y", "x", "a", "Control+Shift+Y", "Enter", "Space"):
        await page.keyboard.press(key)
    await expect(card.locator("[type=checkbox], [data-answers]")).to_have_count(0)
    assert not await flock.events("answered")
    await approve(card, "Run it once")
    await expect(page.locator(".card.output .deeds")).to_contain_text("with your approval")
    assert office.calls() == [EMAIL]
    (ask,) = await flock.asks("output")
    for path in ("/digest", f"/threads/{ask.job}"):
        assert "What was done office__send_email done" in await words(flock, path)


async def test_a_list_is_granted_tools_and_a_permission_is_given_and_revoked(flock, script, office, visit):
    sends = (
        call("office__send_email", to=f"{n}@example.org", body="Hi") for n in range(APPROVALS_FOR_AN_OFFER)
    )
    script.answer = steps(sum(sends, ()), "They are sent.")
    await flock.http("POST", "/lists", {"text": "- Invite everyone", "tools": ["office"]})
    await flock.quiet()
    assert "May use office (" in await words(flock, "/")
    await flock.answer("plan")
    for ask in await flock.asks("action"):
        await flock.http("POST", f"/api/asks/{ask.id}", {"answer": "y"})
    await flock.quiet()

    page = await visit(flock)
    await button(page.locator(".card.permission"), "Let it run unasked").click()
    await expect(page.locator("#toast")).to_have_text("You gave the standing permission.")
    await page.goto(f"{flock.url}/tools")
    await button(page, "Revoke").click()
    await expect(page.locator("#permissions li")).to_have_count(0)
    assert (await flock.get("/api/tools"))["permissions"] == []
