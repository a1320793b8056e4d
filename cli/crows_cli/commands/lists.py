"""Flying lists and clearing the inbox."""

from pathlib import Path
from typing import Annotated

import typer

from crows_cli.agents.options import TIMEOUT, AgentOptions
from crows_cli.commands import agent_options
from crows_cli.running import Json, ResultId, Sources, Tools, execute, refusals
from crows_shared.errors import Refusal

app = typer.Typer()


@app.command(epilog="Exit status: 0 all accepted, 1 something failed, was rejected or waits, 2 bad input.")
def run(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            readable=False,
            help="A todo list: plain lines, Markdown, Org, a tracker's export or a spreadsheet. "
            "- reads standard input.",
        ),
    ],
    yes: Annotated[
        bool,
        typer.Option(
            "--yes",
            "-y",
            help="Approve the plans, and accept clear outputs as unreviewed. Actions still ask.",
        ),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show how the list and its documents are read.")
    ] = False,
    preview: Annotated[
        bool, typer.Option("--preview", help="Only show what would fly and what would be kept, and why.")
    ] = False,
    sources: Sources = None,
    tools: Tools = None,
    crows: Annotated[
        list[str] | None, typer.Option("--crow", metavar="NAME", help="Let only this crow fly. Repeatable.")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Fly finished items anew.")] = False,
    was: Annotated[
        str, typer.Option("--was", metavar="OLD", help="Keep the results of the list with this path or id.")
    ] = "",
    outdated: Annotated[
        bool,
        typer.Option(
            "--outdated", help="Fly anew the finished items whose documents or prerequisites have changed."
        ),
    ] = False,
    anew: Annotated[
        list[str] | None,
        typer.Option("--anew", metavar="ID", help="Fly this finished or struck item anew. Repeatable."),
    ] = None,
    whole: Annotated[
        bool, typer.Option("--all", help="Go on until the list is done, or the day's money is.")
    ] = False,
    as_json: Json = False,
    repo: agent_options.Repo = None,
    agent: agent_options.Agent = None,
    check: agent_options.Check = None,
    setup: agent_options.Setup = None,
    slots: agent_options.Slots = 1,
    no_sandbox: agent_options.NoSandbox = False,
    passed: agent_options.Passed = None,
    timeout: agent_options.Timeout = TIMEOUT,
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
    options = AgentOptions(agent, repo, check, setup, slots, no_sandbox, tuple(passed or ()), timeout)
    with refusals():
        options.validate_for_list(crows or [])
        if preview and repo:
            raise Refusal("--preview does not go with --repo. --dry-run shows how the list is read.")
    if dry_run:
        from crows_cli.terminal import reading

        execute(lambda settings: reading.dry_run(settings, file, sources or [], as_json, options))
        return
    from crows_cli.terminal import flying

    execute(
        lambda settings: flying.run(
            settings,
            file,
            sources=sources or [],
            crows=crows or [],
            tools=tools or [],
            yes=yes,
            again=again,
            outdated=outdated,
            anew=anew or [],
            was=was,
            preview=preview,
            whole=whole,
            as_json=as_json,
            options=options,
        )
    )


@app.command(epilog="Exit status: 0 the new version is accepted, 1 it is not or still waits, 2 bad input.")
def revise(
    id: ResultId,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What should change.")],
    as_json: Json = False,
) -> None:
    """Have a result reworked, accepted or not.

    The crow gets its whole draft and every wish so far. You see the new version and are asked about it.
    Asking for a revision moves no trust, and earlier versions are kept.
    """
    from crows_cli.terminal import revising

    execute(lambda settings: revising.revise(settings, id, text, as_json))


@app.command(epilog="Exit status: 1 while an ask is still open.")
def review(
    as_json: Annotated[bool, typer.Option("--json", help="List the inbox as JSON, and ask nothing.")] = False,
) -> None:
    """Walk the inbox: open asks, then spot checks and other unreviewed work.

    Your y and n move each crow's trust, and "r shorter" has a result revised. Enter skips an ask, and
    Ctrl-D ends the walk. What you sent back or granted a budget then flies, and each action that you
    approved runs.
    """
    from crows_cli.terminal import reviewing

    execute(reviewing.list_inbox if as_json else reviewing.review)


@app.command()
def dismiss(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="As `crows review` shows them.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Dismiss all of them.")] = False,
) -> None:
    """Take failed, declined or cancelled work out of the inbox. Its list can still fly it again."""
    from crows_cli.terminal import undone

    execute(lambda settings: undone.dismiss(settings, ids or [], every))
