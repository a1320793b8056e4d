"""Writing a list's text: from its items, or with more of them."""

import re
from collections.abc import Sequence
from itertools import takewhile
from textwrap import indent

from crows_shared.errors import Refusal
from crows_shared.todo import TodoList, read

_MARKED = re.compile(r"(?:[-*+•] |\*+ |\d{1,4}[.)] )?(?:\[ \] |TODO |☐ )?")


def write(todo: TodoList) -> str:
    """As Markdown, with a box on every item."""
    blocks, above, said = [todo.opening], list[str](), ""
    written = [line.lstrip("# ") for line in todo.opening.splitlines() if line.startswith("#")]
    for item, prose in zip(todo.items, todo.prose, strict=True):
        shared = len(list(takewhile(bool, map(str.__eq__, above, item.headings))))
        start = shared if shared < len(item.headings) or shared == len(above) else max(0, shared - 1)
        for depth, heading in list(enumerate(item.headings, 1))[start:]:
            if above or depth > 1 or heading not in written:
                blocks.append(f"\n{'#' * min(depth, 6)} {heading}\n")
        if prose and prose != said:
            blocks.append(f"{prose}\n")
        above, said = list(item.headings), prose
        blocks += [f"- [ ] {item.text}", indent(item.notes, "  ")]
    return re.sub(r"\n\n\n+(?=#|- \[ \])", "\n\n", "\n".join(filter(None, blocks))).strip() + "\n"


def with_items(text: str, lines: Sequence[str]) -> str:
    """At its end, and marked as its last open item is. Refuses what would not be read as those items."""
    if not lines:
        return text
    before, lines = read(text, may_be_done=True).items, [" ".join(line.split()) for line in lines]
    start = before[-1].text[:20] if before else ""
    last = next((row for row in reversed(text.splitlines()) if start and start in row), "- [ ] ")
    mark = found[0] if (found := _MARKED.match(last.lstrip())) else ""
    longer = "\n".join([text.rstrip(), *(mark + line for line in lines), ""])
    after = read(longer).items
    if len(after) != len(before) + len(lines) or after[: len(before)] != before:
        raise Refusal("At the end of this list, that would not be read as open items. Send its whole `text`.")
    return longer
