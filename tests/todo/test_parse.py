import re
from pathlib import Path

import pytest

from crows_shared.errors import Refusal
from crows_shared.files import read_text
from crows_shared.todo import Item, parse
from tests.todo.forms import FORMS

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("form", FORMS)
def test_a_list_gives_its_open_items(form):
    text, expected = FORMS[form]
    assert [item.text for item in parse(text)] == expected.split(" / ")


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        (
            "- [ ] kiln\n  - [x] ask\n    - twice\n\n  - [ ] print\n\n- clay",
            "- [x] ask\n  - twice\n\n- [ ] print",
        ),
        (
            "- kiln\n  ```make\n  fire:\n  \tlight\n\n  # - [x] no\n  ```",
            "```make\nfire:\n\tlight\n\n# - [x] no\n```",
        ),
        ("- kiln\n\n```\ncone 6\n```\n- clay", "```\ncone 6\n```"),
        ("- kiln\n> weekends only\n- clay", "> weekends only"),
        ("- kiln\nhttps://kiln.test\n- clay", "https://kiln.test"),
        ("- kiln <!-- ask first -->\n  <!-- twice -->", "<!-- ask first -->\n<!-- twice -->"),
        ("- kiln\n  ## Rules\n  no food", "## Rules\nno food"),
        ("- kiln\nIt has been slow since the winter.\n- clay", "It has been slow since the winter."),
        (
            "- [ ] kiln\n\nIt has been slow since the winter.\n\n- [ ] clay",
            "It has been slow since the winter.",
        ),
        ("- kiln\nDue: Friday\n- clay", "Due: Friday"),
        ("- TODO kiln\n  id:: 66\n  owner:: guild\n\t- weekends", "owner:: guild\n  - weekends"),
        (
            "* TODO kiln\nDEADLINE: <2027-05-03>\n:PROPERTIES:\n:ID: 4\n:END:\n"
            "Slow.\n\n-----\n** DONE ask\n* TODO b",
            "DEADLINE: <2027-05-03>\nSlow.\n\n-----\n** DONE ask",
        ),
        ("* TODO kiln\n#+begin_src sh\n# fire\n#+end_src", "#+begin_src sh\n# fire\n#+end_src"),
    ],
)
def test_what_is_written_under_an_item_is_its_notes(text, notes):
    first = parse(text)[0]
    assert (first.text, first.notes) == ("kiln", notes)


@pytest.mark.parametrize(
    ("text", "headings"),
    [
        (
            "# A #\n## B\n### C\n- x1\n## D\nShop:\n- x2\n# E\n- x3",
            [("A", "B", "C"), ("A", "D", "Shop"), ("E",)],
        ),
        ("Pots\n====\nShop\n----\nsign\nwindow", [("Pots", "Shop"), ("Pots", "Shop")]),
        ("Pots\n\nStudio:\n- kiln\n\nShop:\n- sign", [("Pots", "Studio"), ("Pots", "Shop")]),
        ("Studio:\n\tGlazes:\n\t\t- ash\n\t- kiln", [("Studio", "Glazes"), ("Studio",)]),
        ("* Studio\n** Glazes\n*** TODO ash\n* TODO sign", [("Studio", "Glazes"), ()]),
    ],
)
def test_an_item_carries_the_headings_above_it(text, headings):
    assert [item.headings for item in parse(text)] == headings


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n", "\u2028"])
def test_what_a_clipboard_adds_changes_nothing(ending):
    rows = ["\ufeff# Pots", "\u200b-\u00a0[\u00a0]\tkiln\u00a0rota ", "\u00a0\u00a0- weekends", "-\t[x] clay"]
    assert parse(ending.join(rows)) == [Item("kiln rota", "- weekends", ("Pots",))]


@pytest.mark.parametrize(
    ("text", "cause", "status"),
    [
        ("", "it is empty", 400),
        ("\ufeff \n\t\n", "it is empty", 400),
        ("# Pots\n\n- [ ]\n-\n", "it is empty", 400),
        ("- [x] kiln\n- [-] clay", "done or cancelled", 400),
        ("## Done\n- kiln", "done or cancelled", 400),
        (
            "## Build\n- [x] T001 kiln\n## Strategy\n1. Finish the kiln",
            "done or cancelled. To fly another",
            400,
        ),
        ("{\\rtf1\\ansi kiln\\par}", "RTF, not a plain text file", 400),
        ("\n<!DOCTYPE html>\n<ul><li>kiln</li></ul>", "HTML, not a plain text file", 400),
        ("k\0i\0l\0n\0", "not a plain text file", 400),
        pytest.param("é" * 140_000, "256 KB", 413, id="size"),
        pytest.param("- a\n" * 5_001, "5,000", 413, id="items"),
        pytest.param("a\n" * 30_001, "30,000", 413, id="lines"),
        pytest.param("- kiln\n" + "  - a note\n" * 4_000, "'kiln' is too large", 413, id="item"),
        pytest.param("# " + "a" * 3_000 + "\n- kiln", "2 KB", 413, id="headings"),
        pytest.param("".join("  " * depth + "- a\n" for depth in range(51)), "50 levels", 413, id="nesting"),
    ],
)
def test_a_refusal_is_one_line_naming_the_cause(text, cause, status):
    with pytest.raises(Refusal, match=re.escape(cause)) as refused:
        parse(text)
    assert refused.value.status == status
    assert "\n" not in refused.value.message


def test_a_list_at_the_limits_is_read():
    assert len(parse("- a\n" * 5_000)) == 5_000
    assert len(parse("".join("  " * depth + "- a\n" for depth in range(50)))) == 1


@pytest.mark.parametrize(("name", "count"), [("todo.txt", 3), ("launch.md", 20)])
def test_the_examples_hold_the_items_they_promise(name, count):
    assert len(parse(read_text(ROOT / "examples" / name))) == count
