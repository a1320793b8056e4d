"""Reads a todo list, in whatever form it was written, into its open items.

`lines` and `marks` read each line, `outline` nests them, and `roles` picks out the items. `exports` reads
tables and JSON by their headers instead.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Generic, Literal, NamedTuple

from crows_shared.errors import Refusal
from crows_shared.files import KB, MAX_BYTES, check_format
from crows_shared.protocol.text import T, Value

MAX_LINES = 30_000
MAX_ITEMS = 5_000
MAX_ITEM_BYTES = 32 * KB
MAX_HEADING_BYTES = 2 * KB  # every item carries a copy of its headings
MAX_CONTEXT_BYTES = 10 * KB  # each crow and the judge read it, out of every item's budget
MAX_OPENING_BYTES = 8 * KB  # of that

CUT = (
    "The context is too long for an item's budget, so crows are told only its start. "
    "To let them search all of it, attach the list as a document too."
)
_MORE = " [The rest is left out.]"
_ODD_SPACES = re.compile("[\u00a0\u2002-\u200a\u202f\u3000]")
_INVISIBLE = re.compile("[\ufeff\u200b\u2060\u00ad\ufffc]|^[\u200e\u200f]+|\x1b\\[[0-9;]*+m", re.MULTILINE)
_FENCED = re.compile(r"```[^\r\n]*+(.*)```", re.DOTALL)
_TAGS = "!doctype|html|head|body|meta|ul|ol|li|div|p|table|h1"
_MARKUP = re.compile(rf"(?i)\s*+<(?:\?xml|(?:{_TAGS})[\s>](?!align))")


class Item(Value, Generic[T], frozen=True):
    """One open entry of a list."""

    text: T  # one line, without its bullet, checkbox or state keyword
    notes: T = ""  # type: ignore[assignment]  # everything under it, as written
    headings: tuple[T, ...] = ()  # outermost first


class Skipped(Value, frozen=True):
    """A part of a list that does not fly."""

    read_as: Literal["done", "cancelled", "context"]
    item: Item[str]  # context is all in its `text`, as written


class Numbered(NamedTuple):
    """An entry, open or closed, as another may refer to it."""

    item: Item
    is_open: bool
    number: str = ""  # as written before it


class TodoList(NamedTuple):
    items: list[Item]
    opening: str
    prose: list[str]  # under each item's headings
    title: str = ""  # its own heading, if one stands over all of it
    skipped: tuple[Skipped, ...] = ()
    unread: tuple[str, ...] = ()  # the columns of an export that are its tracker's bookkeeping
    in_order: Sequence[Numbered] = ()
    is_export: bool = False
    is_cut: bool = False  # its opening or prose is only the start of what is written

    @property
    def done(self) -> list[Item]:
        return [each.item for each in self.skipped if each.read_as == "done"]

    @property
    def context_lines(self) -> int:
        return sum(len(each.item.text.splitlines()) for each in self.skipped if each.read_as == "context")

    def left_out(self) -> str:
        """A sentence on what does not fly. It holds only counts, so it may stand in the log."""
        kinds, lines = Counter(each.read_as for each in self.skipped), self.context_lines
        parts = [f"{kinds[kind]:,} {kind}" for kind in ("done", "cancelled") if kinds[kind]]
        parts += [f"{lines:,} line{'s' * (lines > 1)} read as context"] * bool(lines)
        return " ".join([f"Not flown: {', '.join(parts)}."] * bool(parts) + [CUT] * self.is_cut)


def parse(text: str) -> list[Item]:
    return read(text).items


def read(text: str, may_be_done: bool = False) -> TodoList:
    """A list's open items, in order, and what else it says. Refuses one that has none or is past a limit."""
    # Their patterns take a while to compile, and most importers want only `Item`.
    from crows_shared.todo import exports

    text = _cleaned(text)
    found = exports.read(text) or _read_written(text)
    if not found.items and not (may_be_done and found.done):
        closed = any(each.read_as != "context" for each in found.skipped)
        cause = "everything on it is done or cancelled" if closed else "it is empty but for context"
        way_on = " To fly another line, give it a checkbox: - [ ]" * (found.context_lines > 0)
        raise Refusal(f"The list has no open items: {cause}.{way_on}")
    if len(found.items) > MAX_ITEMS:
        raise Refusal(f"The list has {len(found.items):,} open items: the limit is {MAX_ITEMS:,}.", 413)
    for item in found.items:
        _check_limits(item)
    return _with_bounded_context(found)


