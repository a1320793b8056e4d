"""Reads a todo list, in whatever form it was written, into its open items."""

from crows_shared.calls import Value
from crows_shared.errors import Refusal


class Item(Value, frozen=True):
    text: str
    notes: str = ""
    headings: tuple[str, ...] = ()


def parse(text: str) -> list[Item]:
    """The open items of a list, in order."""
    items = [Item(line.strip()) for line in text.splitlines() if line.strip()]
    if not items:
        raise Refusal("The list is empty.")
    return items
