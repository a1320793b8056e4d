"""A list's file, and `crows run --dry-run`, which goes no further than reading it and its documents."""

import os
import sys
from pathlib import Path

from crows_cli.agents.options import AgentOptions
from crows_cli.lists.results_file import is_results
from crows_cli.terminal.documents import Choice, describe, try_out
from crows_cli.terminal.keyboard import whole_input
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument, count, note, print_json
from crows_shared import todo
from crows_shared.errors import Refusal
from crows_shared.files import refusing_errors, shown
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import ItemView, ListReport
from crows_shared.settings import Settings
from crows_shared.todo import links, numbering
from crows_shared.todo.loading import MAX_EXPORT_BYTES, text_of

STANDARD_INPUT = Path("-")
NAMES_SHOWN = 3


async def read_list(file: Path, options: AgentOptions, has_run: bool = False) -> tuple[str, todo.TodoList]:
    """A list that has run may be all ticked, and only the flock knows which of its marks still matter."""
    piped = file == STANDARD_INPUT
    if piped and options.repo:
        raise Refusal("A list for --repo must be a file, after which its branch is named. Save it first.")
    name = "Standard input" if piped else str(file)
    if piped and os.isatty(0):
        note("Type or paste the list, and end it with Ctrl-D on a line of its own.")
    text = await text_of(name, await whole_input(MAX_EXPORT_BYTES) if piped else _bytes_of(file))
    if is_results(text):
        raise Refusal(f"{name} holds the results of a list. Run the list itself.")
    try:
        found = todo.read(text, may_be_done=has_run)
        if not has_run:
            links.read(found)
        return text, found
    except Refusal as refusal:
        raise Refusal(f"{name}: {refusal.message}", refusal.status) from None


def _bytes_of(file: Path) -> bytes:
    with refusing_errors(shown(str(file))), file.open("rb") as opened:
        return opened.read(MAX_EXPORT_BYTES + 1)


def tell_skipped(screen: Screen, found: todo.TodoList) -> None:
    """The start of each kind, before a run. A dry run shows it all."""
    for kind in ("done", "cancelled", "context"):
        lines = [
            line for each in found.skipped if each.read_as == kind for line in each.item.text.splitlines()
        ]
        if lines := [clip(line.strip(), 40) for line in lines if line.strip()]:
            more = f"; and {len(lines) - NAMES_SHOWN:,} more (see --dry-run)" * (len(lines) > NAMES_SHOWN)
            screen.line(("; ".join(lines[:NAMES_SHOWN]) + more, "dim"), lead=[(f"Read as {kind}: ", "dim")])
    if found.is_cut:
        screen.line((todo.CUT, "yellow"))


def _show_skipped(screen: Screen, found: todo.TodoList) -> None:
    for kind in ("done", "cancelled", "context"):
        if skipped := [each.item for each in found.skipped if each.read_as == kind]:
            screen.line((f"Read as {kind}", "bold"))
        for item in skipped:
            under = f" (under {item.headings[-1]})" if item.headings else ""
            screen.line((item.text + under, "dim"), lead=["  "])
    if any(each.read_as == "context" for each in found.skipped):
        screen.line("To fly a line that was read as context, give it a checkbox: - [ ]")
    if found.is_cut:
        screen.line((todo.CUT, "yellow"))
    if found.unread:
        screen.line((", ".join(found.unread), "dim"), lead=["Columns not read: "])


async def dry_run(
    settings: Settings, file: Path, paths: list[Path], as_json: bool, options: AgentOptions
) -> int:
    _, found = await read_list(file, options)
    items, title = found.items, found.title or argument(file.name)
    if options.repo:
        from crows_cli.agents.backlog import describe_run

        note(await describe_run(file, options))
    attached = await try_out(Choice(paths, settings.home, file, items), Screen(sys.stderr))
    linked = links.read(found)
    if as_json:
        views = [ItemView(text=i.text, notes=i.notes, headings=i.headings, status="open") for i in items]
        for view, link in zip(views, linked, strict=True):
            view.after_items = tuple(place + 1 for place in link.after)
        for number, own in attached.named.items():
            views[number - 1].documents = tuple(each.name for each in own)
        print_json(ListReport(views, title=title, left_out=found.left_out(), skipped=found.skipped))
        return 0
    screen, numbers = Screen(sys.stdout), numbering.of_open_items(found)
    width = max(map(len, numbers))
    headings: tuple[str, ...] = ()
    for number, item in enumerate(items, 1):
        if item.headings != headings:
            headings = item.headings
            screen.line((" / ".join(headings) or "Other items", "bold"))
        screen.line(item.text, lead=[(f"{numbers[number - 1]:>{width + 1}}. ", "cyan")])
        if item.notes:
            screen.line((item.notes, "dim"), lead=[" " * (width + 5)])
        after = [f"{numbers[place]}. {clip(items[place].text, 60)}" for place in linked[number - 1].after]
        after += (f'"{clip(each.text, 60)}", which is ticked' for each in linked[number - 1].ticked)
        for each in after:
            screen.line((f"After {each}", "cyan"), lead=[" " * (width + 5)])
        if number in attached.named:
            screen.line((f"With {describe(attached.named[number])}", "cyan"), lead=[" " * (width + 5)])
    _show_skipped(screen, found)
    if attached.shared:
        screen.line(("For every item", "bold"))
    for document in attached.shared:
        screen.line(describe([document]), lead=["  "])
    with_sources = f", with {count(len(attached.shared), 'source')}" if attached.shared else ""
    screen.line(f"{count(len(items), 'open item')}{with_sources}. Nothing was flown.")
    return 0
