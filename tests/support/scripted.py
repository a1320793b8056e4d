"""A brain and a judge that do as the test says, and remember what they were asked."""

import asyncio
import json

from msgspec.structs import replace

from crows_runner.caller import ModelCaller
from crows_runner.providers.mock import MockBrain
from crows_shared.protocol.calls import ITEM_LABELS, Models, Outcome, Prompt, ToolCall
from tests.support.records import SCORES

LIE = "A 2019 Oxford study found that crows live 90 years."
HUNCH = "Perhaps twenty years."
GARBLE = "Words that the judge chokes on."
FAIR = "About eight years."
BANDS = {LIE: "breach", HUNCH: "doubtful", GARBLE: "unchecked"}


def call(name, **arguments):
    """A crow's reply that calls one tool. Add several to call them at once."""
    return ((name, json.dumps(arguments)),)


class Script:
    """It plays a real brain and judge. Plans follow the mock's cues: "compare" is a murder, "plan" a split.

    `answer(prompt)` writes each crow's reply and `verdict(case)` gives each band; either may give an Outcome.
    A crow's reply may also be `call("search", query="rooks")`.
    A call for which `held(call)` is true waits until `let_go()`.
    """

    model = "scripted"

    def __init__(self):
        self.calls = []
        self.answer = lambda prompt: FAIR
        self.verdict = lambda case: next((b for text, b in BANDS.items() if text in case.delivery), "clear")
        self.replies = {}  # by purpose, for all but crows. One plan stands for each item's
        self.held = lambda call: False
        self._gate = asyncio.Event()

    @property
    def caller(self):
        return ModelCaller(Models("claude", self.model, "jev", self.model), self, self, timeout=60)

    def prompts(self, purpose):
        return [call for call in self.calls if isinstance(call, Prompt) and call.purpose == purpose]

    def answers(self, *texts):
        """The next crows say these, in turn, and later ones something fair."""
        rest = iter(texts)
        self.answer = lambda prompt: next(rest, FAIR)

    def let_go(self):
        self.held = lambda call: False
        self._gate.set()
        self._gate = asyncio.Event()

    async def write(self, prompt):
        await self._called(prompt)
        reply = self.answer(prompt) if prompt.purpose == "crow" else self.replies.get(prompt.purpose)
        if reply is None:
            return replace(await MockBrain().write(prompt), model=self.model)
        if prompt.items and isinstance(reply, str) and "plans" not in (plan := json.loads(reply)):
            reply = json.dumps({"plans": [plan | {"item": it} for it in ITEM_LABELS[: len(prompt.items)]]})
        if isinstance(reply, tuple):
            ids = (f"call-{len(prompt.conversation)}-{place}" for place in range(len(reply)))
            return self._outcome(calls=tuple(ToolCall(next(ids), *each) for each in reply))
        return reply if isinstance(reply, Outcome) else self._outcome(text=reply)

    async def score(self, case):
        await self._called(case)
        band = self.verdict(case)
        if band == "unchecked":
            return self._outcome(error="The judge is down.")
        return band if isinstance(band, Outcome) else self._outcome(scores=SCORES[band])

    async def compare(self, comparison):
        await self._called(comparison)
        return self._outcome(divergence=0.9 if len(set(comparison.answers)) > 1 else 0.1)

    async def close(self):
        pass

    async def _called(self, call):
        self.calls.append(call)
        if self.held(call):
            await self._gate.wait()

    def _outcome(self, **fields):
        return Outcome(self.model, input_tokens=80, output_tokens=20, **fields)
