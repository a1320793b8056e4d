"""The order of a list's items on the page, striking one, and flying again what was built on a change."""

from playwright.async_api import expect

from crows_shared.protocol.views import Answers

THREE = "- Write a haiku\n- Translate the previous item\n- Name a cat\n"


async def test_a_plan_shows_what_it_comes_after_and_can_be_struck_and_had_back(flock, visit):
    id = (await flock.fly(THREE)).id
    page = await visit(flock)
    await expect(page.locator(".card", has_text="Translate")).to_contain_text("After Write a haiku")
    await page.locator(".card", has_text="Name a cat").get_by_role("button", name="Strike it").click()
    await expect(page.locator(".card", has_text="Name a cat")).to_have_count(0)
    await page.goto(f"{flock.url}/lists/{id}")
    await page.get_by_role("button", name="Fly it after all").click()
    await expect(page.locator(".item", has_text="Name a cat")).to_contain_text("Its plan waits")


async def test_what_was_built_on_a_rejected_result_is_offered_again(flock, visit):
    report = await flock.fly(THREE, yes=True)
    await flock.owner.answer(Answers([f"review-{report.items[0].id}"], "n"))
    page = await visit(flock, f"/lists/{report.id}")
    item = page.locator(".item", has_text="Translate")
    await expect(item).to_contain_text("built on work that has changed")
    await expect(item).to_contain_text("After Write a haiku")
    await item.get_by_role("button", name="Fly this again").click()
    await expect(page.locator("#outdated")).to_be_hidden()
    first, second, _ = (await flock.report(report.id)).items
    assert (second.status, second.after) == ("accepted", (first.id,))
