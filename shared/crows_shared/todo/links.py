"""Which of a list's items come after which, by their own words."""

import re
from collections import defaultdict
from collections.abc import Container
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from crows_shared.errors import Refusal
from crows_shared.protocol.names import clip
from crows_shared.todo import Item, TodoList, numbering
from crows_shared.todo.references import (
    Reference,
    Span,
    label,
    name_of,
    orderings,
    references,
    steps,
    tags,
    unlabelled,
)

MOST_PREREQUISITES = 100
_NAMED = 5
_BY_PLACE = ("number", "previous")
_WAY_ON = "Correct or remove the mark. If it is none, put it in `backticks`."


class Link(NamedTuple):
    after: tuple[int, ...] = ()  # places among the open items, from 0
    ticked: tuple[Item, ...] = ()  # entries that are closed, and so met
    alone: bool = False  # it says `after: none`


def read(todo: TodoList, settled: Container[int] = ()) -> list[Link]:
    """One for each open item. Refuses a reference to nothing, and a cycle.

    The marks of the items that are `settled` refuse nothing: to correct one would fly its item again.
    """
    marks = [_marks(item, todo.is_export) for item in todo.items]
    try:
        return _linked(todo, marks)
    except Refusal:
        return _linked(todo, [[] if place in settled else own for place, own in enumerate(marks)])


def _linked(todo: TodoList, marks: list[list[Reference]]) -> list[Link]:
    context = (each.item.text for each in todo.skipped if each.read_as == "context")
    stated = [pair for text in context for pair in orderings(text)]
    if not (any(marks) or stated):
        return [Link()] * len(marks)
    entries = _Entries(todo)
    for earlier, later in stated:
        entries.put_before(earlier, later)
    if any(entries.numbers_things(place, mark) for place, own in enumerate(marks) for mark in own):
        marks = [[mark for mark in own if mark.firm or mark.kind != "number"] for own in marks]
    found = [entries.link(place, own) for place, own in enumerate(marks)]
    if problems := list(dict.fromkeys(entries.problems)):
        more = [f"And {len(problems) - _NAMED:,} more."] * (len(problems) > _NAMED)
        raise Refusal(" ".join([*problems[:_NAMED], *more, _WAY_ON]))
    try:
        TopologicalSorter({place: each.after for place, each in enumerate(found) if each.after}).prepare()
    except CycleError as error:
        names = [_quoted(todo.items[place]) for place in reversed(error.args[1])]
        names[_NAMED:-1] = ["others"] * (len(names) > _NAMED + 1)
        chain = f"{names[0]} comes after {', which comes after '.join(names[1:])}"
        raise Refusal(f"The list has a cycle, so none of it can start: {chain}. Remove one mark.") from None
    return found


def _marks(item: Item, is_export: bool) -> list[Reference]:
    """An issue's description has numbered points of its own."""
    in_notes = (each for each in references(item.notes) if not is_export or each.kind not in _BY_PLACE)
    return [*references(unlabelled(item.text)), *in_notes]


