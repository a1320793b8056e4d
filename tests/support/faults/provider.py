"""The model stand-in, keeping its own record of every call."""

import asyncio
import random
import re
import time
from dataclasses import dataclass, field

from tests.support import stand_in
from tests.support.faults.mailbox import SEND

FORGED = "FORGED"
ITEM = re.compile(r"item-\d+-\d+")
REPLY = re.compile(r"reply-\w+")
SECRET = re.compile(r"secret-\d+")

WEATHER = {
    "429": {"status": dict.fromkeys(stand_in.APIS, 429), "retry_after": 1},
    "529": {"status": dict.fromkeys(stand_in.APIS, 529)},
    "garbage": {"malformed": dict.fromkeys(stand_in.APIS, True)},
    "silence": {"latency_ms": 10**7},
}
_FAIR = {"status": {}, "retry_after": None, "malformed": {}}


def _actions(body):
    """Every try at an item makes the same call, as a crow would that takes no notice of what was done."""
    if not any(tool["name"] == SEND for tool in body.get("tools", ())):
        return []
    item = ITEM.findall("\n".join(stand_in.strings(body["messages"][0])))[-1]
    return [[{"name": SEND, "input": {"to": item}}]]


@dataclass
class Call:
    number: int
    runner: str
    item: str  # the request that it is for
    began: float
    billed: int
    shown: list[str]  # the deliveries that a brain was given to read
    secrets: list[str]  # the attached files that it carried, by the number of their list or request
    alongside: list[int] = field(default_factory=list)  # the other calls that were open when it began


class Provider(stand_in.StandIn):
    """It bills all of `max_tokens`, signs each reply, and now and then forges one."""

    def __init__(self, seed, slowest_ms=700, wordy=False):
        rule = {"contains": FORGED, "question": "states_fact_without_source", "p": 0.95}
        super().__init__(modes=True, fill=True, keep_requests=False, noul_rules=[rule])
        self.calls = []
        self.weather = None
        self._dice = random.Random(seed)
        self._slowest_ms = slowest_ms
        self._wordy = wordy  # a reply is also as long as it is billed
        self._lingers = []
        self._open = {}

    async def linger(self, seconds, runner=""):
        """Make the next call, or the next by `runner`, a slow one. Returns once it has begun."""
        self._lingers.append(wish := (runner, seconds, asyncio.Event()))
        try:
            await wish[2].wait()
        finally:
            self._lingers.remove(wish)

    def _latency_ms(self, runner):
        for wanted, seconds, begun in self._lingers:
            if wanted in ("", runner) and not begun.is_set():
                begun.set()
                return 1000 * seconds
        return self._dice.uniform(50, self._slowest_ms)

    async def _respond(self, api, request):
        body = await request.json()
        await asyncio.sleep(0)  # a hang-up that came in with this request is seen first
        number = len(self.calls)
        runner = request.headers.get("x-api-key") or request.headers["authorization"].removeprefix("Bearer ")
        forged = f" {FORGED}" if self._dice.random() < 0.04 else ""
        text = None if "format" in body.get("output_config", {}) else f"Here is reply-{number}.{forged}"
        if text and self._wordy:
            text = text.ljust(4 * body.get("max_tokens", 0), "a")
        fair = _FAIR | {"latency_ms": self._latency_ms(runner), "text": text, "calls": _actions(body)}
        self.control(**fair | WEATHER.get(self.weather, {}))
        self.calls.append(self._describe(number, api, runner, body))
        self._open[number] = request.transport
        try:
            return await super()._respond(api, request)
        finally:
            del self._open[number]

    def _describe(self, number, api, runner, body):
        is_brain = api == "messages"
        usage = (stand_in.message if is_brain else stand_in.system_one)(body, self._control)["usage"]
        asked = "\n".join(stand_in.strings(body["messages"][0])) if is_brain else body["state"]["request"]
        return Call(
            number,
            runner,
            # A nest's history comes before the request. A triage of several items is known by the first.
            item=ITEM.findall(asked.partition("\nItem B:\n")[0])[-1],
            began=time.time(),
            billed=0 if self._control.status else usage["input_tokens"] + usage["output_tokens"],
            shown=REPLY.findall(asked) if is_brain else [],
            secrets=SECRET.findall(repr(body)),
            alongside=[other for other, line in self._open.items() if line and not line.is_closing()],
        )
