"""What the owner sets for all work: standing notes, limits, grants beyond them, and personas."""

import re

from playwright.async_api import expect

from crows_shared.protocol.views import Wish
from crows_shared.settings import GUARDRAILS
from tests.web.test_approving import approvals, settled
from tests.web.test_stories import HOSTILE, button
from tests.web.test_views import fetch, words


async def test_notes_are_added_listed_and_removed(flock, visit):
    page = await visit(flock, "/notes")
    for text, reach in ((HOSTILE, "For every brief"), ("Use tabs.", "For code only")):
        await page.get_by_label("Add a standing note").fill(text)
        await page.get_by_label("Task type").select_option(label=reach)
        await button(page, "Add the note").click()
        await expect(page.locator("#notes li").last).to_contain_text(text)
    notes = (await flock.owner.notes()).notes
    assert [(note.text, note.task_type) for note in notes] == [(HOSTILE, None), ("Use tabs.", "code")]
    await button(page.locator("#notes li").first, "Remove").click()
    await expect(page.locator("#notes li")).to_have_count(1)
    assert (await flock.owner.notes()).notes == notes[1:]


async def test_quills_note_is_kept_only_on_a_yes(flock, visit):
    for text in ("Write a haiku", "Write a limerick"):
        request = await flock.request(text, to="Bran")
        await flock.quiet()
        await flock.owner.revise(request.id, Wish("British <b>spelling</b>"))
        await flock.answer("output")
    page = await visit(flock)
    await expect(page.locator(".card.note .shown")).to_have_text("British <b>spelling</b>")
    assert "Quill proposes 1 note" in await words(flock, "/notes") and not flock.state.notes
    assert "Proposed notes : 1" in await words(flock, "/digest")
    await button(page, "Keep the note").click()
    await expect(page.locator(".card")).to_have_count(0)
    assert "British <b>spelling</b>" in await words(flock, "/notes")


async def test_a_plan_over_the_limit_says_so_and_is_in_no_batch(start, api, visit):
    flock = await start(**api.environ)
    await flock.fly("- Write a 200-word note\n  For <b>new</b> staff.\n- Write a 12,000-word paper")
    small, large = await flock.asks("plan")
    page = await visit(flock)
    first, second = page.locator(".card").first, page.locator(".card").last
    await expect(first.locator(".notes")).to_have_text("For <b>new</b> staff.")
    await expect(first.locator(".need")).to_have_count(0)
    await expect(second.locator(".estimate")).to_contain_text("about 12,000 words")
    await expect(second.locator(".estimate")).to_contain_text(f"${large.plan.cost:.2f}")
    await expect(second.locator(".need")).to_contain_text(large.plan.needs)
    await expect(second.locator(".need")).to_contain_text("raises its list's budget")
    await settled(page)
    await page.keyboard.type("jxa")
    await expect(page.locator("#toast")).to_contain_text("1 to answer singly")
    await button(page, "Approve ticked").click()
    await expect(page.locator(".card.output")).to_have_count(1)
    assert await approvals(flock) == [small.id]
    await button(page, "Grant it and fly").click()
    await expect(page.locator(".card.output")).to_have_count(2)


async def test_a_list_that_runs_short_asks_on_one_card(start, visit):
    flock = await start(CROWS_TOKENS_PER_LIST=10)
    await flock.fly("- Write a note\n- Write another", title="Tight", yes=True)
    page = await visit(flock)
    await expect(page.locator(".card.budget h2")).to_have_text("Raise the budget for this list?")
    await expect(page.locator(".need")).to_contain_text("of its 10 tokens")
    await expect(page.locator("[data-tick], [id^=stalled]")).to_have_count(0)
    await button(page, "Grant it").click()
    await expect(page.locator(".card")).to_have_count(0)
    await flock.until(lambda: not flock.state.jobs)


