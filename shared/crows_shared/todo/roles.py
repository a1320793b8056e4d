"""Decides which nodes of an outline are open items, which are done, and which are headings or context.

A list has one way of writing its tasks: with boxes or keywords, with bullets, or as bare lines. What is
written in a weaker way is a heading or context, unless it stands among the tasks.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from crows_shared.todo import words
from crows_shared.todo.outline import Node

Role = Literal["item", "heading", "context"]

_TODO_TXT = re.compile(r"\([A-Z]\) |\d{4}-\d\d-\d\d \S++ |.*? [+@][^\W\d]")


class Place(NamedTuple):
    """The headings above a node, and what they say of it."""

    headings: tuple[str, ...] = ()
    starts: tuple[int, ...] = ()  # tells apart sections of one name
    holds: words.Contents = ""


class Entry(NamedTuple):
    node: Node
    verdict: Literal["open", "done", "cancelled", "heading", "context"]
    place: Place  # a heading's is the one that it opens


class Reading:
    """What each part of an outline is, in order."""

    def __init__(self, root: Node) -> None:
        self.entries: list[Entry] = []
        groups = list(_groups(root))
        self._has_states, self._plain = root.holds_states, _is_plain(groups)
        self._marks_tasks = _marks_tasks(groups, self._plain)
        self._shouts = not root.holds_entries and all(node.text.isupper() for node in root.children)
        below = root.children[1:]  # A first line is a title only over a block of lines, or over orders alone.
        self._titled = len(below) > 1 and (below[1].adjoins or all(words.is_order(n.text) for n in below))
        for self._has_tasks_elsewhere in (True, False):  # A list may be all under the heading "Notes".
            self.entries.clear()
            self._visit(root.children, Place())
            if any(entry.verdict in ("open", "done") for entry in self.entries):
                break

    def _visit(self, nodes: list[Node], outer: Place) -> None:
        """Reads one run of siblings. A label among them heads those that follow, up to the next."""
        place, label = outer, -1
        first = next((at for at, node in enumerate(nodes) if node.is_entry), 0)
        prose, among_marks = _prose(nodes), _among_marks(nodes)
        for at, (node, after) in enumerate(zip(nodes, [*nodes[1:], None], strict=False)):
            # A blank line ends a group such as "Done" that started right under its label.
            leaves = place.holds and 0 <= label < at - 1 and nodes[label + 1].adjoins and not node.adjoins
            if node.line.kind == "rule" or node.is_section or leaves:
                place, label = outer, -1
            if node.line.kind in ("rule", "comment"):
                continue
            bare = node.is_bare and self._bare_role(node, after, at < first, label >= 0, prose[at])
            role = bare or _role(node)
            if node.state == "cancelled":
                self.entries.append(Entry(node, "cancelled", place))
            elif role == "item" and not self._is_context(node, place, among_marks[at]):
                self._take(node, place)
            elif role != "heading" and not (node.holds_states or node.is_section):
                self._take_context(node, nodes[at - 1] if at else None, place)
            elif node.children or node.is_section:
                place = outer if node.is_bare else place
                self._visit(node.children, self._under(node, place))
            else:
                place, label = self._under(node, outer), at
                over_labels = after and after.is_bare and (not after.adjoins or words.is_label(after.text))
                if node.start == 0 and place.holds != "done" and over_labels:
                    outer = place._replace(holds="")

    def _under(self, node: Node, outer: Place) -> Place:
        name = node.text.lstrip("#").strip("*_=~- ").rstrip(":\uff1a*_ ")
        holds = "done" if node.state == "done" else words.contents(name)
        if name.lower() == "done" and node.line.kind == "headline" and self._has_states:
            holds = ""  # Where Org's keywords say what is done, this is only a name.
        if outer.holds in ("done", "unwanted") and holds != "tasks":
            holds = outer.holds
        names = (name,) if name and (node.is_section or len(name) <= words.LONGEST_LABEL) else ()
        place = Place(outer.headings + names, (*outer.starts, node.start), holds)
        self.entries.append(Entry(node, "heading", place))
        return place

    def _is_context(self, node: Node, place: Place, among_marks: bool) -> bool:
        """Whether what is written like a task is none, for where it stands."""
        if node.state or place.holds in ("tasks", "done", "unwanted"):
            return place.holds == "unwanted"
        if self._marks_tasks:
            return not (node.holds_open if node.holds_states else among_marks)
        return place.holds == "reference" and self._has_tasks_elsewhere and not words.is_order(node.text)

    def _take(self, node: Node, place: Place) -> None:
        if node.state == "done" or (place.holds == "done" and node.state != "open"):
            self.entries.append(Entry(node, "done", place))
            self._take_leftovers(node, place)
        elif any(character.isalnum() or ord(character) > 0x2600 for character in node.text):
            self.entries.append(Entry(node, "open", place))
        else:
            self._visit(node.children, place)

    def _take_leftovers(self, node: Node, outer: Place) -> None:
        """Takes what is marked open under an entry that is itself done."""
        place = self._under(node, outer) if node.holds_open else outer
        for child in (child for child in node.children if child.state != "cancelled"):
            (self._take if child.state == "open" else self._take_leftovers)(child, place)

    def _take_context(self, node: Node, before: Node | None, place: Place) -> None:
        """Prose straight after an item is added to its notes, indented or not."""
        last, prose = self.entries[-1:], not (node.line.marked or words.signs_off(node.text))
        before = before if before and before.line.kind != "rule" else None
        if prose and last and before and last[0].verdict == "open" and last[0].node.start <= before.start:
            last[0].node.end = node.end
        else:
            self.entries.append(Entry(node, "context", place))

    def _bare_role(self, node: Node, after: Node | None, opening: bool, labelled: bool, prose: bool) -> Role:
        """`opening`: the entries are yet to start. `labelled`: those before it had a label."""
        text, plain = node.text, self._plain
        introduces = not plain if node.children else bool(after and after.is_entry)
        leads = bool(node.children or (after and not after.is_section))
        if words.signs_off(text) and not node.children and not (plain and after):
            return "context"
        if words.is_order(text):
            return "heading" if introduces and (words.is_label(text) or node.holds_states) else "item"
        named = words.names_a_group(text) if node.children or not plain else words.names_a_list(text)
        in_block = plain and node.adjoins and not node.children
        if words.is_label(text) or words.names_finished(text) or (named and not in_block):
            return "heading" if leads or not plain or words.is_brief(text, 2) else "item"
        if node.children and not plain:
            return "heading" if node.holds_entries else "item"
        if (tagged := _TODO_TXT.match(text)) or plain:
            return "heading" if leads and not tagged and self._heads_plain_lines(node, after) else "item"
        is_field = opening and words.FIELD.match(text)
        if prose or is_field or node.line.quoted or len(text) > words.LONGEST_LABEL:
            return "context"
        short = words.is_brief(text, 2 + labelled) and not (node.adjoins and text[:1].islower())
        is_label = introduces and (short or (labelled and not node.adjoins))
        return "heading" if opening or is_label or (node.start == 0 and leads) else "item"

    def _heads_plain_lines(self, node: Node, after: Node | None) -> bool:
        """A short line that stands apart heads others if it is in capitals, or if they are orders."""
        text, shouted = node.text, node.text.isupper() and not self._shouts
        if not words.is_brief(text, 4 + shouted) or words.is_sentence(text) or words.FIELD.match(text):
            return False
        if node.children or not after:
            orders = [bool(each.state) or words.is_order(each.text) for each in node.children]
            return shouted or (len(orders) > 1 and all(orders))
        if shouted or node.adjoins:
            return not node.adjoins and (after.adjoins or not node.start)
        is_title = not node.start and text[:1].isupper() and self._titled
        return words.is_order(after.text) and (words.names_a_group(text) if after.adjoins else is_title)


def _role(node: Node) -> Role:
    """An entry or heading is an item if it says what to do, and a heading if it names the tasks under it."""
    text, order, finished = node.text, words.is_order(node.text), words.names_finished(node.text)
    if node.line.kind == "attachment":
        return "context"
    if node.line.kind == "heading":
        task = node.state or (order and node.line.level > 1)
        return "item" if task and not node.holds_entries else "heading"
    if node.line.kind == "headline":
        group = node.holds_states or words.names_a_group(text) or (node.holds_entries and not order)
    else:
        short = words.is_label(text) or words.is_brief(text, 2) or any(c.line.keyword for c in node.children)
        group = short and not order if node.holds_states else bool(node.children and finished)
    return "heading" if (group or text.startswith(("# ", "## ", "### "))) and not node.state else "item"


def _groups(node: Node) -> Iterator[Node]:
    """The nodes that tasks could stand under: not tasks, whose own boxes are steps."""
    yield node
    for child in node.children:
        if child.children and (child.is_section or child.is_bare or _role(child) == "heading"):
            yield from _groups(child)


def _among_marks(nodes: list[Node]) -> list[bool]:
    """Which nodes share an unbroken list with one that has a box or keyword."""
    lists = [0]
    for before, node in pairwise(nodes):
        goes_on = (node.is_entry and before.is_entry) or (node.adjoins and not words.is_label(before.text))
        lists.append(lists[-1] + (not goes_on))
    marked = {at for at, node in zip(lists, nodes, strict=False) if node.line.boxed and not node.is_section}
    return [at in marked for at in lists]


def _marks_tasks(groups: list[Node], plain: bool) -> bool:
    """Whether tasks have boxes or keywords: more than a stray one, and not only to tick bare bullets off."""
    has_open, boxed, beside, bullets = False, 0, 0, 0
    for group in (group for group in groups if words.contents(group.text) not in ("done", "unwanted")):
        for node, among in zip(group.children, _among_marks(group.children), strict=True):
            if node.line.boxed and node.line.kind != "heading":
                has_open, boxed = has_open or node.line.state == "open", boxed + 1
            elif node.line.bullet and not node.state:
                beside, bullets = beside + among, bullets + 1
    return 10 * boxed >= bullets and (has_open or (not plain and boxed > 5 * beside))


def _is_plain(groups: list[Node]) -> bool:
    """Whether the owner writes tasks as bare lines. If not, bare lines are mostly titles and prose."""
    top = [node for each in groups if each.is_section for node in each.children if node.line.kind == "text"]
    tasks = sum(
        words.is_order(node.text)
        or not (at == 0 or prose or words.FIELD.match(node.text) or words.names_a_group(node.text))
        for at, (node, prose) in enumerate(zip(top, _prose(top), strict=True))
        if node.is_bare and not node.children and not words.is_label(node.text)
    )
    marked = sum(node.line.marked for node in top)
    return tasks > max(marked, 2) if marked else tasks > 0 or not any(node.holds_entries for node in top)


def _prose(nodes: list[Node]) -> list[bool]:
    """Which nodes are sentences, or lines of a wrapped paragraph that ends in one."""
    prose = [words.is_sentence(node.text) for node in nodes]
    for at in reversed(range(len(nodes) - 1)):
        if (after := nodes[at + 1]).is_bare and after.adjoins and len(nodes[at].text) >= 50:
            prose[at] |= prose[at + 1] or after.text.endswith(":")
    return prose
