"""What a list says beside its tasks: its title, and the context that each item is told."""

from collections import Counter, defaultdict

from crows_shared.todo.lines import Line
from crows_shared.todo.roles import Entry

Section = tuple[int, ...]


class Context:
    """A part goes to the items of the nearest section that has any. What all of them get is the `opening`."""

    def __init__(self, entries: list[Entry], lines: list[Line]) -> None:
        items = Counter(section for each in entries if each.verdict == "open" for section in _around(each))
        closed = {section for each in entries if each.verdict == "done" for section in _around(each)}
        self.parts: dict[int, str] = {}  # by the line on which each starts
        self._rows: dict[Section, list[str]] = defaultdict(list)
        self._joined: dict[Section, str] = {}
        for entry in entries:
            node, place = entry.node, entry.place
            idle = entry.verdict == "heading" and not (items[place.starts] or place.starts in closed)
            if not (idle or entry.verdict == "context"):
                continue
            own = lines[node.start : node.body if idle else node.end]
            rows = [line.raw for line in own if line.kind != "comment"]
            self.parts[node.start] = "\n".join(rows)
            if place.holds != "done":
                section = next((each for each in reversed(_around(entry)) if items[each]), ())
                gap = [""] * (lines[node.start - 1].kind == "blank")
                self._rows[section if items[section] < items[()] else ()] += (*gap, *rows)
        self.opening = "\n".join(self._rows.pop((), ())).strip("\n")

    def under_headings_of(self, item: Entry) -> str:
        if (key := item.place.starts) not in self._joined:
            rows = (row for section in _around(item) for row in self._rows[section])
            self._joined[key] = "\n".join(rows).strip("\n")
        return self._joined[key]


def title(entries: list[Entry]) -> str:
    """The top heading with which it opens, unless that is one section of several. Else one over all tasks."""
    tasks = [place for _, verdict, place in entries if verdict in ("open", "done") and place.holds != "done"]
    tops = [each for each in entries if each.node.line.kind == "heading" and each.node.line.level < 2]
    if tops and (first := tops[0]) is entries[0] and first.place.holds in ("", "tasks"):
        is_section = len(tops) > 1 and any(place.starts[:1] == first.place.starts for place in tasks)
        if not (is_section and first.node.line.level):
            return first.node.text
    over = {place.headings[:1] for place in tasks}
    return "".join(over.pop()) if len(over) == 1 else ""


def _around(entry: Entry) -> list[Section]:
    return [entry.place.starts[:depth] for depth in range(len(entry.place.starts) + 1)]
