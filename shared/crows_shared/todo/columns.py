"""What the columns of a tracker's export or of a spreadsheet say about one row, by their headers."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from crows_shared.todo import marks
from crows_shared.todo.marks import State

Record = list[tuple[str, str]]
"""A row's headers and cells. Jira repeats a header for each label or link."""
Use = Literal[
    "id", "status", "closed", "body", "depends", "repeats", "section", "type", "indent", "parent", "detail",
    "bookkeeping", "other",
]  # fmt: skip

NARROW = 12
"""A table of up to this many columns was made by hand, so a column that is unknown here matters too."""
TITLES = (
    *("task", "tasks", "task name", "task title", "todo", "to do", "action", "action item", "summary"),
    *("title", "card name", "aufgabe", "zusammenfassung", "titel", "tâche", "titre", "tarea", "título"),
)
VAGUE_TITLES = ("content", "subject", "item", "what", "issue", "activity", "name", "text", "description")
_USES: dict[Use, str] = {
    "id": r"(?:issue )?key|identifier|(?:issue )?number|no|#|(?:task )?id",
    "status": r"(?:task )?status(?: category)?|state(?: reason)?|progress|statut|estado",
    "closed": r"(?:is )?(?:done|completed?|checked|closed|finished|resolved|erledigt)(?: at| on| date)?"
    r"|resolution|(?:date|%) completed?|completion date",
    "body": r"(?:task |card )?description|desc|body|notes?|details|comments?|beschreibung",
    "depends": r"(?:is )?blocked by.*|depends(?: on)?|dependenc(?:y|ies)|predecessors?|prerequisites?|after"
    r"|inward issue link block(?:s|er)|outward issue link depend\w+",
    "repeats": r"repeats?|recurrence|recurring|recurs|rec|frequency",
    "section": r"section(?: column)?|list name",
    "type": r"(?:issue ?)?type",
    "indent": r"indent",
    "parent": r"parent(?: id| task)?",
    "detail": r"labels?|tags?|priority|due(?: ?date| on)?|date|deadline|milestone|components?(?: s)?"
    r"|acceptance criteria|parent summary|environment",
    "bookkeeping": r"(?:.* )?(?:ids?|uu?id|url|at|lang)|\w+ (?:order|count)|author|reporter|responsible"
    r"|(?:last |date )?(?:created|updated|modified)(?: .*)?|creator|assignees?|timezone|self|expand|urgency",
}
_PROSE = ("body", "detail", "other", "section")
KEY = re.compile(r"#?\d{1,7}|[A-Za-z][A-Za-z\d]{0,9}-\d{1,7}|[A-Za-z]{1,3}\d{1,5}")
_YES = re.compile(r"(?i)true|y|yes|ja|oui|s[ií]|1|100|(?!0001)\d{1,4}[-./]\w{1,3}[-./]\d.*")
_OPEN = re.compile(r"(?i)(?:re)?open(?:ed)?|to ?do|new|backlog|in progress")


class Task(Struct):
    title: str
    state: State = ""  # empty while it is open
    id: str = ""
    section: str = ""
    type: str = ""
    indent: str = ""
    parent: str = ""
    repeats: str = ""
    needs: list[str] = []
    notes: list[str] = []

    @property
    def key(self) -> str:
        """How people refer to it. A tracker's inner id is no such thing."""
        return reference(self.id) if KEY.fullmatch(self.id) else ""


@lru_cache(4096)
def name(header: str) -> str:
    """As in "closed at" for "closedAt", and "sprint" for Jira's "Custom field (Sprint)"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header[:100]).lower()
    return " ".join(re.findall(r"[^\W_]+|[#%]", spaced)).removeprefix("custom field ")


@lru_cache(4096)
def use(header: str) -> Use:
    return next((use for use, names in _USES.items() if re.fullmatch(names, name(header))), "other")


def title_column(headers: Iterable[str]) -> str | None:
    """The header over the tasks. One such as "Name" needs a second column that a list of tasks would have."""
    named = {name(header): header for header in headers}
    for title in (*TITLES, *VAGUE_TITLES):
        others = (use(header) for each, header in named.items() if each != title)
        if title in named and (title in TITLES or set(others) - {"id", "other", "bookkeeping"}):
            return named[title]
    return None


def is_read(header: str, width: int) -> bool:
    """The rest would cost tokens, and have an item flown again whenever the tracker touched it."""
    return use(header) != "bookkeeping" and (use(header) != "other" or width <= NARROW)


def task(record: Record, title: str, width: int) -> Task:
    cells: dict[Use, Record] = {}
    found = Task("")
    for header, cell in record:
        if header == title:
            found.title = found.title or cell
        elif cell and is_read(header, width):
            whole = cell[:-2] if cell.endswith(".0") and cell[:-2].isdigit() else cell  # as pandas writes 3
            cells.setdefault(use(header), []).append((header, cell if use(header) in _PROSE else whole))

    def values(use: Use) -> list[str]:
        return [cell for _, cell in cells.get(use, ())]

    found.state = _state(values("status"), values("closed"))
    found.section, found.type, found.indent, found.parent = (
        "".join(values(each)[:1]) for each in ("section", "type", "indent", "parent")
    )
    if ids := cells.get("id"):  # People refer to the key or number, where there is an inner id as well.
        found.id = min(ids, key=lambda pair: name(pair[0]) == "id")[1]
    needs = (each.strip() for cell in values("depends") for each in re.split(r"[,;\n]", cell))
    found.needs = [reference(each) for each in needs if _is_something(each)]
    found.repeats = next(filter(_is_something, values("repeats")), "")
    details: dict[str, list[str]] = {}
    for header, cell in (*cells.get("detail", ()), *cells.get("other", ())):
        details.setdefault(name(header), []).append(cell)
    for label, each in details.items():
        if label in ("date", "due") and each[0].lower().startswith("every "):
            found.repeats = each[0]
        else:
            found.notes.append(f"{label}: " * bool(label) + ", ".join(each))
    found.notes += values("body")
    return found


def _state(statuses: list[str], flags: list[str]) -> State:
    """A reopened issue may keep the date on which it was closed."""
    if not any(map(_OPEN.fullmatch, statuses)):
        statuses = statuses + ["done" if _YES.fullmatch(flag) else flag for flag in flags]
    return marks.row_state(statuses)


def reference(id: str) -> str:
    return f"#{id}" if id.isdigit() else id


def _is_something(cell: str) -> bool:
    return cell.lower().strip("-\u2013\u2014 ") not in ("", "no", "none", "false", "never", "n/a", "once")
