"""`crows run` on a private flock."""

import os
from pathlib import Path

import pytest

LAUNCH = (Path(__file__).parents[2] / "examples/launch.md").read_text(encoding="utf-8")


async def test_twenty_items_go_through_approvals_on_the_mock(crows):
    crows.write(LAUNCH, "launch.md")
    ended = await crows("run", "launch.md", "--json", typed="y\n" * 30)
    items = ended.json["items"]
    assert {item["mode"] for item in items} == {"solo", "split", "murder"}
    (command,) = (item for item in items if item["status"] != "accepted")
    assert command["text"].startswith("Call the printer") and "declined" in command["note"]
    assert ended.status == 1
    assert sum(item["reviewed"] for item in items) == 19
    assert ended.err.count("Fly all 20?") == 1
    assert "Brain: mock" in ended.err
    results = crows.read("launch.crows.md")
    assert [line[4:] for line in results.splitlines() if line.startswith("### ")] == [
        i["text"] for i in items
    ]
    assert results.count("· mock") == 20
    assert crows.read("launch.md") == LAUNCH


async def test_twenty_items_go_through_the_apis_five_at_a_time(crows, api):
    api.control(latency_ms=30)
    crows.write(LAUNCH, "launch.md")
    ended = await crows("run", "launch.md", "--json", typed="y\n" * 21, **api.environ)
    assert (ended.status, ended.statuses) == (0, ["accepted"] * 20)
    assert api.stats()["peak"]["combined"] <= 5
    assert sum(item["tokens"] for item in ended.json["items"]) == api.stats()["tokens"]["combined"]
    assert "Brain: claude" in ended.err and "Judge: jev" in ended.err
    assert "mock" not in ended.err + crows.read("launch.crows.md")


async def test_yes_accepts_as_unreviewed_and_moves_no_trust(crows):
    crows.write()
    ended = await (await crows.start("run", "todo.txt", "--yes")).end(typed=None)
    assert ended.status == 0
    assert "3 accepted (3 unreviewed)" in ended.out
    assert "│ [mock] placeholder answer for: Write a haiku about rain" in ended.err
    assert (await crows("trust", "--json")).json["trust"] == []


async def test_a_bad_key_is_one_line(crows, api):
    api.control(status={"messages": 401})
    crows.write()
    ended = await crows("run", "todo.txt", **api.environ)
    assert (ended.status, ended.out) == (2, "")
    _models, complaint = ended.err.splitlines()
    assert "ANTHROPIC_API_KEY" in complaint


async def test_a_dry_run_shows_the_items_and_starts_nothing(crows):
    crows.write("# Home\n- [x] Done\n- [ ] Write a note\n  - to Sam\n")
    (item,) = (await crows("run", "todo.txt", "--dry-run", "--json")).json["items"]
    assert (item["text"], item["notes"], item["status"]) == ("Write a note", "- to Sam", "open")
    assert "2. Write a note" in (await crows("run", "todo.txt", "--dry-run")).out
    assert os.listdir(crows.folder) == ["todo.txt"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.txt"], "gone.txt does not exist"),
        (["done.md"], "done.md: The list has no open items"),
        (["done.md", "--dry-run"], "done.md: The list has no open items"),
        (["todo.txt", "--with", "gone.txt"], "gone.txt does not exist"),
        (["blocked.txt"], "cannot be written to blocked.crows.md"),
    ],
)
async def test_bad_input_is_one_line_before_any_flock_starts(crows, arguments, cause):
    crows.write()
    crows.write(name="blocked.txt")
    (crows.folder / "blocked.crows.md").mkdir()
    crows.write("- [x] Done\n", "done.md")
    ended = await crows("run", *arguments)
    (line,) = ended.err.splitlines()
    assert ended.status == 2 and cause in line
    assert not list(crows.folder.glob(".*"))


async def test_a_closed_pipe_ends_quietly_with_the_results_written(crows):
    crows.write()
    reader, writer = os.pipe()
    os.close(reader)
    for arguments in (["run", "todo.txt", "--yes", "--json"], ["pause"]):
        process = await crows.spawn(*arguments, stdout=writer)
        assert b"Error" not in (await process.communicate())[1]
    os.close(writer)
    assert "3 accepted" in crows.read()


async def test_a_command_started_with_no_streams_at_all_still_works(crows):
    crows.write()
    process = await crows.spawn("run", "todo.txt", preexec_fn=lambda: os.closerange(0, 3))
    await process.communicate()
    assert process.returncode == 1
    assert "3 items: 3 waiting" in crows.read()


async def test_sources_and_the_chosen_crow_reach_the_brain(crows, api):
    crows.write("Summarise the notes\n")
    crows.write("The gate code changed on Monday.", "notes.txt")
    ended = await crows(
        "run", "todo.txt", "-y", "--json", "--with", "notes.txt", "--crow", "sable", **api.environ
    )
    assert ended.json["items"][0]["crows"] == ["Sable"]
    assert "The gate code changed on Monday." in str(api.stats()["requests"]["messages"][-1])
