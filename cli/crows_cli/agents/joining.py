"""`crows join`: getting a command into the flock as an outside crow."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crows_cli.agents import reasons, tokens, workspace
from crows_cli.agents.command import Command
from crows_cli.agents.remote import RemoteCrow
from crows_cli.agents.work_loop import WorkLoop
from crows_cli.attach import locator, running_flock
from crows_cli.remote import RemoteOwner
from crows_cli.sandbox import Sandbox, known_state
from crows_cli.text import note
from crows_shared.errors import Refusal
from crows_shared.protocol.agent_views import TOKEN_PREFIX
from crows_shared.protocol.names import check_crow_name, quoted
from crows_shared.settings import Settings


class Terms(NamedTuple):
    name: str
    nests: tuple[str, ...]
    command: list[str]
    folder: Path | None
    timeout: float
    from_crows: bool
    passed: tuple[str, ...] = ()
    sandboxed: bool = True


async def join(settings: Settings, terms: Terms) -> None:
    """Whatever can be refused is refused before a crow is enrolled or its token changed."""
    check_crow_name(terms.name)
    if not 0 < terms.timeout <= 10**8:
        raise Refusal("--timeout must be a number of seconds above 0.")
    folder = workspace.choose_folder(terms.folder, terms.name, settings.home)
    arguments = workspace.arguments(terms.command, folder)
    url, token = running_flock(settings, "join")
    if settings.token.startswith(TOKEN_PREFIX):
        token = settings.token
    environment = workspace.environment(os.environ, folder, token, terms.passed)
    sandbox = await Sandbox.open(settings, terms.sandboxed)
    sandbox.check_folder(folder)
    command = Command(arguments, folder, environment, terms.timeout, sandbox, state=known_state(environment))
    workspace.make_folder(folder)
    issued = await _issue(url, token, terms)
    async with RemoteCrow(url, issued or token, locator(settings)) as crow:
        secrets = {token, issued or "", settings.token, *settings.model_keys}
        secrets |= reasons.secrets_in(os.environ, terms.passed)
        loop = WorkLoop(crow, terms.name, command, terms.from_crows, secrets)
        standing = await loop.persist(crow.standing)
        if standing.name.lower() != terms.name.lower():
            raise Refusal(f"CROWS_TOKEN belongs to {standing.name}, not to {terms.name}.", 403)
        if missing := [nest for nest in terms.nests if nest not in standing.nests]:
            raise Refusal(f"{standing.name} is not in {quoted(missing[0])}. Only the owner can add it.", 403)
        for work in standing.claimed if issued else ():  # whoever claimed it has just lost the token
            with suppress(Refusal):
                await crow.release(work.id)
        for key in workspace.MODEL_KEYS:
            if os.environ.get(key) and key not in environment:
                note(f"The command does not get {key}. If it needs it, add --pass {key}.")
        note(f"Each request runs, in {folder}: {shlex.join(arguments)}")
        note(f"{standing.name} waits for work in {', '.join(standing.nests) or 'no nest'}. Ctrl-C stops it.")
        await loop.run()


async def _issue(url: str, token: str, terms: Terms) -> str | None:
    """A new token for the crow, or None if `token` is not the owner's and so is a crow's already."""
    async with RemoteOwner(url, token) as owner:
        try:
            return (await tokens.issue(owner, terms.name, terms.nests)).token
        except Refusal as refusal:
            if refusal.status != 403:
                raise
            return None
