"""`crows run --repo`: the command that follows a list also runs its coding agent, and lands its work."""

import asyncio
import re
import shlex
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from crows_cli.agents import branches, workspace
from crows_cli.agents.lander import Lander, try_lock
from crows_cli.agents.options import AgentOptions
from crows_cli.agents.presets import Agent, agent_named
from crows_cli.agents.remote import RemoteCrow
from crows_cli.agents.runner import AgentRunner, open_runner, terms_of
from crows_cli.agents.slots import label
from crows_cli.agents.work_loop import WorkLoop
from crows_cli.attach import PAST_ALL_NEWS, Client, address, is_private, locator
from crows_cli.inbox.landing import from_here
from crows_cli.remote import RemoteOwner
from crows_cli.repository import BranchInUse
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument, count
from crows_shared.errors import Refusal
from crows_shared.protocol.coding import Repository
from crows_shared.protocol.names import check_crow_name
from crows_shared.protocol.views import Enrolment, ListOrder, Progress
from crows_shared.settings import Settings

LONGEST_BACKOFF = timedelta(minutes=16)
"""A rest that ends later than this is until a time that the agent stated."""
LONGEST_REST = timedelta(hours=12)
_SCRIPT = re.compile(r"[\w./][\w./-]*\.[a-z]+")
_FOR_ONE_RUN = ("--again", "--outdated", "--json")


class Backlog:
    def __init__(self, settings: Settings, file: Path, runner: AgentRunner, name: str, slots: int) -> None:
        assert runner.checkouts and runner.terms
        self.news: list[str] = []
        self._settings, self._file, self._name, self._slots = settings, file, name, slots
        self._runner, self._checkouts, self._terms = runner, runner.checkouts, runner.terms
        self._working: tuple[WorkLoop, Lander] | None = None
        self._rests_until = datetime.now(UTC)

    async def prepare(self, client: Client, order: ListOrder, screen: Screen) -> ListOrder:
        """`order` for the agent's crow. It is refused, with nothing spent, unless the check passes."""
        crows = {crow.name.lower(): crow for crow in (await client.crows()).crows}
        if (crow := crows.get(self._name.lower())) and crow.origin != "outside":
            raise Refusal(f"{crow.name} is a built-in crow. Give the agent's crow another name with --crow.")
        if crow and crow.quarantined:
            raise Refusal(f"{crow.name} is in quarantine. `crows review` shows its case, and takes a ruling.")
        id = order.id
        earlier = (await client.progress(id, after=PAST_ALL_NEWS)).repository if id else None
        branch = self._branch(earlier, screen)
        await self._runner.prove_start(branch, screen)
        self._name = crow.name if crow else await self._enrol(client)
        at_once = f", {self._slots} items at a time" * (self._slots > 1)
        screen.line(f"{self._name} does the work{at_once}. What is accepted lands on ", (branch, "bold"), ".")
        if id and not earlier and (unchanged := await _answered_in_words(client, id)):
            again = f"{count(len(unchanged), 'item')} with an answer and no change will be done again."
            screen.line((f"This list last ran without --repo. {again}", "yellow"))
            order = replace(order, anew=(*order.anew, *unchanged))
        words = (argument(word) for word in sys.argv[1:] if word not in _FOR_ONE_RUN)
        command = from_here() + shlex.join(["crows", *words])
        terms = replace(self._terms, branch=branch, command=command)
        return replace(order, crows=(self._name,), repository=terms)

    def _branch(self, earlier: Repository[str] | None, screen: Screen) -> str:
        """A list keeps its branch, also when its file has moved with the flock."""
        if earlier and earlier.path != self._terms.path:
            was = f"This list last ran in {earlier.path}. Only --again repeats what it finished there."
            screen.line((was, "yellow"))
        elif earlier and not self._checkouts.origin.tip(earlier.branch):
            gone = f"There is no branch {earlier.branch} now. Finished items stay done: --again repeats them."
            screen.line((gone, "yellow"))
        return earlier.branch if earlier else branches.for_list(self._file, self._terms.path)

    async def _enrol(self, client: Client) -> str:
        """In no chat nest, and with no token: while a crow holds one, lists wait for a real brain."""
        try:
            name = (await client.enrol(Enrolment(self._name, (), "a coding agent"))).name
        except Refusal as refusal:
            raise Refusal(f"{refusal.message} Give the agent's crow another name with --crow.") from None
        await client.revoke(name)
        return name

    @asynccontextmanager
    async def worked_on(self, client: Client, nest: str) -> AsyncIterator[None]:
        """The agent takes the list's work for as long as the block runs."""
        reach = *address(self._settings), None if is_private(client) else locator(self._settings)
        lander = Lander(client, self._checkouts, lambda landing: landing.nest == nest, self.news.append)
        async with RemoteOwner(*reach) as owner, RemoteCrow(*reach).acting_as(self._name) as crow:
            loop = WorkLoop(
                crow,
                self._name,
                self._runner,
                owner=owner,
                lander=lander,
                nest=nest,
                slots=self._slots,
                say=self.news.append,
            )
            self._working = loop, lander
            await loop.release_leftovers()
            try:
                async with asyncio.TaskGroup() as tasks:
                    working = tasks.create_task(loop.run())
                    yield
                    with suppress(BranchInUse):  # the owner has been told
                        await lander.finish()
                    working.cancel()
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None

    def doing(self) -> list[str]:
        """What each slot is doing, and what is landing."""
        if not self._working:
            return []
        loop, lander = self._working
        slots = [f"{label(slot.work.subject)}: {slot.doing}, {slot.seconds:,.0f} s" for slot in loop.busy]
        return [*slots, lander.doing] if lander.doing else slots

    def is_moving(self, progress: Progress) -> bool:
        """Whether a landing is under way, or the agent rests until a stated time within reach."""
        now = datetime.now(UTC)
        for wait in progress.waits:
            is_stated = wait.who == self._name and LONGEST_BACKOFF < wait.next_try - now < LONGEST_REST
            if is_stated and wait.next_try != self._rests_until:
                self._rests_until = wait.next_try
                self.news.append(f"{self._name} rests until {wait.next_try.astimezone():%H:%M}.")
        resting = now < self._rests_until and self._settings.patience == Settings().patience
        return resting or bool(self._working and self._working[1].doing)