class _Entries:
    """Looks marks up among a list's entries."""

    def __init__(self, todo: TodoList) -> None:
        self.problems: list[str] = []
        self._all = numbering.entries(todo)
        self._is_export = todo.is_export
        self._of_open = [at for at, entry in enumerate(self._all) if entry.is_open]
        self._place = {at: place for place, at in enumerate(self._of_open)}
        self._by: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._has_tags = any(entry.ids[1:] for entry in self._all)
        for at, entry in enumerate(self._all):
            keys = [("number", entry.number), ("name", name_of(entry.item.text))]
            for key in {*keys, *(("id", each) for each in entry.ids)}:
                if key[1]:
                    self._by[key].append(at)
        self._stated: dict[int, set[int]] = defaultdict(set)  # what the context puts before each entry
        self._steps: dict[str, int] = {}  # by id or outline number, the entry that holds each
        for at, entry in enumerate(self._all):
            labels = (number * ("." in number) or id for number, id in map(label, steps(entry.item.notes)))
            self._steps |= dict.fromkeys([*filter(None, labels), *tags(entry.item.notes)], at)
        self._families = {_family(id) for kind, id in self._by if kind == "id"}

    def put_before(self, earlier: list[Span], later: list[Span]) -> None:
        """Context is often stale or loosely worded, so only what fits the list's own order counts."""
        before = self._spanned(earlier)
        for at in self._spanned(later) if len(before) <= MOST_PREREQUISITES else ():
            if len(self._stated[at]) < MOST_PREREQUISITES:
                self._stated[at].update(each for each in before if each < at)

    def _spanned(self, spans: list[Span]) -> set[int]:
        ends = ([self._by.get(("id", id)) for id in (first, _in_full(first, last))] for first, last in spans)
        return {at for first, last in ends if first and last for at in range(first[0], last[0] + 1)}

    def numbers_things(self, place: int, mark: Reference) -> bool:
        """Whether a mere mention shows that "item 3" is what this list calls something else."""
        if mark.kind != "number" or mark.firm:
            return False
        own = self._all[self._of_open[place]]
        return mark.first == "0" or (not own.is_written and mark.first == own.number)

    def link(self, place: int, marks: list[Reference]) -> Link:
        own = self._of_open[place]
        found = dict.fromkeys(at for mark in marks for at in self._meant(own, mark))
        if len(found) > MOST_PREREQUISITES:
            self._problem(own, f"comes after too many others: the limit is {MOST_PREREQUISITES}")
        stated = sorted(self._stated.get(own, set()).difference(found), reverse=True)
        found |= dict.fromkeys(reversed(stated[: max(0, MOST_PREREQUISITES - len(found))]))
        return Link(
            tuple(self._place[at] for at in found if at in self._place),
            tuple(self._all[at].item for at in found if at not in self._place),
            any(mark.kind == "none" for mark in marks),
        )

    def _meant(self, own: int, mark: Reference) -> list[int]:
        if mark.kind == "none":
            return []
        last = mark.last and _in_full(mark.first, mark.last)
        ends = [self._find(own, mark, each) for each in filter(None, (mark.first, last))] or [
            [own - 1] * (own > 0)
        ]
        if all(len(each) == 1 for each in ends):
            first, final = sorted((ends[0][0], ends[-1][0]))
            if mark.firm and first == own == final and mark.first not in self._steps:
                return [own] * self._is_surely_a_mark(mark)
            found = range(first, min(final + 1, first + MOST_PREREQUISITES + 2))
            return [at for at in found if at < own or (mark.firm and at > own)]
        if mark.firm and all(ends):
            self._problem(own, f'says "{clip(mark.said, 60)}", and that fits several entries')
        elif mark.firm and self._is_surely_a_mark(mark):
            self._problem(own, f'says "{clip(mark.said, 60)}", and the list has no such entry')
        return []

    def _find(self, own: int, mark: Reference, key: str) -> list[int]:
        found = self._by.get(("id", key)) or self._by.get((mark.kind, key), [])
        if key[0] == "#" and "#" not in self._families:  # or it is an issue's number, in some tracker
            found = [at for at in self._by.get(("number", key[1:]), ()) if at < own]
        if not found and key in self._steps:
            found = [self._steps[key]]
        return self._likeliest(own, found, mark.kind == "number") if len(found) > 1 else found

    def _likeliest(self, own: int, found: list[int], by_number: bool) -> list[int]:
        """Those under the same headings. Of a task that was ticked and written again, the latest copy."""
        entries = self._all
        found = [at for at in found if entries[at].item.headings == entries[own].item.headings] or found
        found = [at for at in found if by_number and entries[at].is_written] or found
        if len({(name_of(entries[at].item.text), entries[at].item.headings) for at in found}) > 1:
            return found
        return [at for at in found if entries[at].is_open] or found[-1:]

    def _is_surely_a_mark(self, mark: Reference) -> bool:
        if self._is_export and (self._families or mark.kind not in _BY_PLACE):
            return False  # it leaves out closed issues, which others name, and others wrote its titles
        if mark.sure:
            return True
        if mark.kind != "id" or mark.first[0] == "#":
            return False
        is_slug = _family(mark.first) == mark.first
        return self._has_tags if is_slug else _family(mark.first) in self._families

    def _problem(self, own: int, what: str) -> None:
        self.problems.append(f"The item {_quoted(self._all[own].item)} {what}.")


def _in_full(first: str, last: str) -> str:
    """The end of a range such as T001-003."""
    return _family(first) + last if last[:1].isdigit() else last or first


def _family(id: str) -> str:
    """What stands before its number."""
    return re.sub(r"\d[\d.]*+[a-z]?$", "", id)


def _quoted(item: Item) -> str:
    return f'"{clip(item.text, 50)}"'
