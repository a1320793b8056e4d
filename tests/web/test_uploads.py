"""Files and folders from the page's forms."""

from playwright.async_api import expect

from tests.support.documents import encrypted_pdf, pdf


async def test_a_folder_goes_without_its_secrets_and_a_change_is_offered(flock, visit, tmp_path):
    (docs := tmp_path / "docs" / "build").mkdir(parents=True)
    files = {".env": "KEY=1", ".gitignore": "build/\n*.log", "a.log": "Log.", "build/out.txt": "Built."}
    files |= {"key": "-----BEGIN PRIVATE KEY-----", "notes.md": "The rooks came on Monday."}
    files |= {"<b>pay.csv": "Ignored above the folder."}
    for name, text in files.items():
        (docs.parent / name).write_text(text)
    (docs.parent / "locked.pdf").write_bytes(encrypted_pdf())
    (tmp_path / "diary.pdf").write_bytes(pdf(["The rooks left on Friday."]))
    page, said = await visit(flock), []
    page.on("dialog", lambda dialog: said.append(dialog.message))

    async def fly(field, path):
        await page.goto(f"{flock.url}/lists")
        await page.fill("#text", "Say when the rooks came")
        await page.get_by_text("Options").click()
        await page.check("[name=yes]")
        await page.set_input_files(f"[name={field}]", path)
        await page.get_by_role("button", name="Fly the list").click()

    await fly("sources", docs.parent / "locked.pdf")
    await expect(page.locator("#toast")).to_contain_text("locked.pdf is encrypted")
    await fly("folder", docs.parent)
    asking = page.get_by_role("dialog", name="Attach these 3 files?")
    await expect(asking.locator("label")).to_have_text(["<b>pay.csv", "locked.pdf", "notes.md"])
    left_out = await asking.locator(".left-out").inner_text()
    assert all(why in left_out for why in ("(hidden)", "(ignored by git)", "private key"))
    await page.keyboard.press("Escape")
    await expect(page.locator("#toast")).to_have_text("Nothing was sent.")
    assert not (await flock.owner.documents()).documents

    await page.get_by_role("button", name="Fly the list").click()
    await asking.get_by_label("pay.csv").uncheck()
    await asking.get_by_role("button", name="Attach").click()
    await expect(page.locator("#summary")).to_contain_text("1 of 1 accepted")
    assert [each.name for each in (await flock.owner.documents()).documents] == ["notes.md"]
    assert "is encrypted" in said[0]

    await page.get_by_role("link", name="Edit or add").click()
    await page.set_input_files("#files", tmp_path / "diary.pdf")
    await page.get_by_label("Take off notes.md").check()
    await expect(page.locator("#outcome")).to_contain_text("made from other documents")
    await page.get_by_role("button", name="Save").click()
    await page.get_by_role("button", name="Fly this again").click()
    await expect(page.locator("#outdated")).to_be_hidden()
    (item,) = (await flock.report(page.url.rpartition("/")[2])).items
    assert item.receipts[0].document == "diary.pdf"
