"""Decides which nodes of an outline are items, which are headings, and which are neither.

Where a line could be either, it is an item: the owner sees a needless item in the plan, but not a lost one.
"""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct, structs

from crows_shared.todo import words
from crows_shared.todo.outline import Node, is_field

Role = Literal["item", "heading", "prose"]

_LONGEST_LABEL = 200
_DECORATED = re.compile(
    r"(\*\*|__)[^*_]++\1:?|[-=*~#]{2,}+ ?[^-=*~#]++[-=*~#]{2,}+|\[\[?[^\[\]]++\]\]?|【.*】"
)
_TODO_TXT = re.compile(r"\([A-Z]\) |\d{4}-\d\d-\d\d \S++ |.*? [+@][^\W\d]")


class Place(Struct, frozen=True):
    """What the headings above a node say about it. Only an open box or keyword overrules them."""

    headings: tuple[str, ...] = ()
    finished: bool = False
    reference: bool = False

    def under(self, node: Node) -> "Place":
        name = node.text.lstrip("#").strip("*_=~- ").rstrip(":\uff1a*_ ")
        finished = node.state == "done" or words.names_finished(f"{name}:")
        inherited = self.finished and not (words.names_a_list(name) and "do" in name.lower())
        return Place(
            (*self.headings, name) if name else self.headings,
            finished or inherited,
            words.names_reference(name),
        )


class Reading:
    """The open items of an outline, each with its headings, and whether any were skipped as done."""

    def __init__(self, root: Node) -> None:
        self.items: list[tuple[Node, tuple[str, ...]]] = []
        self.done: list[tuple[Node, tuple[str, ...]]] = []
        self.saw_done = False
        self.finished: set[int] = set()  # where the nodes under a heading such as "Done" start
        top = list(_top_level(root))
        self._first = top[0] if top else None
        self._shouts = all(node.text.isupper() for node in top if node.is_bare) and not root.holds_entries
        self._has_states = root.holds_states
        self._plain = _is_plain(top)
        self._titled = _opens_with_a_title(top)
        self._visit(root.children, Place())

    def _visit(self, nodes: list[Node], outer: Place) -> None:
        """Reads one run of siblings. A label among them heads those that follow, up to the next."""
        place, label = outer, None
        entries = [at for at, node in enumerate(nodes) if _is_entry(node)]
        prose = _prose(nodes)
        for at, node in enumerate(nodes):
            before = nodes[at - 1] if at else None
            after = nodes[at + 1] if at + 1 < len(nodes) else None
            if node.line.kind == "rule" or node.is_section or (place.finished and _leaves(label, nodes, at)):
                place, label = outer, None
            if place.finished:
                self.finished.add(node.start)
            if node.line.kind not in ("text", "heading", "headline"):
                continue
            if node.is_bare:
                opening = bool(entries) and at < entries[0]
                role = self._bare_role(node, before, after, opening, prose[at])
            else:
                role = self._section_role(node) if node.is_section else _entry_role(node)
            if node.state == "cancelled":
                self.saw_done = True
            elif role == "item":
                self._take(node, place)
            elif role == "prose":
                self._annotate(node, before)
            elif role == "heading" and node.children:
                place = outer if node.is_bare else place
                self._visit(node.children, place.under(node))
            elif role == "heading" and not node.is_section:
                place, label = outer.under(node), at
                if node is self._first and not place.finished and _is_title(node, after):
                    outer = structs.replace(place, reference=False)

    def _take(self, node: Node, place: Place) -> None:
        if node.state == "done" or (place.finished and node.state != "open"):
            self.saw_done = True
            self.done.append((node, place.headings))
            self._take_leftovers(node, place)
        elif not any(character.isalnum() or ord(character) > 0x2600 for character in node.text):
            self._visit(node.children, place)
        elif place.reference and self._has_states and not node.state and not words.is_order(node.text):
            self._take_leftovers(node, place)
        else:
            self.items.append((node, place.headings))

    def _annotate(self, prose: Node, before: Node | None) -> None:
        """Prose straight after an item is added to its notes, indented or not."""
        if self.items and before and not prose.is_section and not words.signs_off(prose.text):
            item = self.items[-1][0]
            if item.start <= before.start < item.end:
                item.end = prose.end

    def _take_leftovers(self, node: Node, place: Place) -> None:
        """Takes what is marked open under an entry that is itself skipped."""
        inner = place.under(node) if node.children and len(node.text) <= _LONGEST_LABEL else place
        for child in node.children:
            if child.state == "open":
                self._take(child, inner)
            elif child.state != "cancelled":
                self._take_leftovers(child, inner)

    def _section_role(self, node: Node) -> Role:
        order = words.is_order(node.text)
        if node.line.kind == "heading":
            task = node.state == "open" or (order and node.line.level > 1)
            if node.state == "done":
                return "heading" if node.children else "item"
            return "item" if task and not node.holds_entries else "heading"
        if node.state:
            return "item"
        if node.holds_states or words.names_a_group(node.text):
            return "heading"
        if order:
            return "item"
        if node.holds_entries:
            return "heading"
        return (
            "prose" if self._has_states and words.is_brief(node.text, 1) and node.line.level == 1 else "item"
        )

    def _bare_role(
        self, node: Node, before: Node | None, after: Node | None, opening: bool, prose: bool
    ) -> Role:
        """The role of a line with no marks. `opening` says that the section's entries are yet to start."""
        text = node.text
        if words.signs_off(text) and not node.children and not (self._plain and after):
            return "prose"
        if node.children:
            return self._parent_role(node)
        introduces = after is not None and _is_entry(after)
        if words.is_order(text):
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
            return "prose"
        wedged = (
            not opening and _adjoins(before, node) and (text[:1].islower() or not words.is_brief(text, 3))
        )
        title = node.start == 0 and after is not None and not after.is_section
        if (introduces and not wedged) or (opening and before is None) or title:
            return "heading" if len(text) <= _LONGEST_LABEL else "prose"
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
    if node.state:
        return "item"
    if node.text.startswith(("# ", "## ", "### ")) or (node.children and words.names_finished(node.text)):
        return "heading"
    if not node.holds_states or words.is_order(node.text):
        return "item"
    keywords = any(child.line.keyword for child in node.children)
    return "heading" if keywords or _is_label(node.text) or words.is_brief(node.text, 2) else "item"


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
