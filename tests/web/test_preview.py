"""The form for a list shows how it is read before anything flies."""

from playwright.async_api import expect


async def test_a_preview_shows_what_flies_and_what_does_not_as_text(flock, visit):
    page = await visit(flock)
    await page.goto(f"{flock.url}/lists")
    await page.fill("#text", "# Fair\n- [ ] Write a <b>sign</b>\n- [x] Book a hall\n## Credits\n- Sam")
    await page.get_by_role("button", name="Preview").click()
    for part in ("Fair: 1 open item", "Write a <b>sign</b>", "Read as context", "- Sam", "Book a hall"):
        await expect(page.locator("#preview")).to_contain_text(part)
    assert not flock.state.jobs
    await flock.http("POST", "/api/lists", {"text": "Feed the cat"})
    await expect(page.get_by_role("link", name="Feed the cat")).to_be_visible()
    await expect(page.locator("#preview")).to_contain_text("Fair: 1 open item")


async def test_an_export_of_two_megabytes_is_previewed_and_flown(flock, visit, tmp_path):
    rows = (f"POT-{n},Fire pot {n},{'Open' if n > 98 else 'Done'},{'x' * 20_000}\n" for n in range(100))
    (path := tmp_path / "jira.csv").write_text("Issue key,Summary,Status,Avatar URL\n" + "".join(rows))
    page = await visit(flock)
    await page.goto(f"{flock.url}/lists")
    await page.set_input_files("[name=file]", path)
    await page.get_by_role("button", name="Preview").click()
    await expect(page.locator("#preview")).to_contain_text("1 open item")
    await page.get_by_role("button", name="Fly the list").click()
    await expect(page.locator("#items")).to_contain_text("POT-99 Fire pot 99")
