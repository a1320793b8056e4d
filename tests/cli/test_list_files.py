"""A file stays the same list, and its results file follows that list."""

import re

import pytest

from crows_cli.lists.refreshing import refresh
from crows_cli.lists.results_file import ResultsFile
from crows_cli.remote import RemoteOwner
from crows_shared.protocol.views import Answers, ListOrder
from tests.support.hosting import CROWS, daemon, eventually, exported

HAIKU = "Write a haiku\n"


def by_url(flock):
    return {"CROWS_URL": flock.url, "CROWS_TOKEN": flock.token}


async def reject(owner):
    await owner.answer(Answers([review.id for review in (await owner.reviews()).reviews], "n"))


async def test_a_file_is_one_list_however_it_and_the_flock_are_reached(crows):
    crows.write(HAIKU)
    first = (await crows("run", "todo.txt", "--yes", "--json")).json
    project = crows.folder.rename(crows.folder.with_name("moved"))
    crows.folder = project
    async with daemon(*CROWS, "up", "--port", "0", cwd=project) as up:
        await up.says("Sign in: ")
        env = exported((await crows("env")).out.encode())
        assert (await crows("run", "todo.txt", "--json", **env)).json == first
        crows.folder = project.parent
        (crows.folder / "folder").symlink_to(project)
        (crows.folder / "link.txt").symlink_to(project / "todo.txt")
        for name in ("moved/todo.txt", "folder/todo.txt", "link.txt"):
            assert (await crows("run", name, "--json", **env)).json["items"] == first["items"]
    again = await crows("run", "link.txt", "--json", CROWS_HOME="folder/.crows")
    assert again.json["items"] == first["items"]
    assert "does not know the list" in (await crows("run", "folder/todo.txt")).err


@pytest.mark.parametrize("relative_first", [True, False])
async def test_a_list_stored_under_either_key_is_found_where_its_results_are(crows, flock, relative_first):
    crows.folder = flock.home.path.parent
    crows.write(HAIKU)
    keys = ["todo.txt", str(crows.folder.resolve() / "todo.txt")][:: 1 if relative_first else -1]
    finished = await flock.fly(HAIKU, key=keys[0], yes=True)
    await flock.fly(HAIKU, key=keys[1])  # the owner stopped at the plans
    for environ in (by_url(flock), {"CROWS_HOME": str(flock.home.path)}):
        found = (await crows("run", "todo.txt", "--json", **environ)).json
        assert (found["id"], found["items"][0]["id"]) == (finished.id, finished.items[0].id)


@pytest.mark.parametrize("options", [(), ("--json",)])
@pytest.mark.parametrize("names_its_list", [True, False])
async def test_any_review_brings_results_up_to_date(crows, flock, options, names_its_list):
    crows.write(HAIKU)
    await crows("run", "todo.txt", "--yes", **by_url(flock))
    if not names_its_list:
        crows.write(re.sub(r" list-\w+ -->", " -->", crows.read()), "todo.crows.md")
    await reject(flock.owner)
    assert "Updated" in (await crows("review", *options, **by_url(flock))).err
    assert "**Rejected**" in crows.read()

    crows.write(edited := f"My notes\n{crows.read()}", "todo.crows.md")
    await crows("review", *options, **by_url(flock))
    assert crows.read() == edited
    assert sorted(path.name for path in crows.folder.iterdir()) == ["todo.crows.md", "todo.txt"]


async def test_up_keeps_a_linked_results_file_up_to_date_by_itself(crows, tmp_path):
    crows.write(HAIKU)
    (link := crows.folder / "todo.crows.md").symlink_to(target := tmp_path / "published.md")
    async with daemon(*CROWS, "up", "--port", "0", cwd=crows.folder) as up:
        await up.says("Sign in: ")
        await crows("run", "todo.txt", "--yes")
        assert "**Accepted**" in target.read_text()
        env = exported((await crows("env")).out.encode())
        async with RemoteOwner(env["CROWS_URL"], env["CROWS_TOKEN"]) as owner:
            await reject(owner)

        async def followed():
            return "**Rejected**" in target.read_text()

        await eventually(followed)
    assert link.is_symlink()


async def test_a_callers_key_leads_to_no_file_but_that_lists_own_results(crows, flock):
    crows.write(HAIKU)
    await crows("run", "todo.txt", "--yes", **by_url(flock))
    for name in ("todo.md", "plain.txt", "mine.txt", "mine.crows.md"):
        crows.write("Mine", name)
    before = {path: path.read_bytes() for path in crows.folder.iterdir()}
    paths = [f"{crows.folder}/{name}" for name in ("todo.md", "./todo.txt", "plain.txt", "mine.txt", "no")]
    for key in (*paths, "/", "a\0b", "x" * 4000):
        await flock.owner.run_list(ListOrder(text=HAIKU, title="todo.txt", key=key))
    await flock.quiet()
    assert await refresh(flock.owner) == []
    assert {path: path.read_bytes() for path in crows.folder.iterdir()} == before
    assert (await crows("run", "todo.txt", **by_url(flock))).status == 0


async def test_results_that_a_run_is_about_to_write_are_left_to_it(crows, flock):
    crows.write(HAIKU)
    report = (await crows("run", "todo.txt", "--yes", "--json", **by_url(flock))).json
    (running := ResultsFile(crows.folder / "todo.txt")).check()
    accepted = await flock.owner.report(report["id"])
    await reject(flock.owner)
    assert await refresh(flock.owner) == []
    running.write(accepted)
    assert await refresh(flock.owner) == [running.path]
