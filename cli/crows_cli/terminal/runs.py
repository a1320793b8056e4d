"""A coding agent's run in the terminal: its change, the flock's checks, and what it ran and spent."""

from crows_cli.terminal.screen import GUTTER, Screen, Span
from crows_cli.text import count
from crows_shared.display import diffs, results, runs
from crows_shared.protocol.coding import Ran
from crows_shared.protocol.views import ChangeView, ListReport, RunView

_STYLES: dict[diffs.LineKind, str] = {"added": "green", "removed": "red", "hunk": "cyan", "note": "dim"}


def show_run(screen: Screen, run: RunView | None, id: str, dollars: float = 0, outputs: bool = True) -> None:
    """The checks come last, next to the question, where a long diff cannot push them off the screen."""
    if run is None:
        return
    _show_commands(screen, run)
    if change := run.change:
        _show_change(screen, change)
        for check in change.checks:
            show_check(screen, check, runs.gist(check) if outputs else "")
    spent = f"The agent reported {runs.dollars(dollars)} for this item. " if dollars else ""
    screen.detail(f"{spent}For every run, whole: crows receipts {id}")


def show_whole_run(screen: Screen, run: RunView, number: int) -> None:
    screen.line((" · ".join([f"Run {number}", *runs.spent(run)]), "bold"))
    _show_commands(screen, run)
    if change := run.change:
        _show_change(screen, change)
        for check in change.checks:
            show_check(screen, check, check.output)


def show_take(screen: Screen, report: ListReport) -> None:
    if warning := results.before_taking(report):
        screen.line((warning, "yellow"))
    if report.take:
        screen.command("To take the work: ", report.take)


def _show_commands(screen: Screen, run: RunView) -> None:
    if run.commands:
        last = f", of which the last {len(run.commands)}" * bool(run.earlier_commands)
        screen.detail(f"The agent ran {count(len(run.commands) + run.earlier_commands, 'command')}{last}:")
    for each in run.commands:
        mark: Span = ("ok     ", "green") if each.passed else ("failed ", "red")
        screen.line(each.command, lead=[GUTTER, mark], repeat=True)
        if each.output.strip():
            screen.line((each.output.strip("\n"), "dim"), lead=[GUTTER, GUTTER], repeat=True)
    if run.denied:
        screen.detail("The agent was denied:", "yellow")
        screen.quote("\n".join(run.denied))


def _show_change(screen: Screen, change: ChangeView) -> None:
    for file in diffs.files(change.diff):
        if file.name:
            screen.line((file.name, "bold"), lead=[("  ┌ ", "dim")], repeat=True)
        spans: list[Span] = []
        for kind, line in file.lines:
            spans += ["\n", (line, _STYLES.get(kind, ""))]
        if spans:
            screen.line(*spans[1:], lead=[GUTTER], repeat=True)
    screen.detail(f"Change on {change.branch}:", "")
    screen.quote(change.summary)
    if change.files_left_out:
        screen.detail(runs.left_out(change), "yellow")
    screen.command("  The whole diff: ", change.command)
    if change.own_edits:
        screen.detail(f"{runs.OWN_EDITS}:", "bold yellow")
        screen.quote(change.own_edits)


def show_check(screen: Screen, check: Ran, output: str) -> None:
    result = ("  Check passed: ", "green") if check.passed else ("  Check FAILED: ", "bold red")
    screen.line(check.command, lead=[result])
    if output.strip():
        screen.quote(output)
