"""What a list says beside its items."""

import pytest

from crows_shared import todo


@pytest.mark.parametrize(
    ("text", "opening", "prose"),
    [
        ("- Write a post\n- Write a reply", "", ["", ""]),
        ("# Perch\n\nWe are two people.\n\n## Site\n\n- [ ] Write a post", "We are two people.", [""]),
        (
            "# A\n\nFor beginners.\nKeep it kind.\n\n- [ ] Write a post\n\n# B\n\n- [ ] Write a reply",
            "",
            ["For beginners.\nKeep it kind.", ""],
        ),
        (
            "## Background\n\nBudget is £2,400.\n\n## Tasks\n\n- [ ] Write a post",
            "## Background\n\nBudget is £2,400.",
            [""],
        ),
        (
            "- [ ] Write a post\n\n## Notes\n\n- The budget is small",
            "## Notes\n\n- The budget is small",
            [""],
        ),
        (
            "<!-- private -->\n\n- [x] Pay Sam\n  by card 1234\n- [ ] Write a post\n- [-] Hire a hawk",
            "",
            [""],
        ),
        ("- Write a post\n\n## Done\n\n- Pay Sam", "", [""]),
        ("To do:\n- Write a post\n\nDone:\n- Pay Sam\n- Pay Kim", "", [""]),
        ("To do:\nWrite a post\n\nDone:\nPay Sam", "", [""]),
    ],
)
def test_prose_goes_to_the_items_under_it_and_nothing_finished_or_hidden_does(text, opening, prose):
    read = todo.read(text)
    assert (read.opening, read.prose) == (opening, prose)


PLAN = """# Kiln
## Build
**Goal**: a kiln by May.

- [x] plinth
- [-] second door
- [ ] flue
## Fire
- [ ] bisque
## Not planned
- porcelain
"""


def test_whatever_does_not_fly_is_accounted_for():
    read = todo.read(PLAN)
    assert [(each.read_as, each.item.text) for each in read.skipped] == [
        ("context", "**Goal**: a kiln by May."),
        ("done", "plinth"),
        ("cancelled", "second door"),
        ("context", "## Not planned"),
        ("context", "- porcelain"),
    ]
    assert read.done == [todo.Item("plinth", "", ("Kiln", "Build"))]
    assert read.left_out() == "Not flown: 1 done, 1 cancelled, 3 lines read as context."
    assert (read.opening, read.prose) == ("## Not planned\n- porcelain", ["**Goal**: a kiln by May.", ""])


def test_prose_below_a_rule_is_context_and_no_note_of_the_item_above():
    read = todo.read("- [ ] Write a post\n\n---\n\nThis plan was last changed on a Monday.")
    assert read.items == [todo.Item("Write a post")] and "Monday" in read.opening


def test_context_is_bounded_and_a_cut_is_told():
    diary = "It rained on the rooks all day, and nobody came.\n\n" * 2000
    read = todo.read(f"# Fair\n{diary}## A\n{diary}- [ ] Write a post\n## B\n- [ ] Write a reply")
    assert len(read.opening + read.prose[0]) <= todo.MAX_CONTEXT_BYTES and read.prose[0]
    assert read.opening.endswith("left out.]") and read.left_out().endswith(todo.CUT)
