"""`crows forget` and the page."""

import pytest
from playwright.async_api import expect

from crows_shared.protocol.calls import Source
from crows_shared.protocol.text import FORGOTTEN
from tests.support.disk import SECRET, holders


async def test_the_command_finds_shows_asks_and_erases(crows):
    crows.write()
    crows.write(f"The vault opens with {SECRET}.", "keys.txt")
    await crows("run", "todo.txt", "--yes", "--with", "keys.txt")
    home, results = crows.folder / ".crows", crows.read()
    [document] = (await crows("forget", "--find", "KEYS.txt", "--json")).json["things"]

    for typed in ("", "n\n", "yes please\n"):
        declined = await crows("forget", document["id"], typed=typed)
        assert declined.status == 1 and holders(home)
    assert "keys.txt" in declined.err and "To erase: 1 document" in declined.err

    done = await crows("forget", document["id"], typed="y\n")
    assert (done.status, holders(home), crows.read()) == (0, [], results)
    assert all(words in done.out for words in ("erased", "backups", "provider", "todo.crows.md"))
    assert "Nothing in the flock" in (await crows("forget", "--find", SECRET)).out

    assert (await crows("run", "todo.txt", "--yes", "--json")).statuses == ["accepted"] * 3
    assert FORGOTTEN not in crows.read()


async def test_the_command_forgets_by_date_in_a_running_flock(crows, flock):
    crows.use(flock)
    await flock.say(SECRET)
    assert (await crows("forget", "--before", "2001-01-01", "--json")).json["texts"] == 0
    assert (await crows("forget", "--before", "2999-01-01", "--yes", "--json")).json["texts"] == 1
    assert holders(flock.home.path) == []


@pytest.mark.parametrize("arguments", [(), ("abc",), ("--before", "soon"), ("abc", "--find", "x")])
async def test_bad_input_is_refused(crows, arguments):
    assert (await crows("forget", *arguments, "--yes")).status == 2


@pytest.mark.parametrize("thing", ["message", "item", "list", "document"])
async def test_the_page_shows_what_will_go_and_erases_it(flock, visit, thing):
    if thing == "message":
        path = f"/threads/{(await flock.say(f'It is <b>{SECRET}</b>')).id}"
    elif thing == "document":
        path = f"/lists/{(await flock.fly('Read it', sources=(Source(f'{SECRET}.txt', SECRET),))).id}"
    else:
        report = await flock.fly(f"Call {SECRET}")
        path = f"/threads/{report.items[0].id}" if thing == "item" else f"/lists/{report.id}"
    page = await visit(flock, path)
    await page.get_by_role("link", name="Forget this document…" if thing == "document" else "Forget…").click()
    await expect(page.locator("main")).to_contain_text(SECRET)
    await expect(page.locator("#summary")).to_contain_text(f"1 {thing}")
    assert holders(flock.home.path)

    await page.get_by_role("button", name="Erase for good").click()
    await expect(page.locator("#summary")).to_contain_text("It is erased")
    await expect(page.locator("#summary")).to_contain_text("backups")
    assert holders(flock.home.path) == []
    await page.goto(flock.url + path)
    assert SECRET not in await page.content()
