"""Which items are told each part of a list that is no item."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from crows_shared.todo.lines import Line
from crows_shared.todo.roles import Entry

Section = tuple[int, ...]


class Context:
    """A part goes to the items of the nearest section that has any. What all of them get is the `opening`."""

    def __init__(self, entries: Sequence[Entry], lines: Sequence[Line]) -> None:
        items = Counter(section for each in entries if each.verdict == "open" for section in _around(each))
        closed = {section for each in entries if each.verdict == "done" for section in _around(each)}
        self.parts: list[tuple[Entry, str]] = []
        self._rows: dict[Section, list[str]] = defaultdict(list)
        self._joined: dict[Section, str] = {}
        for entry in entries:
            node, place = entry.node, entry.place
            idle = entry.verdict == "heading" and not (items[place.starts] or place.starts in closed)
            if not (idle or entry.verdict == "context"):
                continue
            own = lines[node.start : node.body if idle else node.end]
            rows = [line.raw for line in own if line.kind != "comment"]
            self.parts.append((entry, "\n".join(rows)))
            if place.holds != "done":
                section = next((each for each in reversed(_around(entry)) if items[each]), ())
                gap = [""] * (lines[node.start - 1].kind == "blank")
                self._rows[section if items[section] < items[()] else ()] += (*gap, *rows)
        self.opening = "\n".join(self._rows.pop((), ())).strip("\n")

    def under_headings_of(self, item: Entry) -> str:
        if (key := item.place.starts) not in self._joined:
            self._joined[key] = "\n".join(row for each in _around(item) for row in self._rows[each]).strip("\n")
        return self._joined[key]


def _around(entry: Entry) -> list[Section]:
    return [entry.place.starts[:depth] for depth in range(len(entry.place.starts) + 1)]
