"""Editing a list, and reading its results, in a browser."""

from playwright.async_api import expect

from crows_shared.protocol.views import ListEdit
from tests.web.test_stories import button


async def test_an_edit_shows_what_would_fly_and_flies_only_that(flock, visit, tmp_path):
    text = "\n- Write a haiku\n- Wirte a toast\n- Write <b>a</b> jingle\u200b"
    first = await flock.fly(text, documents=await flock.store({"tone.txt": "Warm."}), yes=True)
    page = await visit(flock, f"/lists/{first.id}/edit")
    outcome = page.locator("#outcome")
    await expect(outcome).to_contain_text("Nothing new flies, 3 stay as they are.")
    await expect(page.locator("#text")).to_have_value(text)
    await page.fill("#text", "")
    await expect(outcome).to_contain_text("no open items")
    await page.fill("#text", text.replace("Wirte", "Write"))
    await expect(outcome).to_contain_text("1 item flies, 2 stay as they are, 1 has left the list.")

    (tmp_path / "tone.txt").write_text("Cool.")
    await page.set_input_files("#files", tmp_path / "tone.txt")
    await expect(outcome).to_contain_text("made from other documents")
    await page.check(f"[name=anew][value='{first.items[0].id}']")
    await button(page, "Save, and fly 2 items").click()
    await page.wait_for_url(f"**/lists/{first.id}")
    after = await flock.report(first.id)
    assert [new.id == old.id for new, old in zip(after.items, first.items, strict=True)] == [
        False,
        False,
        True,
    ]
    assert [each.name for each in (await flock.owner.list_text(first.id)).documents] == ["tone.txt"]
    await page.get_by_role("link", name="Earlier results").click()
    await expect(page.locator("article h2")).to_have_text(["Wirte a toast", "Write a haiku"])


async def test_an_edit_of_a_list_that_has_changed_is_refused_and_keeps_its_text(flock, visit):
    first = await flock.fly("- Write a haiku", yes=True)
    page = await visit(flock, f"/lists/{first.id}/edit")
    await page.fill("#text", "- Write an ode")
    await expect(button(page, "Save, and fly 1 item")).to_be_enabled()
    await flock.owner.edit(first.id, ListEdit(add=("Write a toast",)))
    await flock.quiet()
    await expect(page.locator("#view")).to_have_attribute("data-seq", str(flock.state.seq))
    await button(page, "Save, and fly 1 item").click()
    await expect(page.locator("#toast")).to_contain_text("has changed since")
    await expect(page.locator("#text")).to_have_value("- Write an ode")


async def test_results_read_as_one_document_with_a_copy_button_on_each(flock, visit, context):
    await context.grant_permissions(["clipboard-read", "clipboard-write"])
    report = await flock.fly('- Write a "haiku"\n- Write a toast', title="Список дел", yes=True)
    page = await visit(flock, f"/lists/{report.id}/read")
    await expect(page.locator("article .prose")).to_have_count(2)
    await page.get_by_role("button", name="Copy").first.click()
    await expect(page.locator("#toast")).to_contain_text("Copied")
    assert await page.evaluate("navigator.clipboard.readText()") == report.items[0].output
    async with page.expect_download() as download:
        await page.get_by_role("button", name="Download results").click()
    assert (await download.value).suggested_filename == "список-дел.crows.md"


async def test_a_list_that_is_pasted_again_with_a_typo_fixed_is_offered_as_an_edit(flock, visit):
    text = "Write a haiku\nWrite an ode\nWirte a toast"
    id = (await flock.http("POST", "/lists", {"text": text, "yes": True}))[1]["go"].removeprefix("/lists/")
    first, page = await flock.report(id), await visit(flock, "/lists")
    await page.fill("#text", text.replace("Wirte", "Write"))
    await button(page, "Fly the list").click()
    await expect(page.locator("#like")).to_contain_text("1 item flies, 2 stay as they are")
    await button(page, "Fly it as an edit").click()
    await page.wait_for_url(f"**/lists/{id}")
    assert (await flock.report(id)).items[:2] == first.items[:2]
    _, other = await flock.http("POST", "/lists", {"text": text, "edits": ""})
    assert id not in other["go"]
