"""The options and arguments that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

from crows_cli.agents.options import TIMEOUT

PATH = click.Path(path_type=Path, readable=False)
"""Whatever opens it says what is wrong with it."""

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
result_id = click.argument("id", help="The id that stands beside a result, also in the results file.")
tools = click.option(
    "--tool",
    "tools",
    metavar="NAME",
    multiple=True,
    help="Grant a server from CROWS_TOOLS, or web, this once. Repeatable.",
)
sources = click.option(
    "--with", "sources", type=PATH, multiple=True, help="Attach a document or a folder of them. Repeatable."
)

_AGENT = (
    click.option(
        "--repo", metavar="DIR", type=PATH, help="Have the agent work in checkouts of this git repository."
    ),
    click.option(
        "--agent",
        metavar="AGENT",
        help="claude, codex, or a command line that reads its brief on standard input.",
    ),
    click.option("--check", metavar="COMMAND", help="The shell command that says whether the code works."),
    click.option("--setup", metavar="COMMAND", help="A shell command that prepares each fresh checkout."),
    click.option("--slots", metavar="N", default=1, help="Attempts to run at once."),
    click.option(
        "--no-sandbox", is_flag=True, help="Let the agent, set-up and checks read and write all that you can."
    ),
    click.option(
        "--pass",
        "passed",
        metavar="VARIABLE",
        multiple=True,
        help="Give it a withheld variable, such as an API key. Repeatable.",
    ),
    click.option(
        "--timeout",
        metavar="SECONDS",
        default=TIMEOUT,
        help="The time that one run of the agent, the set-up or a check may take.",
    ),
)


def agent(command: Callable[..., None]) -> Callable[..., None]:
    """An option for each field of `AgentOptions`."""
    for option in reversed(_AGENT):
        command = option(command)
    return command
