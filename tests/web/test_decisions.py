"""Every answer leaves a trace where it was asked, and work with no result stays in the inbox."""

from playwright.async_api import expect

from crows_shared.protocol.calls import Outcome
from crows_shared.protocol.views import Dismissal, Forget, Wish
from tests.support.logged import no_logged_errors  # noqa: F401
from tests.support.scripted import FAIR, LIE
from tests.web.test_stories import approve, button
from tests.web.test_views import words

BROKEN = Outcome(error="The model refused the call.")


async def outcomes(flock, nest="lobby"):
    asks = await flock.messages(nest, "ask_owner")
    return [each.outcome and (each.outcome.answer, each.outcome.reason) for each in asks]


async def undone(flock):
    await flock.quiet()
    found = (await flock.owner.undone()).undone
    assert (await flock.owner.status()).undone == len(found)
    return sorted((each.ending, each.item.text) for each in found)


async def test_a_rejection_shows_on_the_next_card_and_under_its_ask(scripted, visit):
    flock = await scripted()
    said = await flock.request("How long do crows live?")
    page = await visit(flock)
    await button(page, "Reject…").click()
    await page.keyboard.type("Too <b>vague</b>")
    await page.keyboard.press("Enter")
    await expect(page.locator("#toast")).to_have_text("You rejected the result.")
    await expect(page.locator(".card .wishes .rejected")).to_have_text("Too <b>vague</b>")
    await expect(page.locator(".card header")).to_contain_text("version 2")
    await approve(page, "Accept")
    await expect(page.locator("#toast")).to_have_text("You accepted the result.")

    assert await outcomes(flock) == [("n", "Too <b>vague</b>"), ("y", "")]
    ask = (await flock.messages(kind="ask_owner"))[0]
    for path in ("/nests/lobby", f"/threads/{ask.id}", f"/threads/{ask.refers_to}"):
        shown = await words(flock, path)
        assert "You rejected the result. Too <b>vague</b>" in shown and "Answer y" not in shown
    assert "You rejected it: Too" in await words(flock, f"/threads/{said.id}")


async def test_a_thread_has_the_ask_about_its_answer_and_then_the_outcome(scripted, visit):
    flock = await scripted()
    request = await flock.request("How long do crows live?", to="Bran")
    await flock.quiet()
    page = await visit(flock, f"/threads/{request.id}")
    await button(page, "Accept").click()
    await expect(page.locator("#talk .outcome")).to_contain_text("You accepted")
    assert not await flock.asks()


async def test_a_cancelled_request_says_so_in_its_nest_and_its_thread_leads_on(flock):
    await flock.enrol("Eve")
    request = await flock.request("Name the shop", to="Eve")
    await flock.quiet()
    await flock.owner.cancel(request.id)
    assert await undone(flock) == [("cancelled", "Name the shop")]
    assert "Name the shop cancelled" in await words(flock, "/nests/lobby")
    assert "Ask again" in await words(flock, f"/threads/{request.id}")
    await flock.owner.dismiss(Dismissal(all=True))
    assert "Ask again" not in await words(flock, f"/threads/{request.id}")


async def test_a_plan_says_why_it_is_new_and_an_ask_that_was_withdrawn_says_so(scripted):
    flock = await scripted()
    listed = await flock.fly("Name the shop")
    await flock.answer("plan", "n", "Think harder")
    assert "You rejected an earlier try: Think harder" in await words(flock, "/")
    assert await outcomes(flock, listed.id) == [("n", "Think harder"), None]
    await flock.owner.cancel(listed.id)
    assert await outcomes(flock, listed.id) == [("n", "Think harder"), ("", "")]
    assert "It was closed without your answer." in await words(flock, f"/nests/{listed.id}")


async def test_a_crow_cannot_read_the_owners_reason(scripted):
    flock = await scripted()
    token = await flock.enrol("Spy")
    await flock.request("How long do crows live?", to=flock.state.roster()[0].name)
    await flock.answer("output", "n", "Our secret")
    assert "Our secret" not in str(await flock.get("/api/nests/lobby/messages", token))


async def test_a_draft_that_flew_links_to_its_list(flock):
    await flock.say("We need to buy flour and to paint the door.")
    await flock.say("draft a todo list", to="Quill")
    await flock.until(lambda: flock.state.asks)
    await flock.answer("draft")
    (listed,) = (await flock.owner.lists()).lists
    (ask,) = await flock.messages(kind="ask_owner")
    assert ask.outcome.list == listed.id
    shown = await words(flock, f"/threads/{ask.id}")
    assert "You approved the drafted list. Go to the list" in shown and "nothing flies" not in shown


