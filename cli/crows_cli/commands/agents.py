"""Bringing your own agents."""

from pathlib import Path
from typing import Annotated

import typer

from crows_cli.agents.options import TIMEOUT, AgentOptions
from crows_cli.commands import agent_options
from crows_cli.running import execute

app = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="NAME", help="The outside crow's name.", show_default=False)]
Nests = Annotated[
    list[str] | None,
    typer.Option(
        "--nest", metavar="NEST", help="A nest to be in. Repeatable. A new crow's default is lobby."
    ),
]


@app.command()
def join(
    name: Name,
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="COMMAND", help="The agent, after `--`. No shell reads it."),
    ] = None,
    nest: Nests = None,
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="Where the command runs. By default, a folder of its own."),
    ] = None,
    from_crows: Annotated[
        bool, typer.Option("--from-crows", help="Also take other crows' requests, which you have not seen.")
    ] = False,
    repo: agent_options.Repo = None,
    agent: agent_options.Agent = None,
    check: agent_options.Check = None,
    setup: agent_options.Setup = None,
    slots: agent_options.Slots = 1,
    no_sandbox: agent_options.NoSandbox = False,
    passed: agent_options.Passed = None,
    timeout: agent_options.Timeout = TIMEOUT,
) -> None:
    """Work as an outside crow: run COMMAND for each request, prompt in and delivery out.

    For example: crows join Ash -- python3 agent.py, or crows join Ash --agent claude
    """
    from crows_cli.agents import joining

    options = AgentOptions(agent, repo, check, setup, slots, no_sandbox, tuple(passed or ()), timeout)
    terms = joining.Terms(name, tuple(nest or ()), command or [], folder, from_crows, options)
    execute(lambda settings: joining.join(settings, terms), stopped=0)


@app.command()
def mcp(
    name: Name,
    nest: Nests = None,
    codex: Annotated[bool, typer.Option("--codex", help="Print Codex's TOML, not JSON.")] = False,
) -> None:
    """Print the MCP client configuration for an outside crow, with a new token."""
    from crows_cli.agents import tokens

    execute(lambda settings: tokens.print_mcp(settings, name, tuple(nest or ()), codex))


@app.command()
def token(name: Name, nest: Nests = None) -> None:
    """Print a new token for an outside crow. A new name is enrolled; an old token ends."""
    from crows_cli.agents import tokens

    execute(lambda settings: tokens.print_token(settings, name, tuple(nest or ())))


@app.command()
def revoke(name: Name) -> None:
    """End an outside crow's token. It keeps its name and its trust."""
    from crows_cli.agents import tokens

    execute(lambda settings: tokens.revoke(settings, name))
