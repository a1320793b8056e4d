"""Decides which nodes of an outline are open items, which are done, and which are headings or context.

A list has one way of writing its tasks: with boxes or keywords, with bullets, or as bare lines. What is
written in a weaker way is a heading or context, unless it stands among the tasks.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from crows_shared.todo import words
from crows_shared.todo.outline import Node, is_field

Role = Literal["item", "heading", "context"]
Verdict = Literal["open", "done", "cancelled", "heading", "context"]

_LONGEST_LABEL = 200
_DECORATED = re.compile(
    r"(\*\*|__)[^*_]++\1:?|[-=*~#]{2,}+ ?[^-=*~#]++[-=*~#]{2,}+|\[\[?[^\[\]]++\]\]?|【.*】"
)
_TODO_TXT = re.compile(r"\([A-Z]\) |\d{4}-\d\d-\d\d \S++ |.*? [+@][^\W\d]")


class Place(NamedTuple):
    """The headings above a node, and what they say of it."""

    headings: tuple[str, ...] = ()
    starts: tuple[int, ...] = ()  # tells apart sections of one name
    holds: words.Contents = ""


class Entry(NamedTuple):
    node: Node
    verdict: Verdict
    place: Place  # a heading's is the one that it opens


class Reading:
    """What each part of an outline is, in order."""

    def __init__(self, root: Node) -> None:
        self.entries: list[Entry] = []
        top = list(_top_level(root))
        self._first = top[0] if top else None
        self._shouts = all(node.text.isupper() for node in top if node.is_bare) and not root.holds_entries
        self._has_states = root.holds_states
        self._plain = _is_plain(top)
        self._titled = _opens_with_a_title(top)
        self._marks_tasks = _marks_tasks(root, self._plain)
        for self._has_tasks_elsewhere in (True, False):  # A list may be all under the heading "Notes".
            self.entries.clear()
            self._visit(root.children, Place())
            if any(entry.verdict in ("open", "done") for entry in self.entries):
                break

    def _visit(self, nodes: list[Node], outer: Place) -> None:
        """Reads one run of siblings. A label among them heads those that follow, up to the next."""
        place, label = outer, None
        first = next((at for at, node in enumerate(nodes) if _is_entry(node)), 0)
        prose, among_marks = _prose(nodes), _among_marks(nodes)
        for at, node in enumerate(nodes):
            before = nodes[at - 1] if at else None
            after = nodes[at + 1] if at + 1 < len(nodes) else None
            if node.line.kind == "rule" or node.is_section or (place.holds and _leaves(label, nodes, at)):
                place, label = outer, None
            if node.line.kind in ("rule", "comment"):
                continue
            if node.is_bare:
                labelled = at <= first or label is not None
                role = self._bare_role(node, before, after, at < first, labelled, prose[at])
            else:
                role = _section_role(node) if node.is_section else _entry_role(node)
            if node.state == "cancelled":
                self.entries.append(Entry(node, "cancelled", place))
            elif role == "item" and not self._is_context(node, place, among_marks[at]):
                self._take(node, place)
            elif role != "heading" and not (node.holds_states or node.is_section):
                self._take_context(node, before, place)
            elif node.children or node.is_section:
                place = outer if node.is_bare else place
                self._visit(node.children, self._under(node, place))
            else:
                place, label = self._under(node, outer), at
                if node is self._first and place.holds != "done" and _is_title(node, after):
                    outer = place._replace(holds="")

    def _under(self, node: Node, outer: Place) -> Place:
        name = node.text.lstrip("#").strip("*_=~- ").rstrip(":\uff1a*_ ")
        holds = "done" if node.state == "done" else words.contents(name)
        if name.lower() == "done" and node.line.kind == "headline" and self._has_states:
            holds = ""  # Where Org's keywords say what is done, this is only a name.
        if outer.holds in ("done", "unwanted") and holds != "tasks":
            holds = outer.holds
        place = Place((*outer.headings, name) if name else outer.headings, (*outer.starts, node.start), holds)
        self.entries.append(Entry(node, "heading", place))
        return place

    def _is_context(self, node: Node, place: Place, among_marks: bool) -> bool:
        """Whether what is written like a task is none, for where it stands."""
        if node.state or place.holds in ("tasks", "done", "unwanted"):
            return place.holds == "unwanted"
        if self._marks_tasks:
            return not (node.holds_open if node.holds_states else among_marks)
        order = words.is_order(node.text) and not words.is_sentence(node.text)
        return place.holds == "reference" and self._has_tasks_elsewhere and not order

    def _take(self, node: Node, place: Place) -> None:
        if node.state == "done" or (place.holds == "done" and node.state != "open"):
            self.entries.append(Entry(node, "done", place))
            self._take_leftovers(node, place)
        elif any(character.isalnum() or ord(character) > 0x2600 for character in node.text):
            self.entries.append(Entry(node, "open", place))
        else:
            self._visit(node.children, place)

    def _take_leftovers(self, node: Node, place: Place) -> None:
        """Takes what is marked open under an entry that is itself done."""
        if node.holds_open and len(node.text) <= _LONGEST_LABEL:
            place = self._under(node, place)
        for child in node.children:
            if child.state == "open":
                self._take(child, place)
            elif child.state != "cancelled":
                self._take_leftovers(child, place)

    def _take_context(self, node: Node, before: Node | None, place: Place) -> None:
        """Prose straight after an item is added to its notes, indented or not."""
        last = self.entries[-1] if self.entries else None
        follows = last and last.verdict == "open" and before and last.node.start <= before.start
        if last and follows and not node.line.marked and not words.signs_off(node.text):
            last.node.end = node.end
        else:
            self.entries.append(Entry(node, "context", place))

    def _bare_role(
        self, node: Node, before: Node | None, after: Node | None, opening: bool, labelled: bool, prose: bool
    ) -> Role:
        """`opening` says that the entries are yet to start, and `labelled` that none came without a label."""
        text = node.text
        if words.signs_off(text) and not node.children and not (self._plain and after):
            return "context"
        if node.children:
            return self._parent_role(node)
        introduces = after is not None and _is_entry(after)
        if words.is_order(text) and not words.is_paragraph(text):
            return "heading" if introduces and _is_label(text) else "item"
        if _is_label(text):
            empty = after is None or after.is_section
            return "item" if empty and self._plain and not words.is_brief(text, 2) else "heading"
        if words.names_finished(text) or (words.names_a_list(text) and not _adjoins(before, node)):
            return "heading" if after or not self._plain or words.is_brief(text, 2) else "item"
        if self._plain:
            return "heading" if after and self._heads_plain_lines(node, before, after) else "item"
        if _TODO_TXT.match(text):
            return "item"
        if prose or node.line.quoted or (opening and is_field(text)):
            return "context"
        wedged = not opening and _adjoins(before, node)
        wordy = not words.is_brief(text, 3 if labelled else 2) or (wedged and text[:1].islower())
        title = node.start == 0 and after is not None and not after.is_section
        if (introduces and not (wordy and (wedged or not labelled))) or (opening and before is None) or title:
            return "heading" if len(text) <= _LONGEST_LABEL else "context"
        return "heading" if after and words.names_a_group(text) else "item"

    def _parent_role(self, node: Node) -> Role:
        """The role of a line with no marks and others indented under it."""
        text, children = node.text, node.children
        if words.is_order(text):
            listed = not self._plain and (_is_label(text) or any(child.state for child in children))
            return "heading" if listed else "item"
        if _is_label(text) or words.names_a_group(text) or (text.isupper() and not self._shouts):
            return "heading"
        if not self._plain:
            return "heading" if node.holds_entries else "item"
        orders = len(children) > 1 and all(child.state or words.is_order(child.text) for child in children)
        return "heading" if orders and words.is_brief(text, 3) else "item"

    def _heads_plain_lines(self, node: Node, before: Node | None, after: Node) -> bool:
        if (_adjoins(before, node) and before is not self._first) or _TODO_TXT.match(node.text):
            return False
        if node.text.isupper() and not self._shouts and words.is_brief(node.text, 5):
            return node is self._first or (
                after.start == node.end and before is not None and before.end < node.start
            )
        if words.names_an_area(node.text):
            return after.start == node.end and (words.is_order(after.text) or _is_entry(after))
        return node is self._first and self._titled


def _entry_role(node: Node) -> Role:
    """An entry is an item, unless it only names the group of tasks under it."""
    if node.line.kind == "attachment":
        return "context"
    if node.text.startswith(("# ", "## ", "### ")) or (node.children and words.names_finished(node.text)):
        return "item" if node.state else "heading"
    if node.state or not node.holds_states or words.is_order(node.text):
        return "item"
    keywords = any(child.line.keyword for child in node.children)
    return "heading" if keywords or _is_label(node.text) or words.is_brief(node.text, 2) else "item"


def _section_role(node: Node) -> Role:
    if node.line.kind == "headline":
        group = node.holds_entries and not words.is_order(node.text)
        group |= node.holds_states or words.names_a_group(node.text)
        return "heading" if group and not node.state else "item"
    task = node.state or (words.is_order(node.text) and node.line.level > 1)
    return "item" if task and not node.holds_entries else "heading"


def _among_marks(nodes: list[Node]) -> list[bool]:
    """Which nodes share an unbroken list with one that has a box or keyword."""
    runs: list[list[Node]] = []
    for before, node in zip([None, *nodes], nodes, strict=False):
        bullets = before and _is_entry(before) and _is_entry(node)
        if not (before and (bullets or (_adjoins(before, node) and not _is_label(before.text)))):
            runs.append([])
        runs[-1].append(node)
    marks = [any(node.line.boxed and not node.is_section for node in run) for run in runs]
    return [marked for run, marked in zip(runs, marks, strict=True) for _ in run]


def _marks_tasks(root: Node, plain: bool) -> bool:
    """Whether open tasks have a box or keyword. Where all are ticked, bare bullets beside them say not."""
    boxed = beside = 0
    for parent in _parents(root):
        finished = words.contents(parent.text) == "done"
        for node, among in zip(parent.children, _among_marks(parent.children), strict=True):
            if node.line.kind == "heading" or (plain and node.line.keyword and not node.is_section):
                continue
            if node.line.state == "open":
                return True
            boxed += node.line.boxed and not finished
            beside += not node.state and bool(among and node.line.bullet)
    return not plain and boxed > 5 * beside


def _parents(node: Node) -> Iterator[Node]:
    """The nodes that tasks could stand under: not tasks, whose own boxes are steps."""
    yield node
    for child in node.children:
        heads = child.children and words.contents(child.text) != "unwanted"
        if heads and (child.is_section or child.is_bare or _entry_role(child) == "heading"):
            yield from _parents(child)


def _top_level(section: Node) -> Iterator[Node]:
    for node in section.children:
        if node.line.kind == "text":
            yield node
        elif node.is_section:
            yield from _top_level(node)


def _is_plain(top: list[Node]) -> bool:
    """Whether the owner writes tasks as bare lines. If not, bare lines are mostly titles and prose."""
    if not any(node.line.marked or node.holds_entries for node in top):
        return True
    tasks = sum(
        words.is_order(node.text)
        or not (at == 0 or prose or is_field(node.text) or words.names_a_group(node.text))
        for at, (node, prose) in enumerate(zip(top, _prose(top), strict=True))
        if node.is_bare and not node.children and not _is_label(node.text)
    )
    marked = sum(node.line.marked for node in top)
    return tasks > (max(marked, 2) if marked else 0)


def _opens_with_a_title(top: list[Node]) -> bool:
    """Whether a plain list's first line stands apart from the rest, in both layout and wording."""
    if len(top) < 3 or top[1].start == top[0].end:
        return False
    title, rest = top[0].text, top[1:]
    if not title[:1].isupper() or not words.is_brief(title, 4) or words.is_sentence(title) or is_field(title):
        return False
    tasks = [words.is_order(node.text) or _is_label(node.text) for node in rest]
    return all(tasks) or (tasks[0] and rest[1].start == rest[0].end and 2 * sum(tasks) >= len(tasks))


