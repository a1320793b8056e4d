"""`crows forget`: show what will go, ask, erase, and say what is out of reach."""

import glob
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from crows_cli.attach import ANSWERING, Client, attach
from crows_cli.terminal.keyboard import Keyboard
from crows_cli.terminal.reports import show
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument, count, print_json
from crows_shared.display import labels
from crows_shared.errors import Refusal
from crows_shared.protocol.views import Forget, ForgetPlan, Forgot, Search, Things
from crows_shared.settings import Settings


async def run(settings: Settings, id: str, before: str, find: str | None, *, yes: bool, as_json: bool) -> int:
    if bool(id) + bool(before) + (find is not None) != 1:
        raise Refusal("Give one of an ID, --before DATE and --find WORDS, which shows the ids.")
    if find is not None:
        await show(settings, lambda client: client.find(Search(argument(find))), _draw_found, as_json)
        return 0
    wish, screen = Forget(argument(id), _local(argument(before))), Screen(sys.stderr)
    async with attach(settings, ANSWERING) as client:
        plan = await client.preview_forget(wish)
        files = await _results_files(client, plan.lists)
        _draw_plan(screen, plan)
        if plan.counts and not yes and await Keyboard(screen).ask("Erase this for good? [y/n]") != "y":
            screen.line("Nothing is forgotten.")
            return 1
        forgot = await _forget(client, screen, wish)
    if as_json:
        print_json(forgot)
    else:
        _draw_outcome(Screen(sys.stdout), forgot, files)
    return 0 if forgot.erased else 1


def _local(date: str) -> str:
    """With this machine's zone, unless it has one. The gateway refuses what is no date."""
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(date).astimezone().isoformat()
    return date


async def _forget(client: Client, screen: Screen, wish: Forget) -> Forgot:
    """A long erasure is waited for as long as it gets on."""
    first = latest = await client.forget(wish)
    left = None
    while not latest.erased and latest.left != left:
        screen.line(f"Still to erase: {count(left := latest.left, 'text')}.")
        latest = await client.forget(wish)
    if latest is not first and latest.erased:
        first.erased, first.left, first.message = True, 0, "Forgotten, and erased from the flock's disk."
    return first


async def _results_files(client: Client, lists: list[str]) -> list[Path]:
    """Those on this machine, with their numbered copies."""
    known = await client.list_keys()
    found: list[Path] = []
    for path in (Path(known.folder, known.keys[id]) for id in lists if id in known.keys):
        with suppress(OSError, ValueError):  # an API caller's key may be any text
            for pattern in ("{}.crows.md", "{}.[0-9]*.crows.md"):
                found += sorted(path.parent.glob(pattern.format(glob.escape(path.stem))))
    return found


def _draw_found(screen: Screen, found: Things) -> None:
    if found.total:
        _draw_things(screen, found)
    else:
        screen.line("Nothing in the flock holds that.")


def _draw_plan(screen: Screen, plan: ForgetPlan) -> None:
    for heading, things in (
        (f"{labels.GOING}:", plan.going),
        (f"{labels.QUOTING}:", plan.quoting),
        (f"{labels.STAYING}. Forget it by its own id:", plan.staying),
    ):
        if things.total:
            screen.line((heading, "bold"))
            _draw_things(screen, things)
            screen.line()
    if plan.counts:
        kinds = (count(n, "other text" if kind == "text" else kind) for kind, n in plan.counts.items())
        jobs = f" Open work to call off: {plan.called_off:,}." if plan.called_off else ""
        screen.line(f"To erase: {', '.join(kinds)}.{jobs}")


def _draw_things(screen: Screen, things: Things) -> None:
    rows = [
        [each.id, each.kind, each.nest, f"{each.author}: " * (each.kind == "message") + each.excerpt]
        for each in things.things
    ]
    screen.table(["Id", "Kind", "Nest", "Text"], rows)
    if more := things.total - len(rows):
        screen.line((f"… and {more:,} more.", "dim"))


def _draw_outcome(screen: Screen, forgot: Forgot, files: list[Path]) -> None:
    screen.line((forgot.message, "" if forgot.erased else "yellow"))
    screen.line(forgot.out_of_reach)
    for path in files:
        screen.line(f"{path} may still hold it.")
    if forgot.texts:
        screen.line("A paraphrase is not recognised. Look for one with `crows forget --find WORDS`.")
