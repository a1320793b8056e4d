"""Seeded random lists, checked against what the generator knows it wrote."""

import random

import pytest

from crows_shared.errors import Refusal
from crows_shared.todo import parse
from tests.todo.forms import FORMS

# An open entry, a done one, a note and a heading.
STYLES = [
    ("- [ ] {}", "- [x] {}", "  - {}", "## {}"),
    ("* {}", "* ~~{}~~", "    * {}", "{}:"),
    ("1. {}", "1. {} - DONE", "   - {}", "**{}**"),
    ("☐ {}", "☑ {}", "\t{}", "{}:"),
    ("** TODO {}", "** DONE {}", "{}", "* {}"),
    ("- LATER {}", "- DONE {}", "\t- {}", "# {}"),
    ("\t- {}", "\t- {} @done", "\t\t{}", "{}:"),
    ("•\t{}", "•\t{} ✅", "o\t{}", "{}:"),
    ("{}", "x {}", "  {}", "# {}"),
]
OPENINGS = [
    "Write a sign",
    "kiln",
    "3 mugs",
    "xylophone",
    "Öl kaufen",
    "写信",
    "What is raku?",
    "Re: rent",
    "CV",
]


def random_list(rng):
    open_entry, done_entry, note, heading = rng.choice(STYLES)
    rows, expected, headings = [], [], ()
    for number in range(rng.randint(1, 15)):
        if rng.random() < 0.2 or (number == 0 and open_entry[0] in "*\t"):
            headings = (f"Area {number}",)
            rows += ["", heading.format(*headings)]
        text = f"{rng.choice(OPENINGS)} n{number}"
        is_open = number == 0 or rng.random() < 0.7
        notes = [f"detail {number}{letter}" for letter in "ab"[: rng.randint(0, 2)]]
        rows += [(open_entry if is_open else done_entry).format(text), *map(note.format, notes)]
        rows += [""] * rng.randint(0, 1)
        if is_open:
            expected.append((text, notes, headings))
    return rng.choice(["\n", "\r\n"]).join(rows), expected


@pytest.mark.parametrize("seed", range(5))
def test_every_open_item_is_read_with_its_notes_and_no_done_one_is(seed):
    rng = random.Random(seed)
    for _ in range(200):
        text, expected = random_list(rng)
        items = parse(text)
        assert [(item.text, item.headings) for item in items] == [(t, h) for t, _, h in expected], text
        for item, (_, notes, _) in zip(items, expected, strict=True):
            assert [row[row.index("detail") :] for row in item.notes.splitlines()] == notes, text


@pytest.mark.parametrize("seed", range(5))
def test_any_jumble_of_lines_is_read_or_refused(seed):
    rng = random.Random(seed)
    rows = [row for text, _ in FORMS.values() for row in text.splitlines()] + ["\ud800", "\x1b[2J"]
    for _ in range(300):
        picked = [
            " " * rng.choice([0, 0, 1, 4]) + row[: rng.choice([1, 3, 99])] for row in rng.sample(rows, 8)
        ]
        try:
            items = parse("\n".join(picked))
        except Refusal as refusal:
            assert "\n" not in refusal.message
        else:
            assert items and all(item.text and "\n" not in item.text for item in items)
