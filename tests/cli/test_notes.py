"""Standing notes, and seeing what a crow was told."""

import pytest

from crows_shared import todo


async def test_a_note_reaches_the_briefs_of_its_type_until_it_is_removed(crows):
    crows.write("# Spring fair\n\nThe budget is £2,400.\n\n- Write a haiku\n")
    kept = (await crows("note", "Use British spelling", "--json")).json
    assert "every brief for code" in (await crows("note", "Indent with tabs", "--type", "code")).out
    id = (await crows("run", "todo.txt", "-y", "--json")).json["items"][0]["id"]
    brief = (await crows("brief", id)).out
    assert all(part in brief for part in ("Use British spelling", "Title: Spring fair", "£2,400"))
    assert "tabs" not in brief and "todo.txt" not in brief

    refused = await crows("notes", "--remove", kept["id"], "--remove", "nothing")
    assert refused.status == 2 and kept["id"] in (await crows("notes")).out
    left = (await crows("notes", "--remove", kept["id"], "--json")).json["notes"]
    assert [(note["text"], note["task_type"]) for note in left] == [("Indent with tabs", "code")]


async def test_a_wrong_type_names_the_right_ones(crows):
    ended = await crows("note", "Be brief", "--type", "poems")
    assert ended.status == 2 and "writing, research" in ended.err


async def test_a_wish_given_twice_is_proposed_and_a_yes_keeps_it(crows, flock):
    crows.use(flock)
    crows.write("Write a haiku\nWrite a limerick\n")
    await crows("run", "todo.txt", typed="y\n")
    await crows("review", typed="r no exclamation marks\nr no exclamation marks please\n")
    await flock.answer("output")
    assert "Quill proposes 1 standing note" in (await crows("notes")).out
    assert "Keep it?" in (await crows("review", typed="y\n")).err
    (note,) = (await crows("notes", "--json")).json["notes"]
    assert "no exclamation marks" in note["text"]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# Fair\n## Stalls\n- Write a sign\n## Food\n- Plan a menu\n", "Fair"),
        ("# Fair\nIt is in May.\n# Stalls\n- Write a sign\n# Food\n- Plan a menu\n", "Fair"),
        ("# Stalls\n- Write a sign\n# Food\n- Plan a menu\n", ""),
        ("# Done\n- Book a hall\n# Stalls\n- Write a sign\n# Food\n- Plan a menu\n", ""),
        ("Write a sign\nPlan a menu\n", ""),
    ],
)
def test_a_lists_title_is_a_heading_over_all_of_it(text, title):
    assert todo.read(text).title == title
