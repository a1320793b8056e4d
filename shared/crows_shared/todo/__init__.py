"""Reads a todo list, in whatever form it was written, into its open items.

`lines` and `marks` read each line, `outline` nests them, and `roles` picks out the items.
"""

import re
from typing import Generic, NamedTuple

from crows_shared.errors import Refusal
from crows_shared.files import KB, MAX_BYTES, check_format
from crows_shared.protocol.text import T, Value

MAX_LINES = 30_000
MAX_ITEMS = 5_000
MAX_ITEM_BYTES = 32 * KB
MAX_HEADING_BYTES = 2 * KB  # every item carries a copy of its headings

_ODD_SPACES = re.compile("[\u00a0\u2002-\u200a\u202f\u3000]")
_INVISIBLE = re.compile("[\ufeff\u200b\u2060\u00ad\ufffc]|^[\u200e\u200f]+|\x1b\\[[0-9;]*+m", re.MULTILINE)
_OTHER_FORMATS = {
    "HTML": r"(?i)<(?:!doctype html|html|head|body|meta|ul|ol|li|div|p|table|h1)[\s>](?!align)",
    "XML": r"<\?xml",
    "JSON": r'(?:\[\s*+)?\{\s*+"|\[\s*+"',
}


class Item(Value, Generic[T], frozen=True):
    """One open entry of a list."""

    text: T  # one line, without its bullet, checkbox or state keyword
    notes: T = ""  # type: ignore[assignment]  # everything under it, as written
    headings: tuple[T, ...] = ()  # outermost first


class TodoList(NamedTuple):
    items: list[Item]
    opening: str
    prose: list[str]  # under each item's headings
    title: str = ""  # its own heading, if one stands over all of it
    done: list[Item] = []  # noqa: RUF012 (the entries read as done, in order; cancelled ones are not)


def parse(text: str) -> list[Item]:
    return read(text).items


def read(text: str) -> TodoList:
    """A list's open items, in order, and what else it says. Refuses one that has none or is past a limit."""
    # Their patterns take a while to compile, and most importers want only `Item`.
    from crows_shared.todo.lines import read_lines
    from crows_shared.todo.outline import notes, outline
    from crows_shared.todo.prose import Prose
    from crows_shared.todo.roles import Reading

    lines = read_lines(_rows(text))
    reading = Reading(root := outline(lines))
    if not reading.items:
        cause = (
            "everything on it is done or cancelled"
            if reading.saw_done
            else "it is empty but for headings or prose"
        )
        raise Refusal(f"The list has no open items: {cause}.")
    if len(reading.items) > MAX_ITEMS:
        raise Refusal(f"The list has {len(reading.items):,} open items: the limit is {MAX_ITEMS:,}.", 413)
    items = [_within_limits(Item(node.text, notes(node, lines), above)) for node, above in reading.items]
    prose = Prose(root, lines, reading)
    under = [prose.under_headings_of(node) for node, _ in reading.items]
    first, outermost = root.children[0], {item.headings[:1] for item in items}
    title = "".join(outermost.pop()) if len(outermost) == 1 else ""
    heads_opening = first.is_section and first.line.level == 1 and prose.opening.startswith(first.line.raw)
    done = [Item(node.text, notes(node, lines), above) for node, above in reading.done]
    return TodoList(items, prose.opening, under, first.text if heads_opening else title, done)


def _rows(text: str) -> list[str]:
    """The list's lines, less what editors, clipboards and terminals add unseen."""
    data = text[: MAX_BYTES + 1].encode(errors="replace")
    if len(data) > MAX_BYTES:
        raise Refusal(f"The list is too large: the limit is {MAX_BYTES // KB} KB.", 413)
    text = _ODD_SPACES.sub(" ", _INVISIBLE.sub("", data.decode()))
    check_format(text, "The list")
    for name, opening in _OTHER_FORMATS.items():
        if text.lstrip().startswith(("{", "<", "[")) and re.match(opening, text.lstrip()):
            raise Refusal(f"The list is {name}, not a plain text file; save it as plain text or Markdown.")
    if "\0" in text:
        raise Refusal("The list is not a plain text file; save it as UTF-8 text.")
    rows = [row.rstrip() for row in text.replace("\r\r\n", "\n").rstrip().splitlines()]
    if not rows:
        raise Refusal("The list has no open items: it is empty.")
    if len(rows) > MAX_LINES:
        raise Refusal(f"The list has {len(rows):,} lines: the limit is {MAX_LINES:,}.", 413)
    return rows[next(at for at, row in enumerate(rows) if row) :]


def _within_limits(item: Item) -> Item:
    name = repr(item.text[:40])
    if len((item.text + item.notes).encode()) > MAX_ITEM_BYTES:
        raise Refusal(
            f"The item {name} is too large: with its notes, the limit is {MAX_ITEM_BYTES // KB} KB.", 413
        )
    if len("".join(item.headings).encode()) > MAX_HEADING_BYTES:
        raise Refusal(
            f"The headings above {name} are too long: the limit is {MAX_HEADING_BYTES // KB} KB.", 413
        )
    return item
