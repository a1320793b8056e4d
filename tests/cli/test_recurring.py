"""The manual's nightly run, a renamed file, and a preview."""

import asyncio
import os
import re
import shlex
import sys
from asyncio.subprocess import DEVNULL
from pathlib import Path

import pytest

from tests.support.flock import PATIENCE

MANUAL = (Path(__file__).parents[2] / "docs/operating.md").read_text(encoding="utf-8")
TWO = "- [ ] Write a haiku\n- [ ] Write a toast\n"


def ids(ended):
    return [item["id"] for item in ended.json["items"]]


@pytest.mark.parametrize("scheduler", ["cron", "systemd"])
async def test_the_nightly_recipe_flies_only_what_has_come_round(crows, api, scheduler):
    home = crows.folder
    (chores := home / "chores").mkdir()
    (installed := home / ".local/bin/crows").parent.mkdir(parents=True)
    installed.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m crows_cli "$@"\n')
    installed.chmod(0o755)
    settings = api.environ | {"CROWS_NATS_SERVER": os.environ["CROWS_NATS_SERVER"]}
    (chores / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    if scheduler == "cron":
        command, folder = ("/bin/sh", "-c", re.search(r"^0 3 \* \* \* (.+)", MANUAL, re.M)[1]), home
    else:
        unit = dict(re.findall(r"^(\w+)=(.+)", MANUAL.replace("%h", str(home)), re.M))
        command, folder = shlex.split(unit["ExecStart"]), unit["WorkingDirectory"]

    async def night(text):
        (chores / "todo.txt").write_text(text)
        bare = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
        streams = {"stdin": DEVNULL, "stdout": DEVNULL, "stderr": DEVNULL, "start_new_session": True}
        crows.started.append(await asyncio.create_subprocess_exec(*command, cwd=folder, env=bare, **streams))
        assert await asyncio.wait_for(crows.started[-1].wait(), 3 * PATIENCE) == 0
        return (chores / "todo.crows.md").read_text(encoding="utf-8")

    text = "Write the week's plan rec:1w\nWrite a haiku\n"
    first = await night(text)
    assert first.count("**Accepted**") == 2 and "due again" in first and "mock" not in first
    calls = api.stats()["requests"]
    assert await night(text) == first and api.stats()["requests"] == calls
    third = await night(f"x Write a haiku\n{text}")
    assert third.count("**Accepted**") == 3 and third.endswith(" -->\n")
    assert "### Write a haiku" in third.partition("## Earlier results")[2]


async def test_a_renamed_file_keeps_its_results_and_no_other_file_gets_them_unasked(crows, flock):
    crows.use(flock)
    crows.write(TWO)
    first = await crows("run", "todo.txt", "--yes", "--json")
    (crows.folder / "todo.txt").rename(crows.folder / "moved.txt")
    moved = await crows("run", "moved.txt", "--yes", "--json")
    assert ids(moved) == ids(first) and "under a new name" in moved.err

    crows.write(TWO + "- [ ] Write an ode\n", "other.txt")
    (crows.folder / "moved.txt").unlink()
    refused = await crows("run", "other.txt", "--yes")
    assert refused.status == 2 and f"--was {first.json['id']}" in refused.err
    named = await crows("run", "other.txt", "--yes", "--json", "--was", "moved.txt")
    assert ids(named)[:2] == ids(first)

    crows.write(TWO)
    assert set(ids(await crows("run", "todo.txt", "--yes", "--json"))).isdisjoint(ids(first))


@pytest.mark.parametrize(("answer", "outcome"), [("y", "Nothing new flies"), ("n", "2 items fly")])
async def test_on_a_terminal_the_owner_says_whether_it_is_the_same_list(crows, flock, answer, outcome):
    crows.use(flock)
    await flock.fly(TWO, key=str(crows.folder / "gone.txt"), yes=True)
    crows.write(TWO)
    terminal = await crows.on_terminal("run", "todo.txt", "--preview")
    await terminal.answer("start afresh]", answer)
    await terminal.shows(outcome)


async def test_a_preview_flies_nothing_and_a_run_says_what_it_keeps(crows):
    crows.write(f"# Old\n{TWO}")
    first = await crows("run", "todo.txt", "--yes", "--json")
    crows.write(f"# New\n{TWO}".replace("toast", "speech"))
    preview = (await crows("run", "todo.txt", "--preview", "--json")).json
    assert [item["fate"] for item in preview["items"]] == ["kept", "flies", "removed"]
    assert "speech" not in crows.read()
    second = await crows("run", "todo.txt", "--yes", "--json")
    assert ids(second)[0] == ids(first)[0]
    assert "heading that has changed: 1 result" in second.err and preview["message"] in second.err

    crows.write(crows.read("todo.txt").replace("[ ]", "[x]"))
    ticked = await crows("run", "todo.txt", "--yes")
    assert ticked.status == 0 and "No item is open." in ticked.out
