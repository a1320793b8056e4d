"""Makes a sample of today's format, by using a flock whose brain, judge, tools and clock are stand-ins.

    python -m tests.formats.make_sample NAME

A sample is never replaced once it is released. For a new event, extend the story and add one more sample.
"""

import asyncio
import json
import os
import sys
import time
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from msgspec.structs import replace

from crows_gateway.access import enrolment
from crows_runner.caller import ModelCaller
from crows_shared.protocol.calls import Outcome, Setback, Source
from crows_shared.protocol.coding import Repository
from crows_shared.protocol.events import FORMAT
from crows_shared.protocol.views import Answers, Dismissal, Forget, NewNote, Switch, Wish
from crows_shared.settings import GUARDRAILS
from tests.conftest import BINARY
from tests.support.alone import PRICED
from tests.support.coding import Agent, run_with
from tests.support.doors import outsider, quarantine
from tests.support.flock import open_flock
from tests.support.samples import LOG, SAMPLES, crows
from tests.support.scripted import GARBLE, HUNCH, LIE, Script, call
from tests.support.tool_server import ToolServer, write_tools

OWNER = "made-up-owner-token-of-a-sample"
BEGINS = datetime(2026, 6, 1, 9, tzinfo=UTC)
DAY = 24 * 3600
FAILED = Outcome(error="The model refused.")
SHOP = Repository("/shop", "pytest -q", branch="crows/backlog")
PAYROLL = (Source("Payroll", "Mia earns 91,000 a year."),)
REPORTS = """
    crows nests trust asks reviews?limit=1000 lists?limit=1000 budget rulings status replay?threshold=0.95
    notes limits documents undone
"""


class Clock:
    def __init__(self):
        self.ahead = BEGINS.timestamp() - time.monotonic()

    def __call__(self):
        return time.monotonic() + self.ahead