def _with_bounded_context(found: TodoList) -> TodoList:
    opening = _start(found.opening, MAX_OPENING_BYTES)
    room = MAX_CONTEXT_BYTES - len(opening.encode())
    starts = {each: _start(each, room) for each in set(found.prose)}
    is_cut = opening != found.opening or any(whole != start for whole, start in starts.items())
    return found._replace(opening=opening, prose=[starts[each] for each in found.prose], is_cut=is_cut)


def _start(text: str, most: int) -> str:
    data = text[: most + 1].encode()
    return text if len(data) <= most else data[: most - len(_MORE)].decode(errors="ignore") + _MORE


def _read_written(text: str) -> TodoList:
    from crows_shared.todo.context import Context, title
    from crows_shared.todo.lines import read_lines
    from crows_shared.todo.outline import notes, outline
    from crows_shared.todo.roles import Reading

    lines = read_lines(_rows(text))
    entries = Reading(outline(lines)).entries
    context = Context(entries, lines)
    items, prose, skipped, in_order = [], [], [], []
    for entry in entries:
        node, verdict, place = entry
        if verdict in ("open", "done", "cancelled"):
            item = Item(node.text, notes(node, lines), place.headings)
            number = node.line.bullet.strip("#().:- ")
            in_order.append(Numbered(item, verdict == "open", number if number[:1].isdigit() else ""))
        if verdict == "open":
            items.append(item)
            prose.append(context.under_headings_of(entry))
        elif verdict == "done" or verdict == "cancelled":
            skipped.append(Skipped(verdict, item))
        elif node.start in context.parts:
            skipped.append(Skipped("context", Item(context.parts[node.start])))
    return TodoList(items, context.opening, prose, title(entries), tuple(skipped), in_order=in_order)


def _cleaned(text: str) -> str:
    """Less what editors, clipboards and terminals add unseen, and the one code fence that holds it all."""
    if "\0" in text:
        raise Refusal("The list is not a plain text file; save it as UTF-8 text.")
    text = _ODD_SPACES.sub(" ", _INVISIBLE.sub("", text.encode(errors="replace").decode()))
    fenced = _FENCED.fullmatch(text.strip())
    return fenced[1] if fenced and "\n```" not in fenced[1] else text


def _rows(text: str) -> list[str]:
    if len(text.encode()) > MAX_BYTES:
        raise Refusal(f"The list is too large: the limit is {MAX_BYTES // KB} KB.", 413)
    check_format(text, "The list")
    if _MARKUP.match(text):
        raise Refusal("The list is XML or HTML, not a plain text file; save it as plain text or Markdown.")
    if not (rows := [row.rstrip() for row in text.replace("\r\r\n", "\n").rstrip().splitlines()]):
        raise Refusal("The list has no open items: it is empty.")
    if len(rows) > MAX_LINES:
        raise Refusal(f"The list has {len(rows):,} lines: the limit is {MAX_LINES:,}.", 413)
    return rows[next(at for at, row in enumerate(rows) if row) :]


def _check_limits(item: Item) -> None:
    for text, limit, cause in (
        (item.text + item.notes, MAX_ITEM_BYTES, "The item {!r} is too large: with its notes,"),
        ("".join(item.headings), MAX_HEADING_BYTES, "The headings above {!r} are too long:"),
    ):
        if len(text.encode()) > limit:
            raise Refusal(f"{cause.format(item.text[:40])} the limit is {limit // KB} KB.", 413)
