"""Which of a list's items come after which, by their own words."""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from crows_shared.errors import Refusal
from crows_shared.protocol.names import clip
from crows_shared.todo import Item, TodoList
from crows_shared.todo.references import Reference, label, name_of, references, steps, tags, unlabelled

MOST_PREREQUISITES = 100
_NAMED = 5
_BY_PLACE = ("number", "previous")


class Link(NamedTuple):
    after: tuple[int, ...] = ()  # places among the open items, from 0
    ticked: tuple[Item, ...] = ()  # entries that are closed, and so met
    alone: bool = False  # it says `after: none`


def read(todo: TodoList) -> list[Link]:
    """One for each open item. Refuses a reference to nothing, and a cycle."""
    marks = [_marks(item, todo.is_export) for item in todo.items]
    if not any(marks):
        return [Link()] * len(marks)
    entries = _Entries(todo)
    if any(entries.numbers_things(place, mark) for place, own in enumerate(marks) for mark in own):
        marks = [[mark for mark in own if mark.firm or mark.kind != "number"] for own in marks]
    found = [entries.link(place, own) if own else Link() for place, own in enumerate(marks)]
    if problems := list(dict.fromkeys(entries.problems)):
        more = [f"And {len(problems) - _NAMED:,} more."] * (len(problems) > _NAMED)
        raise Refusal(" ".join([*problems[:_NAMED], *more, "Correct or remove the mark."]))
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
    """Every entry in the file's order, closed ones too, so that ticking one renumbers nothing."""

    def __init__(self, todo: TodoList) -> None:
        self.problems: list[str] = []
        self._all = todo.in_order
        self._is_export = todo.is_export
        self._of_open = [at for at, entry in enumerate(self._all) if entry.is_open]
        self._place = {at: place for place, at in enumerate(self._of_open)}
        self._by: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._has_tags = False
        for at, (item, _, written) in enumerate(self._all):
            (number, id), tagged = label(item.text), tags(f"{item.text}\n{item.notes}")
            self._has_tags |= bool(tagged)
            keys = [("number", number or written), ("name", name_of(item.text))]
            for key in {*keys, *(("id", each) for each in (id, *tagged))}:
                if key[1]:
                    self._by[key].append(at)
        self._steps: dict[str, int] = {}  # by id or outline number, the entry that holds each
        for at, entry in enumerate(self._all):
            labels = (number * ("." in number) or id for number, id in map(label, steps(entry.item.notes)))
            self._steps |= dict.fromkeys([*filter(None, labels), *tags(entry.item.notes)], at)
        self._families = {_family(id) for kind, id in self._by if kind == "id"}
        numbers = [
            (number, self._all[at].item.headings)
            for (kind, number), some in self._by.items()
            for at in some
            if kind == "number"
        ]
        # Markdown lets every entry be numbered 1, and one entry may merely start with a figure.
        self._is_numbered = len(set(numbers)) == len(numbers) and 2 * len(numbers) > len(self._all)

    def numbers_things(self, place: int, mark: Reference) -> bool:
        """Whether a mere mention shows that "item 3" is what this list calls something else."""
        if mark.kind != "number" or mark.firm:
            return False
        return mark.first == "0" or (not self._is_numbered and mark.first == str(self._of_open[place] + 1))

    def link(self, place: int, marks: list[Reference]) -> Link:
        own = self._of_open[place]
        found = dict.fromkeys(at for mark in marks for at in self._meant(own, mark))
        if len(found) > MOST_PREREQUISITES:
            self._problem(own, f"comes after too many others: the limit is {MOST_PREREQUISITES}")
        return Link(
            tuple(self._place[at] for at in found if at in self._place),
            tuple(self._all[at].item for at in found if at not in self._place),
            any(mark.kind == "none" for mark in marks),
        )

    def _meant(self, own: int, mark: Reference) -> list[int]:
        if mark.kind == "none":
            return []
        last = mark.last if mark.last[:1].isalpha() or not mark.last else _family(mark.first) + mark.last
        ends = [self._find(own, mark, each) for each in filter(None, (mark.first, last))] or [
            [own - 1] * (own > 0)
        ]
        if all(len(each) == 1 for each in ends):
            first, final = sorted((ends[0][0], ends[-1][0]))
            if mark.firm and first == own == final and mark.first not in self._steps:
                return [own]
            found = range(first, min(final + 1, first + MOST_PREREQUISITES + 2))
            return [at for at in found if at < own or (mark.firm and at > own)]
        if mark.firm and all(ends):
            self._problem(own, f'says "{clip(mark.said, 60)}", and that fits several entries')
        elif mark.firm and self._is_surely_a_mark(mark):
            self._problem(own, f'says "{clip(mark.said, 60)}", and the list has no such entry')
        return []

    def _find(self, own: int, mark: Reference, key: str) -> list[int]:
        if mark.kind == "number":
            found = self._numbered(key)
        else:
            found = self._by.get(("id", key)) or self._by.get((mark.kind, key), [])
        if key[0] == "#" and "#" not in self._families:  # or it is an issue's number, in some tracker
            found = [at for at in self._numbered(key[1:]) if at < own]
        if not found and key in self._steps:
            found = [self._steps[key]]
        headings = self._all[own].item.headings
        return [at for at in found if self._all[at].item.headings == headings] or found

    def _numbered(self, number: str) -> list[int]:
        if self._is_numbered or not number.isdigit():
            return self._by.get(("number", number), [])
        return [int(number) - 1] * (0 < int(number) <= len(self._all))

    def _is_surely_a_mark(self, mark: Reference) -> bool:
        if self._is_export and mark.kind not in _BY_PLACE:  # it leaves out closed issues, which others name
            return False
        if mark.sure or mark.kind == "previous":
            return True
        if mark.kind != "id" or mark.first[0] == "#":
            return False
        is_slug = _family(mark.first) == mark.first
        return self._has_tags if is_slug else _family(mark.first) in self._families

    def _problem(self, own: int, what: str) -> None:
        self.problems.append(f"The item {_quoted(self._all[own].item)} {what}.")


def _family(id: str) -> str:
    """What stands before its number."""
    return re.sub(r"\d[\d.]*+[a-z]?$", "", id)


def _quoted(item: Item) -> str:
    return f'"{clip(item.text, 50)}"'
