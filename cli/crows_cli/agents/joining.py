"""`crows join`: getting a command into the flock as an outside crow."""

import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from crows_cli.agents import branches, tokens, workspace
from crows_cli.agents.lander import Lander
from crows_cli.agents.options import AgentOptions
from crows_cli.agents.presets import Agent, agent_named, agent_of
from crows_cli.agents.remote import RemoteCrow
from crows_cli.agents.runner import AgentRunner, open_runner
from crows_cli.agents.work_loop import WorkLoop
from crows_cli.attach import locator, retrying, running_flock
from crows_cli.remote import RemoteOwner
from crows_cli.terminal.screen import Screen
from crows_cli.text import note
from crows_shared.errors import Refusal
from crows_shared.protocol.agent_views import TOKEN_PREFIX, Joining, Landing
from crows_shared.protocol.names import LOBBY, check_crow_name, quoted
from crows_shared.settings import Settings


class JoinOptions(NamedTuple):
    name: str
    nests: tuple[str, ...]
    command: list[str]
    folder: Path | None
    from_crows: bool
    options: AgentOptions


async def join(settings: Settings, terms: JoinOptions) -> None:
    """Whatever can be refused is refused before a crow is enrolled or its token changed."""
    check_crow_name(terms.name)
    options, agent = terms.options, _agent(terms)
    folder = None if options.repo else workspace.choose_folder(terms.folder, terms.name, settings.home)
    workspace.arguments(agent.words, folder or Path())
    url, token = running_flock(settings, "join")
    if settings.token.startswith(TOKEN_PREFIX):
        token = settings.token
    if options.repo and token.startswith(TOKEN_PREFIX):
        raise Refusal(
            "--repo needs the owner's token, since no crow's can record a check. Unset CROWS_TOKEN."
        )
    async with (
        open_runner(settings, agent, options, folder, token) as runner,
        RemoteOwner(url, token, locator(settings)) as owner,
    ):
        if folder:
            workspace.make_folder(folder)
        else:
            await runner.prove_start("", Screen(sys.stderr))
        issued = await _issue(owner, terms)
        runner.secrets.add(issued)
        reports = bool(options.repo) or agent.is_preset
        if reports and issued:
            await owner.join(terms.name, Joining(runner.terms))
        elif reports:
            note("With a crow's token, what the agent runs and spends is not recorded.")
        async with RemoteCrow(url, issued or token, locator(settings)) as crow:
            loop = WorkLoop(
                crow,
                terms.name,
                runner,
                owner=owner if reports and issued else None,
                lander=_lander(owner, runner, terms.name),
                slots=options.slots,
                from_crows=terms.from_crows,
            )
            standing = await loop.persist(crow.standing)
            if standing.name.lower() != terms.name.lower():
                raise Refusal(f"CROWS_TOKEN belongs to {standing.name}, not to {terms.name}.", 403)
            if missing := [nest for nest in terms.nests if nest not in standing.nests]:
                raise Refusal(
                    f"{standing.name} is not in {quoted(missing[0])}. Only the owner can add it.", 403
                )
            if issued:  # whoever claimed them has just lost the token
                await loop.release_leftovers()
            _describe(runner, agent)
            nests = ", ".join(standing.nests) or "no nest"
            note(f"{standing.name} waits for work in {nests}. Ctrl-C stops it.")
            await loop.run()


def _agent(terms: JoinOptions) -> Agent:
    options = terms.options
    options.validate()
    if bool(terms.command) == (options.agent is not None):
        raise Refusal("Name the agent once: with --agent claude, or as a command after `--`.")
    if options.repo and terms.folder:
        raise Refusal("With --repo each attempt has a checkout of its own. Leave out --dir.")
    return agent_of(terms.command) if terms.command else agent_named(options.agent or "")


def _lander(owner: RemoteOwner, runner: AgentRunner, name: str) -> Lander | None:
    if not (runner.checkouts and (terms := runner.terms)):
        return None

    def is_ours(landing: Landing) -> bool:
        theirs = landing.change.repository
        is_own_branch = theirs.branch == branches.for_nest(landing.nest)
        return is_own_branch and theirs.path == terms.path and landing.crow.lower() == name.lower()

    return Lander(retrying(owner), runner.checkouts, is_ours, note)


def _describe(runner: AgentRunner, agent: Agent) -> None:
    command, terms = runner.command, runner.terms
    for key in () if agent.name == "codex" else workspace.MODEL_KEYS:
        if os.environ.get(key) and key not in command.environment:
            note(f"The command does not get {key}. If it needs it, add --pass {key}.")
    place = f"a checkout of {terms.path}" if terms else command.folder
    note(f"Each request runs, in {place}: {shlex.join(command.arguments)}")
    if terms:
        note(f"Accepted work lands on a branch for its nest, such as {branches.for_nest(LOBBY)}.")


async def _issue(owner: RemoteOwner, terms: JoinOptions) -> str:
    """A new token for the crow, or none if the caller's is not the owner's and so is a crow's already."""
    try:
        return (await tokens.issue(owner, terms.name, terms.nests)).token
    except Refusal as refusal:
        if refusal.status != 403:
            raise
        return ""