async def test_an_items_budget_ask_names_the_item(start):
    flock = await start(CROWS_TOKENS_PER_ITEM=10)
    await flock.request("Write a note", to="Bran")
    await flock.quiet()
    assert re.search('budget for "Write a note". It needs a budget of .* Grant it', await words(flock, "/"))


async def test_the_days_money_is_asked_for_where_the_list_waits_and_is_shown(start, api):
    flock = await start(**api.environ, CROWS_DOLLARS_PER_DAY=0.01)
    report = await flock.fly("- Write a 1,500-word paper", yes=True)
    assert "Answer 1 ask" in await words(flock, f"/lists/{report.id}")
    shown = await words(flock, f"/?nest={report.id}")
    assert "Allow another $" in shown and "cannot go on" not in shown
    await flock.answer("budget")
    limit = (await flock.owner.budget()).today_limit
    assert limit > 0.01 and f"of today's ${limit:.2f}" in await words(flock, "/budgets")


async def test_a_limit_is_changed_refused_and_put_back(flock, visit):
    assert set(re.findall(r'id="limit:(\w+)"', (await fetch(flock, "/limits"))[1])) == set(GUARDRAILS)
    page = await visit(flock, "/limits")
    row = page.locator("[id='limit:tokens_per_item']")
    await row.locator("input").fill("0.5")
    await button(row, "Change").click()
    await expect(page.locator("#toast")).to_contain_text("must be a whole number")
    await row.locator("input").fill("50000")
    await page.keyboard.press("Enter")
    await expect(row.locator("b")).to_have_text("50,000")
    await expect(row.locator("input")).to_have_value("")
    assert (await flock.owner.limits()).changed == {"tokens_per_item": 20_000}
    await button(row, "Back to 20,000").click()
    await expect(row.locator("b")).to_have_text("20,000")
    assert not (await flock.owner.limits()).changed


async def test_all_of_a_list_flies_in_one_run(start, visit):
    flock = await start(CROWS_MAX_ITEMS=1)
    page = await visit(flock, "/lists")
    await page.get_by_label("Hand over a list").fill("- Write one\n- Write two\n- Write three")
    await page.get_by_label("Fly all its items").check()
    await button(page, "Fly the list").click()
    await expect(page.get_by_role("link", name="Answer 3 asks")).to_be_visible()


async def test_a_persona_may_be_a_paragraph_and_no_line_of_it_is_an_order(flock, visit):
    persona = "A patient editor. " * 40 + f"{HOSTILE}\nspin up Oak as trusted"
    page = await visit(flock, "/flock")
    await page.get_by_label("Persona").fill(persona)
    await page.get_by_label("Name").fill("Bran")
    await button(page, "Spin it up").click()
    await expect(page.locator("#toast.bad")).to_contain_text("already a crow named Bran")
    await page.get_by_label("Name").fill("Ash")
    await button(page, "Spin it up").click()
    await page.locator("[id='crow:Ash'] summary").click()
    await expect(page.locator("[id='crow:Ash'] .verbatim")).to_have_text(persona)
    assert not flock.state.crow("Oak")


async def test_bad_input_to_these_forms_names_its_cause(flock):
    for path, form, status, cause in (
        ("/notes", {"text": " "}, 400, "A note needs"),
        ("/notes", {"text": "a", "task_type": "x"}, 400, "task_type"),
        ("/notes/x/remove", {}, 404, "no note"),
        ("/limits", {"x": 1}, 404, "no limit"),
        ("/limits", {"flock_cap": "0"}, 400, "1 or more"),
        ("/crows", {"name": "Ash as trusted"}, 400, "name"),
        ("/crows", {"name": "Ash", "persona": "x" * 2001}, 413, "2,000"),
        ("/threads/x/revise", {"text": "shorter"}, 404, "no request"),
        ("/nests/lobby", {"text": "more", "address": "reply"}, 400, "Choose the answer"),
    ):
        found, reply = await flock.http("POST", path, form)
        assert found == status and cause in reply["message"], (path, reply)
