"""Bringing your own agents."""

from pathlib import Path
from typing import Any

import click

from crows_cli.agents.options import AgentOptions
from crows_cli.commands import options
from crows_shared.hosting.process import execute

app = click.Group()

_name = click.argument("name", help="The outside crow's name.")
_nests = click.option(
    "--nest",
    metavar="NEST",
    multiple=True,
    help="A nest to be in. Repeatable. A new crow's default is lobby.",
)


@app.command()
@_name
@click.argument("command", nargs=-1, help="The agent, after `--`. No shell reads it.")
@_nests
@click.option(
    "--dir",
    "folder",
    metavar="DIR",
    type=options.PATH,
    help="Where the command runs. By default, a folder of its own.",
)
@click.option("--from-crows", is_flag=True, help="Also take other crows' requests, which you have not seen.")
@options.agent
def join(
    name: str,
    command: tuple[str, ...],
    nest: tuple[str, ...],
    folder: Path | None,
    from_crows: bool,
    **agent: Any,
) -> None:
    """Work as an outside crow: run COMMAND for each request, prompt in and delivery out.

    For example: crows join Ash -- python3 agent.py, or crows join Ash --agent claude
    """
    from crows_cli.agents import joining

    coding = AgentOptions(**agent)
    terms = joining.JoinOptions(name, nest, list(command), folder, from_crows, coding)
    execute(lambda settings: joining.join(settings, terms), stopped=0)


@app.command()
@_name
@_nests
@click.option("--codex", is_flag=True, help="Print Codex's TOML, not JSON.")
def mcp(name: str, nest: tuple[str, ...], codex: bool) -> None:
    """Print the MCP client configuration for an outside crow, with a new token."""
    from crows_cli.agents import tokens

    execute(lambda settings: tokens.print_mcp(settings, name, nest, codex))


@app.command()
@_name
@_nests
def token(name: str, nest: tuple[str, ...]) -> None:
    """Print a new token for an outside crow. A new name is enrolled; an old token ends."""
    from crows_cli.agents import tokens

    execute(lambda settings: tokens.print_token(settings, name, nest))


@app.command()
@_name
def revoke(name: str) -> None:
    """End an outside crow's token. It keeps its name and its trust."""
    from crows_cli.agents import tokens

    execute(lambda settings: tokens.revoke(settings, name))
