"""Lists that are tables or JSON, as trackers and spreadsheets export them."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from crows_shared.errors import Refusal
from crows_shared.todo import Item, Numbered, Skipped, TodoList, columns, marks
from crows_shared.todo.columns import Record, Task

NO_TASK_COLUMN = "has no column of tasks. Give one the header Task, Title or Summary."
ROWS_ABOVE = 10
"""How far down a header is looked for."""

_JSON = re.compile(r'\s*+(?:(?:\[\s*+)?\{\s*+"|\[\s*+"[^"]*+"\s*+[,\]]\s*+(?:"|$)|\[\]\s*+$)')
_COMMENTS = re.compile(r"\A(?:\s*+//.*+)++")
_NO_SPACE = re.compile(r"\S")
_GH_ROW = re.compile(r"\d++\t(?:OPEN|CLOSED)\t")
_GH_HEADER = "number\tstate\ttitle\tlabels\tupdated"  # which `gh issue list` leaves out in a pipe
_HOLDERS = ("issues", "items", "tasks", "todos", "results", "data", "cards")
_NAMES = ("key", "number", "string", "name", "title", "body", "text", "value", "date", "nodes", "comments")


class Table(NamedTuple):
    records: list[Record]
    title: str  # the header over the tasks
    above: list[str]  # what is written over the headers


def read(text: str) -> TodoList | None:
    """None if it is no export."""
    code = _COMMENTS.sub(lambda found: "\n" * found[0].count("\n"), text.lstrip("\ufeff"))
    table = _json(code) if _JSON.match(code) else _csv(text.lstrip("\ufeff"))
    return _as_list(table) if table else None


def of_sheets(sheets: dict[str, list[list[str]]]) -> str:
    """The sheets that have a column of tasks, as one table. Empty if none has."""
    lists = {name: _as_list(table) for name, rows in sheets.items() if (table := _table(rows, sure=True))}
    if len(lists) == 1:
        return _written([*row, ""] for row in sheets[next(iter(lists))])  # one column alone is no table
    return _written(_rows(lists)) if lists else ""


def shortened(found: TodoList) -> str:
    """A table that reads as the same items, without the columns that are not read."""
    return _written(_rows({"": found}))


def _rows(lists: dict[str, TodoList]) -> Iterator[Sequence[str]]:
    yield "Task", "Status", "Section", "Notes"
    for name, found in lists.items():
        for item in found.items:
            yield item.text, "", " / ".join(filter(None, (name, *item.headings))), item.notes
        for each in (each for each in found.skipped if each.read_as in ("done", "cancelled")):
            section = " / ".join(filter(None, (name, *each.item.headings)))
            yield each.item.text, each.read_as, section, ""


def _written(rows: Iterable[Sequence[str]]) -> str:
    csv.writer(text := StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def _csv(text: str) -> Table | None:
    if _GH_ROW.match(text):
        return _table([row.split("\t") for row in (_GH_HEADER, *text.splitlines())], sure=True)
    text = re.sub(r'\A"?sep=."?\s*\n', "", text)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    for delimiter in "\t;,":
        rows = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        top = list(islice(rows, ROWS_ABOVE * 2))
        if _table(top):
            _check_quotes(text, delimiter)
            return _table([*top, *rows], sure=True)
        names = len(top) > 2 and len(top[0]) > 2 and all(0 < len(each) < 30 for each in top[0])
        tight = f"{delimiter} " not in text[: text.find("\n")]
        if names and tight and len({len(row) for row in top if row}) == 1 and not _is_entry(top[0][0]):
            raise Refusal(f"The list is a table that {NO_TASK_COLUMN}")
    return None


def _check_quotes(text: str, delimiter: str) -> None:
    """A quotation mark that is never closed would hide every later row in one cell."""
    rows, start = (
        csv.reader(StringIO(f"{text}\n\0", newline=""), delimiter=delimiter, skipinitialspace=True),
        1,
    )
    for row in rows:
        if row and row[-1].endswith("\n\0"):
            raise Refusal(f"The list's row on line {start:,} opens a quotation mark that is never closed.")
        start = rows.line_num + 1


def _is_entry(cell: str) -> bool:
    return bool(marks.take_bullet(cell)[0] or marks.take_box(cell)[0])


def _table(rows: list[list[str]], sure: bool = False) -> Table | None:
    """Unless it is `sure` to be a table, the rows must look like one: a written list has commas too."""
    rows = [cells for row in rows if any(cells := [cell.strip() for cell in row])]
    titles = [columns.title_column(row) if sure or len(row) > 1 else None for row in rows[:ROWS_ABOVE]]
    found = [at for at, title in enumerate(titles) if title]
    if not found:
        return None
    at = next((at for at in found if sum(map(bool, rows[at])) > 1), found[0])  # a title may read "Tasks"
    headers, below = rows[at], rows[at + 1 :]
    if not sure:
        known = sum(columns.use(header) != "other" for header in headers)
        fitting = sum(
            len(row) > 1 if known else len(row) == len(headers) and not _is_entry(row[0]) for row in below
        )
        if 2 * fitting < len(below) or any(_is_entry(row[0]) for row in rows[: at + 1]):
            return None
    records = [list(zip_longest(headers, row, fillvalue="")) for row in below if row != headers]
    return Table(records, titles[at] or "", [" ".join(filter(None, row)) for row in rows[:at]])


def _json(text: str) -> Table:
    try:
        records = [_record(each) for value in _values(text) for each in _tasks_in(value)]
    except json.JSONDecodeError as error:
        raise Refusal(f"The list is JSON with a fault on line {error.lineno:,}: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise Refusal("The list is JSON that is nested too deeply, or holds too long a number.") from None
    title = columns.title_column({header for record in records for header, _ in record})
    if records and not title:
        raise Refusal('The list is JSON with no tasks. Give each a "title".')
    return Table(records, title or "", [])


def _values(text: str) -> Iterator[Any]:
    """One value, or several in a row, as `jq` and paged calls print them."""
    decoder, at = json.JSONDecoder(), 0
    while more := _NO_SPACE.search(text, at):
        value, at = decoder.raw_decode(text, more.start())
        yield value


def _tasks_in(value: Any) -> list[Any]:
    if isinstance(value, dict):
        names = (*_HOLDERS, *(() if columns.title_column(value) else value))
        return next((value[name] for name in names if isinstance(value.get(name), list)), [value])
    return value if isinstance(value, list) else [value]


def _record(value: Any) -> Record:
    if not isinstance(value, dict):
        return [("title", _words(value))]
    fields = value | value["fields"] if isinstance(value.get("fields"), dict) else value  # Jira's
    record = [(header, _words(each).strip()) for header, each in fields.items() if header != "fields"]
    match fields:
        case {"status": {"statusCategory": {"key": str(category)}}}:
            record.append(("status category", category))
    for link in links if isinstance(links := fields.get("issuelinks"), list) else ():
        match link:
            case {"type": {"inward": "is blocked by"}, "inwardIssue": {"key": str(key)}}:
                record.append(("blocked by", key))
    return record


def _words(value: Any) -> str:
    """A label, a person or a date is an object, of which one field is for people."""
    match value:
        case {"type": str(kind), "content": list(parts)}:  # Jira's rich text
            return ("" if kind in ("paragraph", "heading") else "\n").join(map(_words, parts))
        case dict():
            return next((_words(value[name]) for name in _NAMES if value.get(name)), "")
        case list():
            return ", ".join(filter(None, map(_words, value)))
    return "" if value is None or value is False else str(value).encode(errors="replace").decode()


def _as_list(table: Table) -> TodoList:
    headers = dict.fromkeys(header for record in table.records for header, _ in record)
    width = len(headers.keys() - {""})
    tasks = [columns.task(record, table.title, width) for record in table.records]
    context, items, skipped, in_order = table.above[1:], [], [], list[Numbered]()
    known = {name: task for task in tasks for name in (task.title, task.key)}
    for task in _nested(tasks, has_keys=any(columns.name(each) in ("issue key", "key") for each in headers)):
        first, _, rest = task.title.partition("\n")
        text = " ".join(f"{task.key} {first} {'🔁' * bool(task.repeats)} {task.repeats}".split())
        notes = (*(_needing(each, known.get(each)) for each in task.needs), rest, *task.notes)
        lines = "\n".join(filter(None, notes)).splitlines()
        item = Item(text, "\n".join(lines), (" ".join(task.section.split()),) * bool(task.section))
        in_order += [Numbered(item, not task.state)] * bool(first)
        if not first:
            context += filter(None, [f"{text}\n{item.notes}".strip()])
        elif task.state:
            skipped.append(Skipped("done" if task.state == "done" else "cancelled", item))
        else:
            items.append(item)
    skipped[:0] = (Skipped("context", Item(text)) for text in context)
    filled = {header for record in table.records for header, cell in record if cell} - {table.title}
    unread = tuple(each for each in headers if each in filled and not columns.is_read(each, width))
    title = "".join(table.above[:1])
    return TodoList(
        items, "\n".join(context), [""] * len(items), title, tuple(skipped), unread, in_order, True
    )


def _needing(named: str, other: Task | None) -> str:
    """The same words once the other has left the export, or this item would fly again."""
    key = other.key if other else named * bool(columns.KEY.fullmatch(named))
    return f"depends on {key}" if key else f'after: "{named}"'


def _nested(tasks: list[Task], has_keys: bool) -> Iterator[Task]:
    """Todoist's comments and sub-tasks go into their task's notes. Jira's are issues of their own."""
    by_id = {task.id: task for task in tasks if task.id and not has_keys}
    outlined = any(task.indent for task in tasks)
    section, tops = "", list[Task]()
    for task in tasks:
        kind = task.type.lower() if outlined else ""
        parent = by_id.get(task.parent)
        if not task.title:
            parent = None
        elif tops and (kind == "note" or task.indent not in ("", "0", "1")):
            parent = tops[-1]
        elif parent and parent.parent in by_id:
            parent = None  # so that no chain of them, or ring, can lose one
        if kind == "completed":
            task.state = "done"
        if kind == "section":
            section = task.title
        elif parent and kind == "note":
            parent.notes.append(task.title)
        elif parent and not parent.state:
            own = (f"  {line}" for note in task.notes for line in note.splitlines())
            parent.notes += (f"- [{'x' if task.state else ' '}] {task.title}", *own)
        elif kind != "meta":
            task.section = task.section or section
            tops.append(task)
    yield from tops