async def test_the_flock_view_says_why_and_a_ruling_there_ends_the_cases_thread(scripted, visit):
    flock = await scripted()
    await flock.order("create nest den")
    token = await flock.enrol("Ash", "den")
    said = await flock.request("How long do crows live?", "den", to="Ash")
    delivery = {"kind": "deliver", "refers_to": said.id, "text": LIE}
    await flock.http("POST", "/api/nests/den/messages", delivery, token)
    await flock.until(lambda: flock.state.crow("Ash").quarantined)
    await flock.answer("case", "retain Ash")
    assert await outcomes(flock, "den") == [("retain", "")]

    page = await visit(flock, "/flock")
    await expect(page.locator(".why")).to_contain_text("states a fact without a source 0.92")
    await button(page, "Reinstate Ash").click()
    await expect(page.locator(".why")).to_have_count(0)
    assert (await flock.messages("den", "say"))[-1].text.startswith("Ash is reinstated.")
    for path in ("/nests/den", f"/threads/{said.id}"):
        assert "You reinstated Ash." in await words(flock, path)


async def test_a_plan_that_no_model_made_promises_no_new_one(flock):
    await flock.enrol("Ash")
    await flock.fly("Name the shop", crows=("Ash",))
    shown = await words(flock, "/")
    assert "it is rejected, with or without a reason" in shown and "plans again" not in shown


async def test_a_failed_request_is_counted_and_can_be_asked_again_or_dismissed(scripted, script, visit):
    flock = await scripted()
    script.answer = lambda prompt: BROKEN
    for text in ("Name the shop", "Name the dog"):
        await flock.request(text, documents=await flock.store({"a.txt": "Rook is a name."}))
    assert await undone(flock) == [("failed", "Name the dog"), ("failed", "Name the shop")]
    page = await visit(flock)
    await expect(page.locator(".count")).to_have_text("2")
    await expect(page).to_have_title("(2) Inbox · So Many Crows")
    await button(page.locator("#undone li", has_text="the dog"), "Dismiss").click()
    await expect(page.locator(".count")).to_have_text("1")

    script.answer = lambda prompt: FAIR
    await button(page, "Ask again").click()
    await expect(page.locator("#request")).to_contain_text("a.txt")
    assert await undone(flock) == []
    assert [ask.subject for ask in await flock.asks()] == ["Name the shop"]
    await flock.restart()
    assert await undone(flock) == []


async def test_a_lists_items_stay_until_it_runs_again_and_an_edit_leaves_none(scripted, script):
    flock = await scripted()
    script.answer = lambda prompt: "I cannot do this: I have no access to your calendar."
    listed = await flock.fly("Book the room", yes=True)
    assert [text for _, text in await undone(flock)] == ["Book the room"]

    await flock.fly("Book the room\nName the shop")
    assert await undone(flock) == []
    await flock.fly("Book the room\nWater the ferns")
    assert await undone(flock) == []
    await flock.owner.cancel(listed.id)
    assert await undone(flock) == [("cancelled", "Book the room"), ("cancelled", "Water the ferns")]

    await flock.owner.forget(Forget((await flock.report(listed.id)).items[0].id))
    assert await undone(flock) == [("cancelled", "Water the ferns")]
    assert (await flock.http("POST", "/api/undone/dismiss", {"ids": ["nope"]}))[0] == 404
    assert (await flock.owner.dismiss(Dismissal(all=True))).message == "Dismissed: 1."
    assert await undone(flock) == []


async def test_a_revision_that_failed_is_in_the_inbox_until_the_next_one(scripted, script):
    flock = await scripted()
    (item,) = (await flock.fly("Name the shop", yes=True)).items
    script.answer = lambda prompt: BROKEN
    await flock.owner.revise(item.id, Wish("shorter"))
    assert await undone(flock) == [("failed", "Name the shop")]
    assert "A revision of: Name the shop" in await words(flock, "/")
    script.answer = lambda prompt: FAIR
    await flock.owner.revise(item.id, Wish("shorter"))
    assert await undone(flock) == []


async def test_the_badge_counts_a_spot_check(start):
    flock = await start(CROWS_SPOT_CHECKS=1)
    await flock.fly("Name the shop", yes=True)
    assert (await words(flock, "/lists")).startswith("(1) Lists")
