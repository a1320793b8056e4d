"""`crows run`: send a list, follow it until nothing more can happen, and write its results."""

import asyncio
import sys
from contextlib import AsyncExitStack, nullcontext, suppress
from pathlib import Path

from crows_cli.agents.options import AgentOptions
from crows_cli.attach import FLYING, REPORTING, Client, attach, is_private, latest_seq
from crows_cli.lists import previewing
from crows_cli.lists.keys import with_key, with_piped_key
from crows_cli.lists.narrator import Narrator, spend_of
from crows_cli.lists.outdated import to_fly_anew, what_was_kept
from crows_cli.lists.reading import STANDARD_INPUT, read_list, tell_skipped
from crows_cli.lists.renaming import go_on_from
from crows_cli.lists.results_file import ResultsFile
from crows_cli.terminal.actions import still_waiting
from crows_cli.terminal.documents import Choice, describe, hand_in
from crows_cli.terminal.following import held_by_budgets
from crows_cli.terminal.notes import proposed_notes
from crows_cli.terminal.runs import show_take
from crows_cli.terminal.screen import PAUSED, Screen, styled
from crows_cli.terminal.waiting import Waiting
from crows_cli.text import argument, count, dollars, print_json
from crows_shared.display import results
from crows_shared.display.model_names import describe_models
from crows_shared.errors import Refusal
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import ListOrder, ListReport, Progress
from crows_shared.settings import Settings
from crows_shared.todo import numbering

LAST_LOOK = 3
"""Seconds that a stopped command waits for the results so far."""
UNFINISHED_SHOWN = 10


async def run(
    settings: Settings,
    file: Path,
    *,
    sources: list[Path],
    crows: list[str],
    tools: list[str],
    yes: bool,
    again: bool,
    outdated: bool,
    anew: list[str],
    was: str,
    preview: bool,
    whole: bool,
    as_json: bool,
    options: AgentOptions,
) -> int:
    has_run = file != STANDARD_INPUT and file.is_file() and ResultsFile(file).is_sealed()
    text, found = await read_list(file, options, has_run)
    items, piped = found.items, file == STANDARD_INPUT
    choice = Choice(sources, settings.home, file, items)
    order = ListOrder(
        text=text,
        title="" if piped else argument(file.name),
        crows=tuple(map(argument, crows)),
        tools=tuple(map(argument, tools)),
        yes=yes,
        again=again,
        anew=tuple(map(argument, anew)),
        all=whole,
    )
    results_file, screen = None if piped else ResultsFile(file), Screen(sys.stderr)
    if results_file and not preview:
        results_file.check()
    tell_skipped(screen, found)
    async with AsyncExitStack() as held:
        backlog = None
        if options.repo:
            from crows_cli.agents.backlog import open_backlog

            backlog = await held.enter_async_context(open_backlog(settings, file, options, order.crows))
        client = await held.enter_async_context(
            attach(settings, (*REPORTING, "tool-runner") if preview else FLYING)
        )
        attached = await hand_in(client, choice, screen)
        numbers = numbering.of_open_items(found) if attached.named else []
        for number, own in attached.named.items():  # no option names these, and `--yes` shows no plan
            screen.line(
                f"{describe(own)} {'goes' if len(own) == 1 else 'go'} with item {numbers[number - 1]}: ",
                (clip(items[number - 1].text, 60), "dim"),
            )
        order.documents, order.item_documents = attached.ids, attached.item_ids
        order = await (with_piped_key(client, order, items) if piped else with_key(client, order, file))
        order = await go_on_from(client, order, None if piped else file, items, was, screen)
        if outdated or not preview:
            order.anew += await to_fly_anew(client, order, screen, outdated)
        if preview:
            return await previewing.show(client, order, as_json)
        if backlog:
            order = await backlog.prepare(client, order, screen)
        if order.id:
            order.anew += await previewing.announce(client, order, screen)
        status, since = await client.status(), await latest_seq(client)
        id = (await client.run_list(order)).id
        waiting = Waiting(screen, settings.patience)
        narrator = Narrator(client, screen, id, yes, as_json, set(status.quarantined), waiting, backlog)
        try:
            if is_private(client) and not (backlog and status.models and status.models.brain == "mock"):
                screen.line((describe_models(status.models), "dim"))
            async with backlog.worked_on(client, id) if backlog else nullcontext():
                progress = await narrator.follow(since)
        except (asyncio.CancelledError, OSError):  # stopped, or its terminal or pipe has gone
            narrator.pass_on_news()
            await _stop_early(client, screen, id, results_file, as_json, bool(backlog) or is_private(client))
            raise
        except Refusal as refusal:
            if backlog and results_file and refusal.status < 500:  # it is the agent that could not go on
                results_file.write(await client.report(id))
            raise
        finally:
            screen.clear_status()
            narrator.pass_on_news()
        report = await client.report(id)
        if results_file:
            results_file.write(report)
        proposed = await proposed_notes(client)
        if waiting.too_long:
            needs_us = bool(backlog) or is_private(client)
            screen.line((waiting.why_it_stops(needs_us, "Run the list again to go on."), "yellow"))
    to_pipe = piped and not sys.stdout.isatty()  # a terminal has shown the outputs already
    if as_json:
        print_json(report)
    elif to_pipe:
        sys.stdout.write(results.render(report))
    if progress.trouble:
        raise Refusal(progress.trouble)
    summary = screen if as_json or to_pipe else Screen(sys.stdout)
    _sum_up(summary, report, progress, narrator.quarantined)
    if proposed:
        summary.line(proposed)
    if results_file:
        summary.line("Results: ", (str(results_file.path), "bold"))
    elif not (as_json or to_pipe):
        summary.line("To save the results, run it again with `> results.md`. Finished items cost nothing.")
    show_take(summary, report)
    return 0 if all(item.status == "accepted" or item.struck for item in report.items) else 1


