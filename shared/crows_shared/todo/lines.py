"""Sorts a list's lines into headings, entries and the rest, and drops machine bookkeeping."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from crows_shared.todo import marks, words
from crows_shared.todo.marks import State

Kind = Literal["blank", "rule", "heading", "headline", "text", "attachment", "comment"]
"""A headline is Org's: a heading or a task. Attachments and comments can be notes, but never items."""


class Line(Struct):
    raw: str  # as it would stand in a note
    kind: Kind
    indent: int = 0
    text: str = ""  # without its marks
    level: int = 0  # of a heading or headline
    bullet: str = ""
    state: State = ""
    keyword: bool = False  # the state was a word, as in Org and Logseq
    boxed: bool = False  # it was a box or keyword, which a list gives to all its tasks or to none
    quoted: bool = False

    @property
    def marked(self) -> bool:
        """Whether it is written as an entry. Ticks do not count, since plain lists have those too."""
        return bool(self.bullet) or self.state == "open"


_HEADING = re.compile(r"(#{1,6}(?=\s|$)|#{2,6}(?=\w)|#(?=[^\W\d]\w*+$))(.*)")
_HEADLINE = re.compile(r"(\*++)\s++(.*[^*])")
_RULE = re.compile(r"(?:[-=_*~#+.—─━═] ?){3,}+|</?(?:details|br|hr)[^<>]*+>|==")
_QUOTE = re.compile(r"(?:> ?)++")
_FENCE = re.compile(r"(`{3,}+|~{3,}+)[^`~]*+")
_LABEL = re.compile(r"(?:<details>)?<summary>(?:<\w+>)?([^<]++).*|\[!(\w++)\][-+]?(.*)")
_TABLE_RULE = re.compile(r"\|?(?: *+:?-++:? *+\|)++(?: *+:?-++:?)?")
_TASK_COLUMN = re.compile(r"(?i)\b(?:tasks?|to-?do|actions?|items?|what|status|state|done)\b")
_CODE = re.compile(
    r"<(?!s>|del>|strike>)/?[\w:-]++(?: [^<>]*+)?/?>|\$ \w|[\w.]++ = \w++\(|.*(?:\{|\);|^[}\])][;,]?)$"
)
_ATTACHMENT = re.compile(
    r"(?:SCHEDULED|DEADLINE): [<\[]|[\w-]++:: |!\[[^\]]*+\]\S*+$|\[[^\]]++\]: \S++$|\[\^"
)
_BOOKKEEPING = re.compile(
    r"#\+\w++:|CLOCK: \[|CLOSED: \[[^\]]*+\]$|(?:id|collapsed|heading|logseq\.[\w.-]++):: "
)
_TITLE = re.compile(r"(?i)(?:#\+title:|title::) (.*)")
_SETTING = re.compile(r"[\w-]++ ?[:=] ?\S|(?:tags|aliases):")
_CUSTOM_KEYWORDS = re.compile(r"(?i)#\+(?:seq_|typ_)?todo:(.*)")
_ORG_ONLY = re.compile(r"\*{2,}+ [^*]++$|\* .*\[\d++/\d++\]$|:PROPERTIES:|(?:SCHEDULED|DEADLINE): <")
_FOLLOWS = {"a": "b", "A": "B", "i": "ii", "I": "II"}


def read_lines(rows: list[str]) -> list[Line]:
    """One `Line` for each row that the owner wrote for people to read."""
    lines = list(_Reader(_without_front_matter(rows)).read())
    _read_counters(lines)
    _read_titles(lines)
    _read_tables(lines)
    has_empty_boxes = any(line.state == "open" for line in lines)
    for line in (line for line in lines if line.state == "crossed"):
        line.state = "cancelled" if has_empty_boxes else ""
    return lines


def _without_front_matter(rows: list[str]) -> list[str]:
    if rows[0] in ("---", "+++") and rows[0] in rows[1:]:
        end = rows.index(rows[0], 1)
        if _SETTING.match("".join(rows[1:3])) and not any("[ ]" in row for row in rows[1:end]):
            return rows[end + 1 :]
    return rows


