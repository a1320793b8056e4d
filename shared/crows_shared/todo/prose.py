"""What a list says beside its items: its opening text, and the prose under each heading."""

from bisect import bisect_left
from collections.abc import Sequence

from crows_shared.todo import words
from crows_shared.todo.lines import Line
from crows_shared.todo.outline import Node
from crows_shared.todo.roles import Reading


class Prose:
    """Text above every item is the `opening`. Any other belongs to the items of its own section."""

    def __init__(self, root: Node, lines: Sequence[Line], reading: Reading) -> None:
        items = reading.items
        self._lines = lines
        self._finished = reading.finished
        self._items = sorted((node for node, _ in items), key=lambda node: node.start)
        self._starts = [node.start for node in self._items]
        self._headings = {heading for _, headings in items for heading in headings}
        self._above: dict[int, tuple[list[str], ...]] = {}  # by where an item starts
        self._opening: list[str] = []
        self._joined: dict[tuple[int, ...], str] = {}
        self._visit(root, self._opening, ())
        self.opening = _paragraphs(self._opening)

    def under_headings_of(self, item: Node) -> str:
        sections = self._above.get(item.start, ())
        if (key := tuple(map(id, sections))) not in self._joined:
            self._joined[key] = _paragraphs([row for section in sections for row in section])
        return self._joined[key]

    def _visit(self, parent: Node, rows: list[str], above: tuple[list[str], ...]) -> None:
        for node in parent.children:
            first, last = bisect_left(self._starts, node.start), bisect_left(self._starts, node.end)
            if first < last and self._starts[first] == node.start:
                self._above[node.start] = above
            elif 0 < last - first < len(self._starts) and node.is_section:
                self._visit(node, own := list[str](), (*above, own))
            elif first < last:
                self._visit(node, rows, above)
            elif not (first and node.start < self._items[first - 1].end):  # which is among that item's notes
                self._take(node, rows)

    def _take(self, node: Node, rows: list[str]) -> None:
        """What is done, called off or commented out stays out, as does a heading that crows get anyway."""
        if (
            node.state
            or node.line.kind in ("comment", "rule")
            or words.names_finished(f"{node.text.rstrip(':')}:")
        ):
            return
        if node.start in self._finished:
            return
        if node.children or node.text.strip("*_=~-#: ") not in self._headings:
            gap = [""] if node.start and self._lines[node.start - 1].kind == "blank" else []
            rows += (*gap, *(line.raw for line in self._lines[node.start : node.body]))
        if not node.children:
            rows += (line.raw for line in self._lines[node.body : node.end] if line.kind != "comment")
        for child in node.children:
            self._take(child, rows)


def _paragraphs(rows: list[str]) -> str:
    return "\n".join(rows).strip("\n")
