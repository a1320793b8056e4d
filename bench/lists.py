"""Processor time to read a list of each form: at the limit on items, and at ten times that."""

import json
import time

from bench.rig import table
from crows_shared import todo

SIZES = (5_000, 50_000)
FORMS = {
    "Checkboxes": ("", "- [ ] Write note {0} for the fair\n"),
    "Plain lines": ("", "Write note {0} for the fair\n"),
    "Org": ("", "* TODO Write note {0}\nfor the fair\n"),
    "A heading, context and a done entry to each item": (
        "",
        "## P{0}\n\nAim {0}.\n\n- [ ] a{0}\n- [x] b{0}\n",
    ),
    "CSV": ("Summary,Issue key,Status,Labels,Description\n", "Write note {0},P-{0},Open,fair,words\n"),
    "JSON Lines": (
        "",
        "{" + json.dumps({"title": "Write note {0}", "state": "OPEN", "body": "words"}) + "}\n",
    ),
}


def seconds(head, entry, size):
    text = head + "".join(map(entry.format, range(size)))
    start = time.process_time()
    assert len(todo.parse(text)) == size
    return time.process_time() - start


if __name__ == "__main__":
    todo.MAX_BYTES = todo.MAX_LINES = todo.MAX_ITEMS = 10**9
    todo.parse("- compile the patterns")
    taken = {name: [seconds(*form, size) for size in SIZES] for name, form in FORMS.items()}
    rows = ([name, few, many, many / few] for name, (few, many) in taken.items())
    table(["Form", *(f"{size:,} items, s" for size in SIZES), "Ratio"], *rows)