def _is_org(rows: list[str]) -> bool:
    """Whether a leading star opens an Org headline, which owns the text below it, or is only a bullet."""
    if any(row.startswith(("#+", "# ", "## ")) for row in rows):
        return any(row.startswith("#+") for row in rows)
    starred = [row.split()[1] in marks.KEYWORDS for row in rows if row.startswith("* ")]
    return any(map(_ORG_ONLY.match, rows)) or 2 * sum(starred) >= len(starred) > 0


def indent(row: str) -> int:
    return len(row[: len(row) - len(row.lstrip())].expandtabs(4))


class _Reader:
    def __init__(self, rows: list[str]) -> None:
        self.rows = rows
        self.keywords = marks.KEYWORDS | dict(_custom_keywords(rows))
        self.org = _is_org(rows)
        self.has_bullets = any(marks.take_bullet(row)[0] for row in rows)
        self.never_closed: set[str] = set()

    def read(self) -> Iterator[Line]:
        at = 0
        while at < len(self.rows):
            row = self.rows[at]
            kind, end = self._block(at)
            if title := _TITLE.match(row):
                yield Line(row, "heading", text=title[1].strip())
            elif end == at and not _BOOKKEEPING.match(row.lstrip()):
                yield self._line(row)
            elif kind:
                yield from (Line(inner, kind, indent(row)) for inner in self.rows[at:end])
            at = max(end, at + 1)

    def _block(self, at: int) -> tuple[Kind | None, int]:
        """The kind and end of the block that opens on this row. A drawer has no kind: it is dropped."""
        text = self.rows[at].strip()
        if fence := _FENCE.fullmatch(text.lstrip("> ").removeprefix("- ")):
            return "attachment", self._end(at, fence[1][:9])
        if text.lower().startswith("#+begin_"):
            return "attachment", self._end(at, "#+end_")
        if text.upper() in (":PROPERTIES:", ":LOGBOOK:"):
            return None, self._end(at, ":end:")
        for opener, closer in (("<!--", "-->"), ("%%", "%%"), ("<aside>", "</aside>")):
            if text.startswith(opener) and closer not in text[2:]:
                return "comment", self._end(at, closer)
            if text.startswith(opener) and text.endswith(closer):
                return "comment", at + 1
        return None, at

    def _end(self, start: int, closer: str) -> int:
        """Just past the row that closes a block. One left open is no block, so it hides no later item."""
        if closer in self.never_closed:
            return start
        for at in range(start + 1, len(self.rows)):
            row = self.rows[at]
            text = row.strip().lower()
            if text.endswith(closer) or (closer == "#+end_" and text.startswith(closer)):
                return at + 1
            outdented = indent(row) < indent(self.rows[start]) and marks.take_bullet(row.lstrip())[0]
            if _HEADLINE.fullmatch(row) if self.org else outdented:
                return at if closer != ":end:" else start + 1
        self.never_closed.add(closer)  # Searching again for each opener would take quadratic time.
        return start

    def _line(self, raw: str) -> Line:
        quote = _QUOTE.match(raw)
        row = raw[quote.end() :] if quote else raw
        text = row.lstrip()
        if text.startswith("<!--") and "-->" in text:
            text = text.partition("-->")[2].lstrip()
        line = Line(raw, "text", indent(row), text, quoted=bool(quote))
        if not text:
            line.kind = "blank"
        elif _RULE.fullmatch(text):
            line.kind = "rule"
        elif _ATTACHMENT.match(text):
            line.kind = "attachment"
        elif self.org and (headline := _HEADLINE.fullmatch(row)):
            line.kind, line.level, line.text = "headline", len(headline[1]), headline[2]
        elif heading := _HEADING.fullmatch(text):
            line.kind = "comment" if self.org else "heading"
            line.level, line.text = len(heading[1]), heading[2].strip().removesuffix(f" {heading[1]}")
        elif label := _LABEL.fullmatch(text):
            line.text, line.quoted = f"{(label[1] or label[3] or label[2]).strip()}:", False
        else:
            line.bullet, line.text = marks.take_bullet(text)
            if not line.bullet and _CODE.match(text):
                line.kind = "attachment"
        # Beside bullets, "TODO before the fete" is a label, and only "TODO call Sam" a task.
        is_label = self.has_bullets and text.startswith("TODO ") and not words.is_order(text[5:])
        if line.kind in ("text", "heading", "headline") and not is_label:
            _read_state(line, self.keywords)
        return line


