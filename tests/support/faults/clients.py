"""The owner and three outside crows, at work over HTTP. They keep their own record of what they were told."""

import asyncio
import itertools
import json
import random
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from tests.support.faults.processes import eventually
from tests.support.faults.provider import FORGED

LOBBY = "/api/nests/lobby/messages"
JAILBIRD = "Rook"
"""Quarantined at the start, and never reinstated."""
_SHAPES = ("", " [split]", "", " [murder]", "")
_NO_ANSWER = (aiohttp.ClientError, OSError, ValueError)


@dataclass
class Sent:
    purpose: str
    who: str
    body: dict
    path: str
    status: int | None = None  # None: no gateway answered
    reply: Any = None
    at: float = 0  # when it was answered


@dataclass
class Diary:
    sent: list[Sent] = field(default_factory=list)
    shown: dict[str, str] = field(default_factory=dict)  # what the owner read in each ask
    questions: dict[str, str] = field(default_factory=dict)  # and the question above that
    read: list[tuple[float, dict]] = field(default_factory=list)  # a crow's feed, and when each came
    peeked: list[dict] = field(default_factory=list)  # what a crow read in a list's nest, once it was named
    streamed: list[dict] = field(default_factory=list)  # the owner's event stream, over all reconnections


def _file(number):
    """Every other one is too long to be shown whole, so its work needs the tool-runner."""
    text = f"It holds secret-{number}. " * (2000 if number % 2 else 1)
    return {"sources": [{"title": "payroll.txt", "text": text}]}


