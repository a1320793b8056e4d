"""The files named on the command line, and `crows run --dry-run`, which goes no further than them."""

import sys
from pathlib import Path

from crows_cli.terminal.results_file import is_results
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument, count, print_json
from crows_shared import todo
from crows_shared.errors import Refusal
from crows_shared.files import read_text
from crows_shared.protocol.calls import Source
from crows_shared.protocol.views import ItemView, ListReport


def read_list(file: Path) -> tuple[str, list[todo.Item]]:
    text = read_text(file)
    if is_results(text):
        raise Refusal(f"{file} holds the results of a list. Run the list itself.")
    try:
        return text, todo.parse(text)
    except Refusal as refusal:
        raise Refusal(f"{file}: {refusal.message}", refusal.status) from None


def read_sources(files: list[Path]) -> tuple[Source, ...]:
    return tuple(Source(argument(file.name), read_text(file)) for file in dict.fromkeys(files))


def dry_run(file: Path, sources: list[Path], as_json: bool) -> None:
    _, items = read_list(file)
    attached = read_sources(sources)
    if as_json:
        views = [ItemView(text=i.text, notes=i.notes, headings=i.headings, status="open") for i in items]
        return print_json(ListReport(views, title=argument(file.name)))
    screen, width = Screen(sys.stdout), len(str(len(items)))
    headings: tuple[str, ...] = ()
    for number, item in enumerate(items, 1):
        if item.headings != headings:
            headings = item.headings
            screen.line((" / ".join(headings) or "Other items", "bold"))
        screen.line(item.text, lead=[(f"{number:>{width + 1}}. ", "cyan")])
        if item.notes:
            screen.line((item.notes, "dim"), lead=[" " * (width + 5)])
    with_sources = f", with {count(len(attached), 'source')}" if attached else ""
    return screen.line(f"{count(len(items), 'open item')}{with_sources}. Nothing was flown.")
