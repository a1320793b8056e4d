"""Nests lines under the entry or heading that they belong to, and joins wrapped ones."""

import re

from msgspec import Struct

from crows_shared.errors import Refusal
from crows_shared.todo import marks, words
from crows_shared.todo.lines import Line, indent
from crows_shared.todo.marks import State

MAX_DEPTH = 50
_NARROWEST_WRAP = 60
_USUAL_WRAP = range(72, 140)
# Word and Google Docs can paste sub-items without their indent, leaving only the bullet to show the level.
_SUB_BULLETS = {"o": 1, "◦": 1, "○": 1, "§": 2, "▪": 2, "■": 2, "\uf0a7": 2}
_ROMAN = re.compile(r"\(?[ivx]+[.)]")
_NUMBER = re.compile(r"\(?(\d+)\D*")
_LINK = re.compile(r"<?https?://\S++")
_ANNEXES = ("attachment", "comment", "rule")
_REMARK = re.compile(r"(?i)(?:notes?|nb|due|deadline|owner|priority|details|context|why|see|link): ")
_ENDS_IN_TAG = re.compile(r"(?:[@#+]\S++|\d{4}-\d\d-\d\d|:)$")


class Node(Struct):
    line: Line
    start: int  # its own lines, wrapped ones included, are lines[start:body]
    body: int
    end: int  # and everything under it is lines[body:end]
    parts: list[str]
    rank: int = 0  # orders bullets that share an indent
    adjoins: bool = False  # no blank line parts it from the sibling above
    children: list["Node"] = []
    text: str = ""
    state: State = ""
    holds_states: bool = False  # something under it has a box, keyword or tick
    holds_open: bool = False
    holds_entries: bool = False  # something under it is a heading or has a bullet or box

    @property
    def is_section(self) -> bool:
        return self.line.kind in ("heading", "headline")

    @property
    def is_entry(self) -> bool:
        line = self.line
        return line.kind == "text" and (line.marked or (bool(line.state) and not line.keyword))

    @property
    def is_bare(self) -> bool:
        return self.line.kind == "text" and not self.line.marked and not self.state


def outline(lines: list[Line]) -> Node:
    """The root of the tree of `lines`."""
    root = Node(Line("", "heading"), 0, 0, 0, [])
    path, ranks = [root], _ranks(lines)
    for at, line in enumerate(lines):
        if line.kind == "blank":
            continue
        last = path[-1]
        if last.body == at and _wraps(last, lines[at - 1], line):
            last.parts.append(line.text)
            last.body = last.end = at + 1
            continue
        node = Node(line, at, at + 1, at + 1, [line.text], ranks[at])
        while len(path) > 1 and not _holds(path[-1], node, path[-2]):
            path.pop()
        for ancestor in path:
            ancestor.end = at + 1
        if line.kind in _ANNEXES and not path[-1].is_section:
            continue
        node.adjoins = bool(path[-1].children) and path[-1].children[-1].end == at
        path[-1].children.append(node)
        if line.kind not in _ANNEXES:
            path.append(node)
        if len(path) > MAX_DEPTH + 1:
            raise Refusal(f"The list is nested too deeply: the limit is {MAX_DEPTH} levels.", 413)
    _settle(root)
    return root


def _ranks(lines: list[Line]) -> list[int]:
    """How far each line's bullet ranks below others at the same indent."""
    ranks = [0] * len(lines)
    number, letter = None, ""
    between: list[int] = []
    for at, line in enumerate(lines):
        if counted := _NUMBER.fullmatch(line.bullet):
            if int(counted[1]) - 1 == number:
                for inner in between:  # Dashes between "1." and "2." belong to the first.
                    ranks[inner] = ranks[inner] or 1
            number, between = int(counted[1]), []
        elif _ROMAN.fullmatch(line.bullet) and letter + line.bullet.strip("().") not in ("hi", "uv", "wx"):
            ranks[at] = 2
        elif line.bullet in _SUB_BULLETS:
            ranks[at] = _SUB_BULLETS[line.bullet]
        elif line.bullet.lstrip("(")[:1].islower() or line.bullet[:1].isdigit():
            ranks[at], letter = 1, line.bullet.strip("().")
        elif line.bullet:
            between.append(at)
    return ranks