class Story:
    def __init__(self, flock, script, clock):
        self.flock, self.owner, self.script, self.clock = flock, flock.owner, script, clock
        self.tokens, self.unfinished = {}, []

    async def ask(self, text, *replies, nest="lobby", **fields):
        """A request whose crows give these replies, once it needs the owner or has ended."""
        self.script.answers(*replies)
        request = await self.flock.request(text, nest, **fields)
        await self.flock.quiet()
        return request

    async def post(self, path, body=None, token=None, **headers):
        status, reply = await self.flock.http("POST", path, body, token, headers)
        assert status < 300, reply
        await self.flock.quiet()
        return reply

    async def roster(self):
        flock = self.flock
        await flock.order("spin up Elm as regular: a patient gardener\ncreate nest shed with Elm")
        await flock.order("remove Elm from shed")
        await self.ask("When are beans sown?", nest="shed")
        await flock.order("add Elm to shed")
        await flock.until(lambda: not flock.state.jobs)
        self.clock.ahead += 8 * DAY
        await flock.until(lambda: flock.state.asks)
        await flock.answer("retire")

    async def lists(self):
        flock, script = self.flock, self.script
        script.answers()
        await flock.fly("\n".join(f"- Write verse {n}" for n in range(10)), key="verses", crows=("Bran",))
        await flock.answer("plan")
        await flock.answer("output")  # which promotes Bran

        documents = await flock.store({"rooks.txt": "Rooks nest in colonies of 40 pairs."})
        script.answers("Rooks nest in colonies of 40 pairs [1].")
        text = "1. Say how rooks nest\n2. Write a line about that after item 1"
        report = await flock.fly(text, key="rooks", documents=documents, crows=("Corvin",), yes=True)
        await self.owner.answer(Answers([f"review-{report.items[1].id}"], "n", "It is too dry."))

        await flock.fly("- Plan the picnic", key="picnic")
        await flock.answer("plan", "n", "Think of the rain.")
        await flock.answer("plan")
        await flock.answer("output", "n", "Name a place.")
        await flock.answer("output", "n")

    async def chat(self):
        flock, owner = self.flock, self.owner
        murder = await self.ask("Tea or coffee?", "Tea.", "Coffee.", "Water.", to="conspiracy")
        await owner.debate(murder.id)
        await flock.answer("output")
        await self.ask("Oak or ash?", "Oak.", "Ash.", "Elm.", FAILED, FAILED, FAILED, to="debate")
        await flock.answer("output")

        unchecked = await self.ask("How long do crows live?", GARBLE, to="Corvin")
        await owner.recheck(unchecked.id)
        await flock.quiet()
        self.script.answers(FAILED)
        await owner.revise(unchecked.id, Wish("Be plainer."))
        await flock.answer("output", "n")

        broken = Outcome(error="It broke off.", unmetered=True, setback=Setback("outage"))
        await owner.dismiss(Dismissal(((await self.ask("Name a bird", broken, FAILED)).id,)))
        await self.post(f"/api/requests/{(await self.ask('Name a tree', HUNCH)).id}/cancel")
        await flock.say("summarise", to="Quill")
        await flock.quiet()

    async def privacy(self):
        flock = self.flock
        await flock.order("create nest pay with Sable")
        for text, sources in (("What does Mia earn?", PAYROLL), ("Make it shorter", ())):
            await self.ask(text, "Mia is well paid.", nest="pay", sources=sources)
            await flock.answer("output")
        self.tokens["Eve"] = await flock.enrol("Eve", "pay")
        secret = await flock.say("The gate's code is 4711.", "pay")
        assert (await self.owner.forget(Forget(secret.id))).erased

    async def outside_crows(self):
        flock = self.flock
        await flock.order("create nest yard with Muninn")
        oak, yew = await outsider(flock, "Oak", "yard"), await outsider(flock, "Yew", "yard")
        oak.token = self.tokens["Oak"] = (await self.owner.rotate("Oak")).token
        self.tokens["Yew"] = yew.token
        await self.ask("Count the crows", nest="yard", to="Oak")
        work = f"/api/work/{(await flock.get('/api/work', oak.token))['work']['id']}"
        await self.post(f"{work}/claim", token=oak.token)
        self.clock.ahead += 30
        await self.post(f"{work}/renew", token=oak.token)
        await self.post(f"{work}/give-up", {"why": "They will not sit still."}, oak.token)

        await self.owner.pause(Switch(True))
        request = await flock.request("How old do crows get?", "yard")
        await flock.until(lambda: flock.state.queued)
        await yew.deliver(LIE, request)
        await self.owner.pause(Switch(False))
        await flock.answer("output")
        await flock.answer("case", "retain Yew")
        await quarantine(flock, "Muninn", "yard")
        await flock.answer("case", "reinstate Muninn")

    async def tools(self):
        flock, script = self.flock, self.script
        for tool in ("office__send_slowly", "office__send_email"):
            script.answers(sum((call(tool, to=f"guest{n}") for n in range(10)), ()), "All ten are told.")
            await flock.fly("- Invite the guests", key=tool, tools=("office",), yes=True)
            for ask in await flock.asks("action"):
                await self.owner.answer(Answers([ask.id], "y"))
            await flock.answer("permission")
        await self.owner.revoke_permission("office__send_slowly")

    async def coding(self):
        flock = self.flock
        agent = await Agent(flock).start(repository=SHOP)
        await self.post("/api/crows/Ash/join", {})
        for problem in ("It conflicts with what has landed since.", ""):
            await agent.work(run_with(repository=SHOP))
            await agent.land(problem)
        await self.owner.answer(Answers([f"review-{(await agent.item()).id}"], "n"))
        await agent.land()

    async def notes_and_limits(self):
        flock, owner = self.flock, self.owner
        await self.post("/api/notes", {"text": "Use British spelling."}, **{"Idempotency-Key": "a-key"})
        await owner.remove_note((await owner.add_note(NewNote("Sign every letter."))).id)
        await owner.set_limits({"tokens_per_item": 500, "requests_per_minute": 1})
        self.clock.ahead += 120
        await flock.say("summarise", to="Quill")  # which does not fit
        await flock.quiet()
        self.clock.ahead += 120
        await self.ask("Write a long ballad", to="Huginn")
        flood = {"kind": "request", "text": "And another"}
        assert (await flock.http("POST", "/api/nests/lobby/messages", flood))[0] == 429
        await flock.answer("budget")
        await flock.answer("output")
        self.clock.ahead += 600
        await owner.set_limits({"tokens_per_item": 30_000, "requests_per_minute": None})
        self.clock.ahead -= 60
        await flock.until(lambda: flock.state.latest <= self.clock())

    async def open_work(self):
        flock, paid = self.flock, {"crow": 1, "check": 1}

        def leave(stage, id, needs, **more):
            ends = {"event": "finished", "job": id, "status": "accepted"}
            self.unfinished.append({"stage": stage, "id": id, "needs": needs, "ends": ends} | more)

        leave("its output waits", (await self.ask("Name a rook", HUNCH, to="Sable")).id, {}, output=HUNCH)
        report = await flock.fly("- Write a riddle", key="riddles")
        leave("its plan waits", report.items[0].id, paid)
        slowly = call("office__send_slowly", to="ann")
        request = await self.ask("Write a line to Ann", slowly, to="Huginn", tools=("office",))
        leave("its action waits", request.id, paid)
        await quarantine(flock, "Oak", "yard")
        await self.owner.pause(Switch(True))
        request = await flock.request("Name a raven", to="Corvin")
        await flock.until(lambda: flock.state.queued)
        leave("its flight is queued", request.id, paid, shows=["Name a raven", "Use British spelling."])

    async def answers(self):
        get = self.flock.get
        lists = [each["id"] for each in (await get("/api/lists?limit=1000"))["lists"]]
        feeds = [f"/api/nests/{nest}/messages?limit=1000" for nest in self.flock.state.nests]
        paths = [LOG, *(f"/api/{each}" for each in REPORTS.split()), *feeds]
        paths += (f"/api/lists/{id}" for id in lists)
        paths += (f"/api/requests/{each['job']}/receipts" for each in await self.flock.events("finished"))
        asked = [(OWNER, path) for path in paths]
        asked += ((token, path) for token in self.tokens.values() for path in ("/api/standing", *feeds))
        found = []
        for token, path in asked:
            status, reply = await self.flock.http("GET", path, token=None if token == OWNER else token)
            if reply != {"receipts": []}:
                found.append({"token": token, "path": path, "status": status, "reply": reply})
        return found