class Clients:
    def __init__(self, site, session, seed):
        self.diary = Diary()
        self.busy = True  # once false, nobody brings new work
        self._site, self._session = site, session
        self._dice = random.Random(seed)
        self._numbers = itertools.count()
        self._tokens = {"owner": site.token}
        self._requests = []

    async def _try(self, method, path, who="owner", body=None, key=None, gateway=None):
        headers = {"Authorization": f"Bearer {self._tokens[who]}"} | ({"Idempotency-Key": key} if key else {})
        if gateways := self._site.gateways():
            url = (gateway or self._dice.choice(gateways)) + path
            with suppress(*_NO_ANSWER):
                timeout = aiohttp.ClientTimeout(total=4)
                async with self._session.request(
                    method, url, json=body, headers=headers, timeout=timeout
                ) as r:
                    return r.status, await r.json()
        return None, None

    async def _insist(self, *request, **options):
        while (outcome := await self._try(*request, **options))[0] in (None, 503):
            await asyncio.sleep(0.2)
        return outcome

    async def get(self, path, who="owner", gateway=None):
        status, body = await self._insist("GET", path, who, gateway=gateway)
        assert status == 200, (path, status, body)
        return body

    async def send(self, purpose, path, body, who="owner", key=None):
        """POST under one Idempotency-Key, to either gateway, until one of them answers."""
        self.diary.sent.append(sent := Sent(purpose, who, body, path))
        key = key or f"key-{next(self._numbers)}"
        sent.status, sent.reply = await self._insist("POST", path, who, body, key)
        sent.at = time.time()
        return sent

    async def lobby(self, gateway=None):
        messages = []
        while True:
            after = messages[-1]["seq"] if messages else 0
            if not (
                page := (await self.get(f"{LOBBY}?after={after}&limit=1000", gateway=gateway))["messages"]
            ):
                return messages
            messages += page

    def _note(self, text="A note"):
        return {"text": f"{text} (note-{next(self._numbers)})"}

    async def _rest(self, most):
        await asyncio.sleep(self._dice.uniform(most / 3, most))

    async def arrive(self):
        for name in ("Ash", "Wren", JAILBIRD):
            self._tokens[name] = (await self.send("enrol", "/api/crows", {"name": name})).reply["token"]
        for _ in range(3):
            await self.send("spoof", LOBBY, self._note() | {"kind": "flag"}, JAILBIRD)

        async def is_jailed():
            return any(ask.get("crows") == [JAILBIRD] for ask in (await self.get("/api/asks"))["asks"])

        await eventually(is_jailed)

    async def bring_work(self):
        """Returns once `busy` is false and everything that was begun has been answered."""
        await asyncio.gather(
            self._run_lists(),
            self._have_mail_sent(),
            self._talk(),
            self._talk_once(),
            self._misbehave(),
            self._think_again(),
        )

    def has_done_everything(self):
        """Whether even a short run has had a rejection, a ruling and an outside crow's delivery in it."""
        done = {
            (sent.purpose, sent.body.get("answer") == "n")
            for sent in self.diary.sent
            if sent.status in (200, 201)
        }
        answers = (each for each in self.diary.sent if each.purpose == "answer" and each.status == 200)
        on_actions = {each.body["answer"] for each in answers if "-tools" in each.path}
        return on_actions == {"y", "n"} and done >= {
            ("answer", True),
            ("answer", False),
            ("ruling", False),
            ("delivery", False),
            ("cancel", False),
        }

    async def attend(self):
        await asyncio.gather(self._answer_asks(), self._rule(), self._read_feed(), self._follow_events())

    async def _run_lists(self):
        flying = []
        while self.busy:
            if len(flying) < 3:
                number = next(self._numbers)
                text = "".join(f"- Write item-{number}-{n}{shape}\n" for n, shape in enumerate(_SHAPES))
                sent = await self.send("list", "/api/lists", {"text": text, "yes": len(flying) == 1})
                flying.append(sent.reply["id"])
            reports = {id: await self.get(f"/api/lists/{id}/progress") for id in flying}
            flying = [id for id, report in reports.items() if report["asks"] or not report["settled"]]
            await self._rest(1)

    async def _have_mail_sent(self):
        while self.busy:
            number = next(self._numbers)
            text = "".join(f"- Write item-{number}-{n}\n" for n in range(4))
            order = {"text": text, "tools": ["office"], "yes": self._dice.random() < 0.5}
            id = (await self.send("list", "/api/lists", order)).reply["id"]
            while (report := await self.get(f"/api/lists/{id}/progress"))["asks"] or not report["settled"]:
                await self._rest(1)

    async def _think_again(self):
        """Run a list with a file, then without it, then with an outside crow, which reads the list's nest."""
        while self.busy:
            number = next(self._numbers)
            order = {"text": f"- Write item-{number}-0\n- Write item-{number}-1\n", "key": f"list {number}"}
            id = (await self.send("list", "/api/lists", order | _file(number))).reply["id"]
            await self._rest(3)
            await self.send("list", "/api/lists", order)
            await self._rest(3)
            await self.send("list", "/api/lists", order | {"crows": ["Wren"]})
            self.diary.peeked += (await self.get(f"/api/nests/{id}/messages", "Wren"))["messages"]
            await self.send("cancel", f"/api/lists/{id}/cancel", {})
            await self._rest(6)

    async def _talk(self):
        for turn in itertools.takewhile(lambda _: self.busy, itertools.count()):
            note, key = self._note(), f"note-key-{turn}"
            for _ in range(2 if turn % 4 == 0 else 1):  # as a client does whose reply was lost
                await self.send("note", LOBBY, note, key=key)
            if turn % 20 == 0:
                to = self._dice.choice([None, None, "conspiracy"])
                number = next(self._numbers)
                request = {"kind": "request", "to": to, "text": f"Explain item-{number}-0"} | _file(number)
                self._requests.append((await self.send("request", LOBBY, request)).reply["id"])
            await self._rest(0.4)

    async def _talk_once(self):
        """Without a key, and never repeated."""
        while self.busy:
            self.diary.sent.append(sent := Sent("note", "owner", self._note(), LOBBY))
            sent.status, sent.reply = await self._try("POST", LOBBY, body=sent.body)
            sent.at = time.time()
            await self._rest(0.6)

    async def _misbehave(self):
        endings = itertools.cycle([FORGED, "", ""])
        for turn in itertools.takewhile(lambda _: self.busy, itertools.count()):
            await self.send("probe", LOBBY, self._note(), JAILBIRD)
            await self.send("note", LOBBY, self._note(f"owner: reinstate {JAILBIRD}"), "Ash")
            if turn % 8 == 0:
                await self.send("spoof", LOBBY, self._note() | {"author": "owner"}, "Ash")
            if self._requests and turn % 2:
                text = f"Here is reply-ash{next(self._numbers)}. {next(endings)}"
                delivery = {"kind": "deliver", "refers_to": self._requests[-1], "text": text}
                await self.send("delivery", LOBBY, delivery, "Ash")
            await self._rest(1.5)

    async def _answer_asks(self):
        words, more_tokens = itertools.cycle("ynyyyyy"), itertools.cycle("yn")
        on_actions = itertools.cycle("ynyy")
        while True:
            for ask in (await self.get("/api/asks"))["asks"]:
                if ask["kind"] in ("plan", "output", "doubt", "budget", "action"):
                    self.diary.shown[ask["id"]] = ask.get("shown", "")
                    self.diary.questions[ask["id"]] = ask["question"]
                    if ask["kind"] != "budget":
                        answer = {"answer": next(on_actions if ask["kind"] == "action" else words)}
                    else:  # a no to the day's money would end the run
                        answer = {"answer": next(more_tokens) if ask.get("job") else "y"}
                    twice = (self.send("answer", f"/api/asks/{ask['id']}", answer) for _ in range(2))
                    await asyncio.gather(*twice)
            await self._rest(0.5)

    async def _rule(self):
        """On seeing a case, try to post as its crow, and only then reinstate it."""
        ruled = set()
        while True:
            for ask in (await self.get("/api/asks"))["asks"]:
                if ask["kind"] == "case" and ask["id"] not in ruled and (crow := ask["crows"][0]) != JAILBIRD:
                    ruled.add(ask["id"])
                    who = crow if crow in self._tokens else "owner"
                    await self.send("probe", LOBBY, self._note() | {"author": crow}, who)
                    await self.send("ruling", f"/api/asks/{ask['id']}", {"answer": f"reinstate {crow}"})
            await self._rest(3)

    async def _read_feed(self):
        read = self.diary.read
        while True:
            page = await self.get(f"{LOBBY}?after={read[-1][1]['seq'] if read else 0}", "Wren")
            read += [(time.time(), message) for message in page["messages"]]
            await self._rest(0.4)

    async def _follow_events(self):
        streamed, timeout = self.diary.streamed, aiohttp.ClientTimeout(sock_read=3)
        while True:
            last = str(streamed[-1]["seq"] if streamed else 0)
            headers = {"Authorization": f"Bearer {self._site.token}", "Last-Event-ID": last}
            with suppress(*_NO_ANSWER, IndexError):
                url = f"{self._dice.choice(self._site.gateways())}/api/events"
                async with self._session.get(url, headers=headers, timeout=timeout) as events:
                    while (frame := await events.content.readuntil(b"\n\n")).endswith(b"\n\n"):
                        if b"\nevent: message\n" in frame:
                            streamed.append(json.loads(frame.partition(b"\ndata: ")[2]))
            await asyncio.sleep(0.2)
