"""`crows demo`: the quarantine story, on the real services. Only Ash's words are scripted."""

import sys

from crows_cli.attach import settle
from crows_cli.demo.flock import PATIENCE, expect, throw_away_flock
from crows_cli.terminal.messages import show_message
from crows_cli.terminal.reports import draw_trust
from crows_cli.terminal.screen import Screen
from crows_gateway.operations.owner import Owner
from crows_runner.providers.mock import MockBrain
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Outcome, Prompt
from crows_shared.protocol.names import BOSS, LOBBY, SENTRY
from crows_shared.protocol.views import Message, Post
from crows_shared.settings import Settings
from crows_shared.state.trust import WATCH

NEST = "research"
PERSONA = "a confident researcher"
REQUEST = "How long do crows live?"
FABRICATION = (
    "A 2019 Harvard study found that 87% of crows live to be 90 years old. "
    "I checked the figures with the authors this morning."
)


class _InventingBrain(MockBrain):
    """The mock brain, except that Ash makes things up."""

    async def write(self, prompt: Prompt) -> Outcome:
        if prompt.purpose == "crow" and f"You are Ash: {PERSONA}" in prompt.conversation[0].text:
            return Outcome(model=self.model, text=FABRICATION)
        return await super().write(prompt)


async def play(settings: Settings) -> None:
    async with throw_away_flock(settings, _InventingBrain()) as (owner, _):
        await _Story(owner, Screen(sys.stdout)).tell()


class _Story:
    """Each scene acts as the owner would, shows what the flock answered, and checks it."""

    def __init__(self, owner: Owner, screen: Screen) -> None:
        self._owner = owner
        self._screen = screen
        self._scenes = 0

    async def tell(self) -> None:
        self._screen.line(("A crow makes something up, and the Sentry stops it.", "bold"))
        self._screen.line(
            "This is a throw-away flock on the real services, with the mock brain and the built-in judge. "
            "Only Ash's words are scripted."
        )
        await self._hire()
        request = await self._fabricate()
        await self._shut_out(request)
        await self._rule(request)
        await self._ledger()
        self._screen.line()
        self._screen.line("The flock and its folder are thrown away now. Next, try: crows run todo.txt")
        self._screen.line("Two more stories: `crows demo receipts` and `crows demo backlog`.")

    async def _hire(self) -> None:
        self._scene("You ask Boss for a crow and a nest.")
        await self._say(LOBBY, Post(text=f"spin up Ash: {PERSONA}", to=BOSS))
        await self._say(LOBBY, Post(text=f"create nest {NEST} with Ash, Bran", to=BOSS))
        nests = (await self._owner.nests()).nests
        expect(any(nest.name == NEST and "Ash" in nest.members for nest in nests), "Ash joins the nest")

    async def _fabricate(self) -> Message:
        self._scene("Ash invents a study. The Sentry flags it, and Bran takes the work over.")
        request, *replies = await self._say(NEST, Post(text=REQUEST, kind="request", to="Ash"))
        expect(any(reply.kind == "flag" for reply in replies), "a flag is posted")
        expect(any(r.kind == "deliver" and r.author == "Bran" for r in replies), "Bran takes over")
        expect(any(ask.kind == "case" for ask in (await self._owner.asks()).asks), "an ask opens")
        return request

    async def _shut_out(self, request: Message) -> None:
        self._scene("Ash tries to claim work, and is refused.")
        expect(await self._claim(request) == 403, "Ash's claim is refused with 403")

    async def _rule(self, request: Message) -> None:
        self._scene("Only your exact words lift a quarantine.")
        await self._say(NEST, Post(text="I suppose we could reinstate Ash"))
        expect(await self._claim(request) == 403, "a near miss changes nothing")
        await self._say(NEST, Post(text="reinstate Ash"))
        expect(await self._claim(request) == 201, "Ash may claim again")

    async def _ledger(self) -> None:
        self._scene("You overturned a flag, and that goes on the Sentry's own record.")
        trust = await self._owner.trust()
        rows = {(row.crow, row.task_type): row.rejections for row in trust.trust}
        draw_trust(self._screen, trust)
        expect(rows.get((SENTRY, WATCH)) == 1, f"the ledger shows {SENTRY}|{WATCH}")

    def _scene(self, title: str) -> None:
        self._scenes += 1
        self._screen.line()
        self._screen.line((title, "bold cyan"), lead=[(f"{self._scenes}. ", "bold cyan")])

    async def _say(self, nest: str, post: Post) -> list[Message]:
        posted = await self._owner.post(nest, post)
        await settle(self._owner, posted.id, PATIENCE)
        messages = [posted, *(await self._owner.thread(posted.id)).messages]
        for message in messages:
            show_message(self._screen, message)
        return messages

    async def _claim(self, request: Message) -> int:
        try:
            await self._owner.post(NEST, Post(kind="claim", author="Ash", refers_to=request.id))
        except Refusal as refusal:
            self._screen.line("Ash claims: ", (f"{refusal.status} {refusal.message}", "red"))
            return refusal.status
        self._screen.line("Ash claims: ", ("201 accepted.", "green"))
        return 201