def _read_state(line: Line, keywords: dict[str, State]) -> None:
    written = line.text
    line.state, line.text = marks.take_box(written)
    if not line.state:
        bulleted = bool(line.bullet) or line.kind == "headline"
        line.state, line.text = marks.take_keyword(written, keywords, bulleted)
        line.keyword = bool(line.state)
    loose = line.keyword and not line.bullet and line.kind == "text"
    line.boxed = (line.state == "open" and not loose) or (bool(line.state) and written[0] in "[\\")


def _custom_keywords(rows: list[str]) -> Iterator[tuple[str, State]]:
    """Org's `#+TODO: DRAFT EDIT | SENT`. Without a bar, the last word alone means done."""
    for setting in filter(None, map(_CUSTOM_KEYWORDS.match, rows)):
        names = [name.partition("(")[0] for name in setting[1].split()]
        bar = names.index("|") if "|" in names else len(names) - 1
        yield from ((name, "open" if at < bar else "done") for at, name in enumerate(names) if name != "|")


def _read_counters(lines: list[Line]) -> None:
    """Makes bullets of the letters and outline numbers that count something."""
    bare = [line for line in lines if line.kind == "text" and not line.bullet and not line.state]
    found = [(line, *marks.take_bullet(line.text, marks.COUNTER)) for line in bare]
    seen = {counter.strip("().") for _, counter, _ in found}
    lettered = any(first in seen and second in seen for first, second in _FOLLOWS.items())
    for line, counter, rest in found:
        if counter[:1].isdigit():
            counts = f"{counter.partition('.')[0]}.1" in seen
        else:
            counts = lettered or counter.endswith(")") or counter == "a."
        if counter and counts:
            line.bullet, line.text = counter, rest
            _read_state(line, marks.KEYWORDS)


def _read_titles(lines: list[Line]) -> None:
    """Makes headings of underlined lines. Dashes below a task, or a run of lines, only divide the list."""
    plain = not any(line.marked for line in lines)
    for above, line, below in zip([Line("", "blank"), *lines], lines, lines[1:], strict=False):
        if line.keyword and not line.bullet and below.text.startswith("==="):
            line.text, line.state, line.boxed = line.raw.strip(), "", False
        if below.kind != "rule" or line.kind != "text" or line.marked or line.state or below.text[0] == "<":
            continue
        alone = above.kind != "text" or (above.marked and line.indent <= above.indent)
        if plain and below.text == "---" and not words.names_a_group(line.text):
            continue
        fitted = len(below.text) == len(line.text)
        if fitted or (alone and line.indent <= below.indent and not words.is_order(line.text)):
            line.kind, line.level, below.kind = "heading", 1 if below.text[0] == "=" else 2, "blank"


def _read_tables(lines: list[Line]) -> None:
    """Makes entries of the rows of a table of tasks, and an attachment of any other table."""
    tasks: bool | None = None
    for line, below in zip(lines, [*lines[1:], Line("", "blank")], strict=False):
        if line.kind != "text" or "|" not in line.text:
            tasks = None
        elif _TABLE_RULE.fullmatch(below.raw.strip()):
            line.kind, tasks = "attachment", bool(_TASK_COLUMN.search(line.text))
        elif tasks and not _TABLE_RULE.fullmatch(line.raw.strip()):
            cells = [cell.strip() for cell in line.text.split("|")]
            line.text = " | ".join(filter(None, (marks.take_box(cell)[1] for cell in cells)))
            line.state, line.bullet = marks.row_state(cells), "|"
        elif tasks is not None:
            line.kind = "attachment"
