"""Writing a list's text."""

from pathlib import Path

import pytest

from crows_shared import todo
from crows_shared.errors import Refusal
from crows_shared.todo import writing

NESTED = """# Fair

We have 200 euros.

- [ ] Book the hall
  Ask for Friday.
  - the big one

## Food

Nothing with nuts.

- [ ] Write a menu

### Drinks

- [ ] List the drinks

## Music

- [ ] Write a menu
"""


@pytest.mark.parametrize(
    "text", [NESTED, "Buy milk\nCall Ann", (Path(__file__).parents[2] / "examples/launch.md").read_text()]
)
def test_items_that_are_written_out_read_the_same(text):
    found = todo.read(text)
    assert todo.read(writing.write(found)).items == found.items


@pytest.mark.parametrize(
    "text", [NESTED, "Buy milk\nCall Ann", "1. Buy milk", "* TODO Buy milk", "- [x] Buy milk"]
)
def test_items_are_added_in_the_lists_own_manner(text):
    longer = writing.with_items(text, ["Write to Bo", "Write to Cy"])
    assert [item.text for item in todo.parse(longer)[-2:]] == ["Write to Bo", "Write to Cy"]


@pytest.mark.parametrize(("text", "line"), [('[{"title": "Buy milk"}]', "Write"), ("- Buy milk", " ")])
def test_what_would_not_be_read_as_an_item_is_not_added(text, line):
    with pytest.raises(Refusal):
        writing.with_items(text, [line])
