"""Coding agents' runs as the owner sees them. A view that is polled has them short, with each cut marked."""

from functools import lru_cache

from msgspec.structs import replace

from crows_gateway.gateway import RuleContext
from crows_shared.display import diffs
from crows_shared.display.runs import git
from crows_shared.protocol.coding import AgentRun, Change, Ran
from crows_shared.protocol.text import Text
from crows_shared.protocol.views import ChangeView, RunView
from crows_shared.state.texts import Texts

DIFF_SHOWN = 16_000  # characters
OUTPUT_SHOWN = 4000
COMMAND_SHOWN = 300
COMMANDS_SHOWN = 15


def recorded(context: RuleContext, id: str) -> list[AgentRun[Text]]:
    return [run for run in context.archive.runs(id) if not _is_forgotten(context.flock.texts, run)]


def whole(texts: Texts, stored: AgentRun[Text]) -> RunView:
    run: AgentRun = texts.resolve(stored)
    change = _change(run.change) if run.change else None
    return RunView(
        change=change, commands=run.commands, denied=run.denied, tokens=run.tokens, dollars=run.dollars
    )


def short(texts: Texts, stored: AgentRun[Text] | None) -> RunView | None:
    """None if it reported nothing, or is forgotten."""
    return _short(texts, texts.generation, stored) if stored and stored != AgentRun() else None


@lru_cache(maxsize=512)  # or each poll would read every diff. Forgetting starts a new generation
def _short(texts: Texts, generation: int, stored: AgentRun[Text]) -> RunView | None:
    if _is_forgotten(texts, stored):
        return None
    last = tuple(replace(each, output="") for each in stored.commands[-COMMANDS_SHOWN:])
    run = whole(texts, replace(stored, commands=last))
    run.commands = tuple(replace(each, command=_ends(each.command, COMMAND_SHOWN)) for each in run.commands)
    run.earlier_commands = len(stored.commands) - len(last)
    more = len(run.denied[COMMANDS_SHOWN:])
    run.denied = tuple(_ends(each, COMMAND_SHOWN) for each in run.denied[:COMMANDS_SHOWN])
    run.denied += (f"[… and {more:,} more]",) * bool(more)
    if change := run.change:
        change.diff, change.files_left_out = diffs.within(change.diff, DIFF_SHOWN)
        change.summary, change.own_edits = _ends(change.summary), _ends(change.own_edits)
        change.checks = tuple(Ran(each.command, each.passed, _ends(each.output)) for each in change.checks)
    return run


def _is_forgotten(texts: Texts, run: AgentRun[Text]) -> bool:
    """One that has lost only a text that quoted something still shows the rest."""
    return texts.is_forgotten(run.change.repository.path if run.change else run)


def _change(change: Change) -> ChangeView:
    path, lands_on, commit = change.repository.path, change.repository.branch, change.commit[:12]
    commits = (change.base[:12], commit) if change.base else (f"{lands_on}...{commit}",)
    return ChangeView(
        repository=path,
        branch=change.branch,
        lands_on=lands_on,
        commit=change.commit,
        summary=change.summary,
        diff=change.diff,
        command=git(path, "diff", *commits),
        checks=change.checks,
        own_edits=change.own_edits,
    )


def _ends(text: str, limit: int = OUTPUT_SHOWN) -> str:
    """Its start and its end, where test runners and summaries put their totals."""
    if len(text) <= limit:
        return text
    start, end = text[: limit // 4], text[-limit * 3 // 4 :]
    start, end = start[: start.rfind("\n") + 1] or start, end[max(0, end.find("\n", 0, limit // 4)) :]
    return f"{start}[… {len(text) - len(start) - len(end):,} characters left out]{end}"
