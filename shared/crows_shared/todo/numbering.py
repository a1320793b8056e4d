"""The number by which an item is shown, struck and referred to. Ticking an entry renumbers nothing."""

from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from crows_shared.todo import Item, Numbered, TodoList
from crows_shared.todo.columns import KEY
from crows_shared.todo.recurring import repeats, without_dates
from crows_shared.todo.references import label, tags

_LONGEST = 12


class Entry(NamedTuple):
    item: Item
    is_open: bool
    number: str
    is_written: bool  # or else it is counted
    ids: tuple[str, ...]  # the one that it starts with, which may be empty, and then its tags


def of_open_items(todo: TodoList) -> list[str]:
    return [each.number for each in entries(todo) if each.is_open]


def entries(todo: TodoList) -> list[Entry]:
    """In the file's order, closed ones too. Under headings that number theirs, those numbers hold."""
    found, sections = list[Entry](), defaultdict[tuple[str, ...], list[int]](list)
    for _, run in groupby(todo.in_order, _as_repeated):
        copies = list(run)
        tagged = [tag for each in copies for tag in tags(f"{each.item.text}\n{each.item.notes}")]
        for item, is_open, bullet in [each for each in copies if each.is_open] or copies[:1]:
            number, id = label(item.text)
            if todo.is_export and KEY.fullmatch(key := item.text.partition(" ")[0]) and not key.isdigit():
                number, id = key[1:] if key[0] == "#" else "", key.casefold()
            number = (number or bullet)[:_LONGEST]
            sections[item.headings].append(len(found))
            found.append(Entry(item, is_open, number, bool(number), (id, *tagged)))
    for places in sections.values():
        written = [found[at].number for at in places if found[at].number]
        # Markdown lets every entry be numbered 1, and one entry may merely start with a figure.
        is_numbered = len(set(written)) == len(written) and 2 * len(written) > len(places)
        last = max((int(each) for each in written if each.isdecimal()), default=0)
        for at in places:
            if not ("." in found[at].number or (is_numbered and found[at].number)):
                last = last + 1 if is_numbered else at + 1
                found[at] = found[at]._replace(number=str(last), is_written=False)
    return found


def _as_repeated(entry: Numbered) -> object:
    """An app leaves a ticked copy beside a task that repeats. They count as one."""
    return (without_dates(entry.item.text), entry.item.headings) if repeats(entry.item.text) else object()
