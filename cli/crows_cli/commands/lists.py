"""Flying lists and clearing the inbox."""

from pathlib import Path
from typing import Any

import click

from crows_cli.agents.options import AgentOptions
from crows_cli.commands import options
from crows_shared.errors import Refusal
from crows_shared.hosting.process import execute, refusals

app = click.Group()


@app.command(epilog="Exit status: 0 all accepted, 1 something failed, was rejected or waits, 2 bad input.")
@click.argument(
    "file",
    type=options.PATH,
    help="A todo list: plain lines, Markdown, Org, a tracker's export or a spreadsheet. "
    "- reads standard input.",
)
@click.option(
    "--yes",
    "-y",
    is_flag=True,
    help="Approve the plans, and accept clear outputs as unreviewed. Actions still ask.",
)
@click.option("--dry-run", is_flag=True, help="Only show how the list and its documents are read.")
@click.option("--preview", is_flag=True, help="Only show what would fly and what would be kept, and why.")
@options.sources
@options.tools
@click.option("--crow", "crows", metavar="NAME", multiple=True, help="Let only this crow fly. Repeatable.")
@click.option("--again", is_flag=True, help="Fly finished items anew.")
@click.option(
    "--was",
    metavar="OLD",
    default="",
    show_default=False,
    help="Keep the results of the list with this path or id.",
)
@click.option(
    "--outdated",
    is_flag=True,
    help="Fly anew the finished items whose documents or prerequisites have changed.",
)
@click.option(
    "--anew", metavar="ID", multiple=True, help="Fly this finished or struck item anew. Repeatable."
)
@click.option("--all", "whole", is_flag=True, help="Go on until the list is done, or the day's money is.")
@options.as_json
@options.agent
def run(
    file: Path,
    yes: bool,
    dry_run: bool,
    preview: bool,
    sources: tuple[Path, ...],
    tools: tuple[str, ...],
    crows: tuple[str, ...],
    again: bool,
    was: str,
    outdated: bool,
    anew: tuple[str, ...],
    whole: bool,
    as_json: bool,
    **agent: Any,
) -> None:
    """Fly a todo list. The results go beside it, in <stem>.crows.md.

    You approve the plans, then each output. Only y approves, and only n rejects; "n too long" gives the
    crow another try with that reason, and "r shorter" has it revise its draft. Anything else leaves the
    question open.

    A file that an item names goes to that item alone, if it lies under the list's folder.

    Running a list again resumes it: finished items cost nothing, and edited ones fly. So do those that were
    ticked and written again, or that repeat and are due. Ctrl-C is safe.

    With --repo, --agent and --check, a coding agent does each item in a checkout of its own. The flock runs
    the check itself, and accepted work lands on one branch for the list.
    """
    coding = AgentOptions(**agent)
    with refusals():
        coding.validate_for_list(list(crows))
        if preview and coding.repo:
            raise Refusal("--preview does not go with --repo. --dry-run shows how the list is read.")
    if dry_run:
        from crows_cli.lists import reading

        execute(lambda settings: reading.dry_run(settings, file, list(sources), as_json, coding))
        return
    from crows_cli.lists import flying

    execute(
        lambda settings: flying.run(
            settings,
            file,
            sources=list(sources),
            crows=list(crows),
            tools=list(tools),
            yes=yes,
            again=again,
            outdated=outdated,
            anew=list(anew),
            was=was,
            preview=preview,
            whole=whole,
            as_json=as_json,
            options=coding,
        )
    )


@app.command(epilog="Exit status: 0 the new version is accepted, 1 it is not or still waits, 2 bad input.")
@options.result_id
@click.argument("text", help="What should change.")
@options.as_json
def revise(id: str, text: str, as_json: bool) -> None:
    """Have a result reworked, accepted or not.

    The crow gets its whole draft and every wish so far. You see the new version and are asked about it.
    Asking for a revision moves no trust, and earlier versions are kept.
    """
    from crows_cli.inbox import revising

    execute(lambda settings: revising.revise(settings, id, text, as_json))


@app.command(epilog="Exit status: 1 while an ask is still open.")
@click.option("--json", "as_json", is_flag=True, help="List the inbox as JSON, and ask nothing.")
def review(as_json: bool) -> None:
    """Walk the inbox: open asks, then spot checks and other unreviewed work.

    Your y and n move each crow's trust, and "r shorter" has a result revised. Enter skips an ask, and
    Ctrl-D ends the walk. What you sent back or granted a budget then flies, and each action that you
    approved runs.
    """
    from crows_cli.inbox import reviewing

    execute(reviewing.list_inbox if as_json else reviewing.review)


@app.command()
@click.argument("ids", metavar="[ID]...", nargs=-1, help="As `crows review` shows them.")
@click.option("--all", "every", is_flag=True, help="Dismiss all of them.")
def dismiss(ids: tuple[str, ...], every: bool) -> None:
    """Take failed, declined or cancelled work out of the inbox. Its list can still fly it again."""
    from crows_cli.inbox import undone

    execute(lambda settings: undone.dismiss(settings, list(ids), every))