def _wraps(node: Node, above: Line, line: Line) -> bool:
    """Whether `line` goes on with the sentence above it."""
    if node.line.kind != "text" or line.kind != "text" or line.bullet or line.state or not above.text:
        return False
    apart = line.quoted != above.quoted or line.indent < node.line.indent or node.line.bullet == "|"
    if apart or line.text.startswith((">", "|")) or words.FIELD.match(line.text):
        return False
    width = len(above.raw) + 1 + len(line.text.partition(" ")[0])
    unfinished = not words.is_sentence(above.text) and not _ENDS_IN_TAG.search(above.text[-40:])
    lower = line.text[:1].islower() and not _LINK.match(line.text)
    if line.indent > node.line.indent:
        full = width >= _NARROWEST_WRAP if lower else width in _USUAL_WRAP and not line.text[:1].isupper()
        return words.may_go_on(above.text) or (unfinished and full)
    # With no indent to go by, a wrong join would bury an item.
    if not lower or words.is_order(line.text):
        return False
    if node.line.marked:
        return words.must_go_on(above.text) or (unfinished and width in _USUAL_WRAP)
    return width >= _NARROWEST_WRAP and words.must_go_on(above.text) and not above.text.endswith(",")


def _holds(parent: Node, node: Node, outer: Node) -> bool:
    above, line = parent.line, node.line
    if parent.is_section:  # One in an entry's notes ends with them.
        inside = line.indent >= above.indent or (outer.is_section and not outer.line.indent)
        return inside and (not node.is_section or line.level > above.level)
    deeper = line.indent - above.indent
    if node.is_section:
        return above.marked and deeper > 1
    # One space is often a slip, so it nests nothing that looks like its neighbour's equal.
    alike = (line.state and above.state) or (line.bullet[:1].isdigit() and above.bullet[:1].isdigit())
    if deeper > 1 or (deeper == 1 and not alike and (line.marked or above.marked)):
        return True
    if deeper < 0 or line.kind in ("rule", "comment"):
        return False
    if line.kind == "attachment":
        return True
    adjoins = parent.end == node.start
    if line.bullet:
        return bool(above.bullet) and node.rank > parent.rank and (adjoins or bool(parent.children))
    quotation = line.quoted and not above.quoted and not line.state and not line.text.endswith(":")
    link = bool(_LINK.fullmatch(line.text)) and not _LINK.match(above.text)
    return (quotation and above.marked) or (adjoins and (link or bool(_REMARK.match(line.text))))


def _settle(node: Node) -> None:
    text = " ".join(node.parts)
    before, opener, comment = text.partition(" <!--")
    # A closing comment is a note, which `notes` finds again on the line.
    node.text = before.rstrip() if opener and comment.endswith("-->") else text
    node.state = node.line.state
    if node.state in ("", "open") and node.line.kind not in _ANNEXES:
        node.state = marks.closing_state(node.text, node.state == "open") or node.state
    for child in node.children:
        _settle(child)
        node.holds_states |= child.holds_states or bool(child.state)
        node.holds_open |= child.holds_open or child.state == "open"
        node.holds_entries |= child.holds_entries or child.line.marked or child.is_section


def notes(node: Node, lines: list[Line]) -> str:
    """Everything under an entry as it was written, less the margin."""
    rows = [line.raw for line in lines[node.body : node.end]]
    margin = min((indent(row) for row in rows if row), default=0)
    comment = " ".join(node.parts).removeprefix(node.text).strip()
    return "\n".join([comment, *(_outdent(row, margin) for row in rows)]).strip("\n")


def _outdent(row: str, margin: int) -> str:
    """Tabs past the margin stay tabs, since code may depend on them."""
    column = 0
    for at, character in enumerate(row):
        if column >= margin:
            return " " * (column - margin) + row[at:]
        column += 4 - column % 4 if character == "\t" else 1
    return ""