async def _answered_in_words(client: Client, id: str) -> list[str]:
    """These would otherwise count as done, with nothing on the branch."""
    return [each.id for each in (await client.report(id)).items if each.output and not each.branch]


@asynccontextmanager
async def open_backlog(
    settings: Settings, file: Path, options: AgentOptions, crows: tuple[str, ...]
) -> AsyncIterator[Backlog]:
    """Whatever needs no flock is refused before one is started."""
    agent = agent_named(options.agent or "")
    check_crow_name(name := crows[0] if crows else crow_name(agent))
    with file.open("rb") as held:
        if not try_lock(held.fileno()):  # the second would take the first's claims for a crash's
            raise Refusal(f"Another `crows run` is working through {file}. For more at once, use --slots.")
        async with open_runner(settings, agent, options) as runner:
            yield Backlog(settings, file, runner, name, options.slots)


def crow_name(agent: Agent) -> str:
    """One for each preset. Other commands share a name, and so their trust, only if they are the same."""
    if agent.is_preset:
        return agent.name.capitalize()
    script = next((Path(word).stem for word in agent.words[1:] if _SCRIPT.fullmatch(word)), "")
    name = branches.slug(script or Path(agent.name).stem, 20).lstrip("0123456789-") or "agent"
    return f"{name.capitalize()}-{branches.digest(shlex.join(agent.words))[:6]}"


async def describe_run(file: Path, options: AgentOptions) -> str:
    """What a run would do. Nothing is run, and the repository is only read."""
    agent, terms = agent_named(options.agent or ""), terms_of(options)
    workspace.arguments(agent.words, Path(terms.path))
    setup = f"prepared by `{terms.setup}` and " * bool(terms.setup)
    return (
        f"{shlex.join(agent.words)} would do {count(options.slots, 'item')} at a time in checkouts of "
        f"{terms.path}, {setup}checked by `{terms.check}`. "
        f"Accepted work would land on {branches.for_list(file, terms.path)}."
    )