async def make(backup, folder, clock):
    script, office = Script(), ToolServer(folder)
    office.release()
    environ = {"CROWS_SPOT_CHECKS": 0, "CROWS_TOOLS": write_tools(folder, office=office.entry())}
    caller = ModelCaller(replace(PRICED, model=script.model), script, script, timeout=60)
    async with open_flock(folder / ".crows", environ, caller) as flock:
        story = Story(flock, script, clock)
        for part in (
            story.roster, story.lists, story.chat, story.privacy, story.outside_crows, story.tools,
            story.coding, story.notes_and_limits, story.open_work,
        ):  # fmt: skip
            await part()
        sample = {
            "brain": "real",
            "owner": OWNER,
            "environ": {f"CROWS_{n.upper()}": getattr(flock.gateway.settings, n) for n in GUARDRAILS},
            "crows": story.tokens,
            "unfinished": story.unfinished,
            "permissions": (await flock.get("/api/tools"))["permissions"],
            "ledgers": {"real": await flock.get("/api/trust")},
            "answers": await story.answers(),
        }
    await crows("backup", backup, cwd=folder)
    backup.chmod(0o644)
    sample["ledgers"]["mock"] = json.loads(await crows("trust", "--json", cwd=folder))
    answers = ",\n".join(map(json.dumps, sample.pop("answers")))
    backup.with_suffix(".json").write_text(f'{json.dumps(sample)[:-1]},\n"answers": [\n{answers}\n]}}\n')


def main(name):
    backup = SAMPLES / f"format-{FORMAT}" / f"{name}.backup"
    backup.parent.mkdir(exist_ok=True)
    environ, tokens = {"PATH": os.environ["PATH"], "CROWS_NATS_SERVER": str(BINARY), "TZ": "UTC"}, count(1)
    with (
        TemporaryDirectory() as folder,
        patch.dict(os.environ, environ, clear=True),
        patch.object(time, "time", clock := Clock()),
        patch.object(enrolment, "new_token", lambda *_: f"crow_made-up-token-{next(tokens)}"),
    ):
        time.tzset()
        asyncio.run(make(backup, Path(folder), clock))


if __name__ == "__main__":
    main(*sys.argv[1:])
