"""One run of an agent: in its folder, or in a checkout that is then committed and checked."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from crows_cli.agents import branches, workspace
from crows_cli.agents.command import CannotStart, Command, Result
from crows_cli.agents.options import AgentOptions
from crows_cli.agents.presets import Agent
from crows_cli.agents.secrets import secrets_in
from crows_cli.agents.slots import Slot
from crows_cli.home import Home
from crows_cli.repository import Checkout, Checkouts, Origin, SetupFailed
from crows_cli.sandbox import Sandbox, known_state
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument, note
from crows_shared.errors import Refusal
from crows_shared.protocol.coding import AgentRun, Repository
from crows_shared.settings import Settings

_IN_SUBFOLDER = ["/bin/sh", "-c", 'cd "$1" && shift && exec "$@"', "sh"]


class CheckoutFailed(Exception):
    """No fault of the agent's. `why` is for the flock, and `details` for this terminal."""

    def __init__(self, why: str, details: str = "") -> None:
        self.why, self.details = why, details


class AgentRunner:
    def __init__(
        self,
        agent: Agent,
        command: Command,
        secrets: set[str],
        terms: Repository[str] | None = None,
        checkouts: Checkouts | None = None,
    ) -> None:
        """With a repository, `command` is a pattern whose folder each checkout replaces."""
        self.command, self.secrets, self.terms, self.checkouts = command, secrets, terms, checkouts
        self._agent = agent

    async def prove_start(self, branch: str, screen: Screen) -> None:
        """Refuse, before anything is spent, unless the check passes on what the agent would be given."""
        assert self.checkouts and self.terms
        for notice in await self.checkouts.notices(branch):
            screen.line((notice, "yellow"))
        screen.line((f"Running the check before any work: {self.terms.check}", "dim"))
        if (ran := await self.checkouts.baseline(branch)).passed:
            return
        screen.quote(f"$ {ran.command}\n{ran.output}")
        if ran.command != self.terms.check:
            raise Refusal("The set-up fails in a fresh checkout, so nothing was started. Mend --setup.")
        raise Refusal(
            "The check fails before any work, so nothing was started. A fresh checkout has only what is "
            "committed: --setup can install the rest, and a program in your .venv needs its full path. "
            "So does other data, which CROWS_SANDBOX_READ must name too. "
            "If mending this check is the job, give --check what "
            f"passes today, or `true`, and put the note `check: {ran.command}` under the item that mends it."
        )

    async def run(self, slot: Slot) -> Result:
        """However this ends, `slot.run` holds what the agent ran, spent and changed."""
        work = slot.work
        if not (self.checkouts and work.repository):
            return await self._run_agent(slot, self.command, work.prompt)
        slot.doing = "setting up"
        try:
            async with self.checkouts.checkout(*branches.for_work(work), work.commit) as checkout:
                prompt = f"{work.prompt}\n{checkout.note}\n" if checkout.note else work.prompt
                result = await self._run_agent(slot, self._command_in(checkout), prompt)
                if not result.failure:
                    slot.doing = "checking"
                    change = await self.checkouts.change(checkout, work.subject, work.own_check)
                    slot.keep(replace(slot.run or AgentRun(), change=change))
                    slot.omissions = checkout.omissions
                return result
        except CannotStart:
            raise
        except SetupFailed as failed:
            raise CheckoutFailed(
                "The set-up command failed, so the agent was not run.", failed.message
            ) from None
        except Refusal as refusal:
            raise CheckoutFailed(f"The flock could not use its checkout. {refusal.message}") from None

    async def _run_agent(self, slot: Slot, command: Command, prompt: str) -> Result:
        slot.doing = "agent at work"
        options = self._agent.options(slot.work, command.sandbox.enabled)
        command = command._replace(arguments=[*command.arguments, *options])
        result, slot.run = await self._agent.run(
            command, prompt, slot.work.max_bytes, self.secrets, slot.keep
        )
        return result

    def _command_in(self, checkout: Checkout) -> Command:
        assert self.checkouts
        arguments = self.command.arguments
        variables = self.checkouts.imports.variables(checkout.folder) | {"PWD": str(checkout.folder)}
        if checkout.workplace != checkout.folder:
            arguments = [*_IN_SUBFOLDER, str(checkout.workplace), *arguments]
        return self.command._replace(
            arguments=arguments,
            folder=checkout.folder,
            environment=self.command.environment | variables,
            readable=checkout.readable,
            caches=checkout.caches,
            disposable=True,
            overlay=self.checkouts.trees.for_agent(self.command.arguments),
        )


def terms_of(options: AgentOptions) -> Repository[str]:
    assert options.repo and options.check
    path = str(Origin(options.repo).path)
    given = path, options.check, options.setup or ""
    if any(argument(each) != each for each in given):
        raise Refusal("--repo, --check and --setup must be valid UTF-8.")
    return Repository(*given, sandbox=not options.no_sandbox, timeout=options.timeout, passed=options.passed)


@asynccontextmanager
async def open_runner(
    settings: Settings, agent: Agent, options: AgentOptions, folder: Path | None = None, token: str = ""
) -> AsyncIterator[AgentRunner]:
    """`folder` is where the agent works if there is no repository. `token` is kept from it."""
    terms = await asyncio.to_thread(terms_of, options) if options.repo else None
    # No checkout is there yet, so a script that the command names is always the owner's copy.
    arguments = workspace.arguments(agent.words, folder or Path(os.devnull))
    sandbox = await Sandbox.open(settings, not options.no_sandbox, Path(terms.path) if terms else None)
    if folder:
        sandbox.check_folder(folder)
    passed, folder, token = (
        (*options.passed, *agent.variables),
        folder or Path(),
        token or _owners_token(settings),
    )
    environment = workspace.environment(os.environ, folder, token, passed, signs_in=not agent.variables)
    if withheld := [name for name in workspace.secret_names(os.environ) if name not in environment]:
        note(f"Withheld as secrets: {', '.join(withheld)}. If one is needed, add --pass with its name.")
    state = agent.state(environment) or known_state(environment)
    command = Command(arguments, folder, environment, options.timeout, sandbox, state=state)
    secrets = {token} | _secrets(settings, passed)
    async with AsyncExitStack() as held:
        checkouts = (
            await held.enter_async_context(open_checkouts(settings, terms, sandbox)) if terms else None
        )
        yield AgentRunner(agent, command, secrets, terms, checkouts)


@asynccontextmanager
async def open_checkouts(
    settings: Settings, terms: Repository[str], sandbox: Sandbox | None = None
) -> AsyncIterator[Checkouts]:
    """The set-up and the checks get what `--pass` names, but not the agent's own keys."""
    sandbox = sandbox or await Sandbox.open(settings, terms.sandbox, Path(terms.path))
    environment = workspace.environment(os.environ, Path(), _owners_token(settings), terms.passed)
    del environment["PWD"]
    async with Checkouts.open(terms, sandbox, environment, _secrets(settings, terms.passed)) as checkouts:
        yield checkouts


def _secrets(settings: Settings, passed: Sequence[str]) -> set[str]:
    return {_owners_token(settings), settings.token, *settings.model_keys} | secrets_in(os.environ, passed)


def _owners_token(settings: Settings) -> str:
    return settings.token if settings.url else Home(settings.home).secret("token")
