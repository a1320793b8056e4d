"""How the options for running an agent are spelt and explained."""

from pathlib import Path
from typing import Annotated

import typer

_PANEL = "Coding agents"

Agent = Annotated[
    str | None,
    typer.Option(
        "--agent",
        metavar="AGENT",
        help="claude, codex, or a command line that reads its brief on standard input.",
        rich_help_panel=_PANEL,
    ),
]
Repo = Annotated[
    Path | None,
    typer.Option(
        "--repo",
        metavar="DIR",
        readable=False,
        help="Have the agent work in checkouts of this git repository.",
        rich_help_panel=_PANEL,
    ),
]
Check = Annotated[
    str | None,
    typer.Option(
        "--check",
        metavar="COMMAND",
        help="The shell command that says whether the code works.",
        rich_help_panel=_PANEL,
    ),
]
Setup = Annotated[
    str | None,
    typer.Option(
        "--setup",
        metavar="COMMAND",
        help="A shell command that prepares each fresh checkout.",
        rich_help_panel=_PANEL,
    ),
]
Slots = Annotated[
    int, typer.Option("--slots", metavar="N", help="Attempts to run at once.", rich_help_panel=_PANEL)
]
NoSandbox = Annotated[
    bool,
    typer.Option(
        "--no-sandbox",
        help="Let the agent, set-up and checks read and write all that you can.",
        rich_help_panel=_PANEL,
    ),
]
Passed = Annotated[
    list[str] | None,
    typer.Option(
        "--pass",
        metavar="VARIABLE",
        help="Give it a withheld variable, such as an API key. Repeatable.",
        rich_help_panel=_PANEL,
    ),
]
Timeout = Annotated[
    float,
    typer.Option(
        "--timeout",
        metavar="SECONDS",
        help="The time that one run of the agent, the set-up or a check may take.",
        rich_help_panel=_PANEL,
    ),
]