def _prose(nodes: list[Node]) -> list[bool]:
    """Which nodes are sentences, or lines of a wrapped paragraph that ends in one."""
    prose = [words.is_sentence(node.text) for node in nodes]
    for at in reversed(range(len(nodes) - 1)):
        node, after = nodes[at], nodes[at + 1]
        if after.is_bare and after.start == node.end and len(node.text) >= 50:
            prose[at] |= prose[at + 1] or after.text.endswith(":")
    return prose


def _leaves(label: int | None, nodes: list[Node], at: int) -> bool:
    """Whether a blank line has ended the group that started right under a label."""
    if label is None or at <= label + 1:
        return False
    return nodes[label].end == nodes[label + 1].start and nodes[at - 1].end < nodes[at].start


def _adjoins(before: Node | None, node: Node) -> bool:
    return before is not None and before.end == node.start


def _is_entry(node: Node) -> bool:
    return node.line.kind == "text" and (
        node.line.marked or (bool(node.line.state) and not node.line.keyword)
    )


def _is_label(text: str) -> bool:
    return len(text) <= _LONGEST_LABEL and (
        text.endswith((":", "\uff1a")) or bool(_DECORATED.fullmatch(text))
    )


def _is_title(first: Node, after: Node | None) -> bool:
    """Whether the list's first heading stands over the later ones too."""
    return after is not None and after.is_bare and (after.start > first.end or _is_label(after.text))