async def _stop_early(
    client: Client, screen: Screen, id: str, file: ResultsFile | None, as_json: bool, needs_us: bool
) -> None:
    with suppress(TimeoutError):
        report = await asyncio.wait_for(client.report(id), LAST_LOOK)
        if file:
            file.write(report)
        screen.clear_status()
        if as_json:
            print_json(report)
        next_step = "Run it again to go on." if needs_us else "The flock flies on without you."
        saved = f" The results so far are in {file.path}." if file else ""
        screen.line(f"Stopped.{saved} {next_step}")


def _sum_up(screen: Screen, report: ListReport, progress: Progress, quarantined: set[str]) -> None:
    screen.line()
    unfinished = [item for item in report.items if item.status != "accepted"]
    for item in unfinished[:UNFINISHED_SHOWN]:
        screen.line(
            clip(item.text, 200),
            (f"\n{item.note}" if item.note else "", "dim"),
            lead=[styled(results.standing(item)), "  "],
        )
    if len(unfinished) > UNFINISHED_SHOWN:
        screen.line((f"and {len(unfinished) - UNFINISHED_SHOWN:,} more", "dim"))
    mock = " on the mock brain" if any(item.mock for item in report.items) else ""
    spent = f" This run spent {spend_of(progress)}{mock}." * bool(progress.tokens or not progress.repository)
    if reported := sum(item.dollars for item in report.items):
        spent += f" The agent reported {dollars(reported)} for these items."
    screen.line((f"{results.tally(report.items)}.", "bold"), spent)
    if kept := what_was_kept(report.items):
        screen.line((kept, "yellow"))
    if progress.paused and unfinished:
        screen.line((PAUSED, "yellow"))
    if any(not item.id for item in unfinished):
        screen.line("With --all, one run takes every item.")
    if budgets := [ask for ask in progress.asks if ask.kind == "budget"]:
        screen.line((held_by_budgets(budgets), "yellow"))
    if calls := [ask for ask in progress.asks if ask.kind == "action"]:
        screen.line((still_waiting(calls), "yellow"))
    if len(progress.asks) > len(budgets) + len(calls):
        screen.line(
            f"{count(len(progress.asks) - len(calls), 'ask')} left open: "
            "run the list again, or use `crows review`."
        )
    if quarantined:
        names = ", ".join(sorted(quarantined))
        screen.line((f"In quarantine: {names}.", "yellow"), ' `crows say "reinstate NAME"` lifts one.')
    if any(item.status == "accepted" for item in report.items):
        screen.line(('To have a result reworked: crows revise ID "what should change"', "dim"))
