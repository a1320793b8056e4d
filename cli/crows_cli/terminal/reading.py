"""A list's file, and `crows run --dry-run`, which goes no further than reading it and its documents."""

import sys
from pathlib import Path

from crows_cli.agents.options import AgentOptions
from crows_cli.terminal.attaching import Choice, describe, try_out
from crows_cli.terminal.results_file import is_results
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument, count, note, print_json
from crows_shared import todo
from crows_shared.errors import Refusal
from crows_shared.files import read_text
from crows_shared.protocol.views import ItemView, ListReport
from crows_shared.settings import Settings


def read_list(file: Path) -> tuple[str, list[todo.Item]]:
    text = read_text(file)
    if is_results(text):
        raise Refusal(f"{file} holds the results of a list. Run the list itself.")
    try:
        return text, todo.parse(text)
    except Refusal as refusal:
        raise Refusal(f"{file}: {refusal.message}", refusal.status) from None


async def dry_run(
    settings: Settings, file: Path, paths: list[Path], as_json: bool, options: AgentOptions
) -> int:
    _, items = read_list(file)
    if options.repo:
        from crows_cli.agents.backlog import rehearse

        note(await rehearse(file, options))
    attached = await try_out(Choice(paths, settings.home, file, items), Screen(sys.stderr))
    if as_json:
        views = [ItemView(text=i.text, notes=i.notes, headings=i.headings, status="open") for i in items]
        for number, own in attached.named.items():
            views[number - 1].documents = tuple(each.name for each in own)
        print_json(ListReport(views, title=argument(file.name)))
        return 0
    screen, width = Screen(sys.stdout), len(str(len(items)))
    headings: tuple[str, ...] = ()
    for number, item in enumerate(items, 1):
        if item.headings != headings:
            headings = item.headings
            screen.line((" / ".join(headings) or "Other items", "bold"))
        screen.line(item.text, lead=[(f"{number:>{width + 1}}. ", "cyan")])
        if item.notes:
            screen.line((item.notes, "dim"), lead=[" " * (width + 5)])
        if number in attached.named:
            screen.line((f"With {describe(attached.named[number])}", "cyan"), lead=[" " * (width + 5)])
    if attached.shared:
        screen.line(("For every item", "bold"))
    for document in attached.shared:
        screen.line(describe([document]), lead=["  "])
    with_sources = f", with {count(len(attached.shared), 'source')}" if attached.shared else ""
    screen.line(f"{count(len(items), 'open item')}{with_sources}. Nothing was flown.")
    return 0
