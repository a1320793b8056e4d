"""A fault run: clients work on a flock of separate processes while a seeded schedule breaks things."""

import asyncio
import random
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import aiohttp

from crows_shared.protocol.subjects import SERVICES, STREAM, TEXTS
from tests.support.faults.clients import JAILBIRD, Clients
from tests.support.faults.evidence import CAP, DAY_BUDGET, ITEM_BUDGET, LIST_BUDGET, Evidence, Log
from tests.support.faults.mailbox import Mailbox
from tests.support.faults.processes import Site, eventually
from tests.support.faults.provider import WEATHER, Provider

SETTINGS = {
    "CROWS_FLOCK_CAP": str(CAP),
    "CROWS_TOKENS_PER_ITEM": str(ITEM_BUDGET),
    "CROWS_TOKENS_PER_LIST": str(LIST_BUDGET),
    "CROWS_DOLLARS_PER_DAY": str(DAY_BUDGET),
    "CROWS_CROW_TIMEOUT": "12",  # longer than it takes Boss to write a runner off
    "CROWS_REQUESTS_PER_MINUTE": "1000",
}
HARMS = ("kill", "freeze", "restart")
DECK = [(harm, target) for target in (*SERVICES, "nats") for harm in HARMS] + [(w, "model") for w in WEATHER]
AT_ONCE = 2


class Fault(NamedTuple):
    harm: str
    target: str
    copy: int
    seconds: float  # how long it stays down, frozen or bad
    gap: float  # until the next fault


AN_OUTAGE = Fault("529", "model", 0, seconds=3, gap=0)


def schedule(seed, count, cluster=False, gap=2.5):
    """Faults dealt from a shuffled deck, so that each harm meets each target before any comes twice."""
    dice, faults = random.Random(seed), []
    deck = DECK + [("kill", "nats")] * (4 if cluster else 0)
    while len(faults) < count:
        for harm, target in dice.sample(deck, len(deck)):
            seconds = dice.uniform(0, 3)
            if cluster and target == "nats":
                seconds = 15  # the others must elect a leader without it
            elif harm == "freeze":  # within the lease, past it, or past the write-off
                seconds = dice.choice((6, 11, 11) if target == "crow-runner" else (2, 6, 11))
            elif target == "model":
                seconds += 1
            faults.append(Fault(harm, target, dice.randrange(2), seconds, dice.uniform(0, 2 * gap)))
    return faults[:count]


class Storm:
    def __init__(self, site, provider, mailbox, report):
        self.struck = []  # (when, fault)
        self._site, self._provider, self._mailbox, self._report = site, provider, mailbox, report
        self._room = asyncio.Semaphore(AT_ONCE)
        self._turns = defaultdict(asyncio.Lock)

    async def blow(self, faults):
        async with asyncio.TaskGroup() as tasks:
            for fault in faults:
                await self._room.acquire()
                tasks.create_task(self._strike(fault)).add_done_callback(lambda _: self._room.release())
                await asyncio.sleep(fault.gap)

    async def _strike(self, fault):
        copies = self._site.services.get(fault.target)
        process = copies[fault.copy % len(copies)] if copies else None
        async with self._turns[process or fault.target]:
            if fault.target == "nats":
                process = await self._site.broker.leader((STREAM, TEXTS)[fault.copy])
            if fault.target in ("nats", "crow-runner"):
                await self._await_slow_call(fault, process)
            if fault.target == "tool-runner":
                await self._mailbox.await_action()
            self.struck.append((time.time(), fault))
            self._report(f"{len(self.struck)}: {fault.harm} {process.name if process else fault.target}")
            await (self._harm(process, fault) if process else self._spoil_weather(fault))

    async def _await_slow_call(self, fault, process):
        """These faults matter most in the middle of a call, above all one that outlasts the write-off."""
        runner = process.life if fault.target == "crow-runner" else ""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._provider.linger(2 if fault.harm == "restart" else 11, runner), 3)

    async def _harm(self, process, fault):
        await eventually(lambda: process.running)
        if fault.harm == "freeze":
            process.freeze()
        elif fault.harm == "kill":
            process.kill()
        else:
            await process.stop()
        await asyncio.sleep(fault.seconds)
        process.thaw() if fault.harm == "freeze" else process.start()
        if fault.target == "nats" and len(self._site.broker.nodes) > 1:
            await asyncio.sleep(10)  # some work between one election and the next

    async def _spoil_weather(self, fault):
        self._provider.weather = fault.harm
        await asyncio.sleep(fault.seconds)
        self._provider.weather = None


async def run(folder, seed, faults, cluster=False, patience=120, report=lambda _: None, **options):
    """Work through `faults`, let the flock settle, kill everything at once, and look again."""
    copies = {"gateway": 2, "crow-runner": 2} | (
        {"boss": 2, "sentry": 2, "tool-runner": 2} if cluster else {}
    )
    mailbox = Mailbox(folder)
    async with (
        Provider(seed) as provider,
        Site(
            folder, SETTINGS | provider.environ | mailbox.environ, copies, 3 if cluster else 1, **options
        ) as site,
        aiohttp.ClientSession() as session,
        asyncio.TaskGroup() as tasks,
    ):
        clients, storm, log = Clients(site, session, seed), Storm(site, provider, mailbox, report), Log()
        await clients.arrive()
        attending, working = tasks.create_task(clients.attend()), tasks.create_task(clients.bring_work())
        answering = tasks.create_task(mailbox.answer_slowly())
        await eventually(lambda: provider.calls)
        await storm.blow(faults)
        with suppress(TimeoutError):  # the checker names whatever is left undone
            async with asyncio.timeout(patience):
                await eventually(clients.has_done_everything, patience)
                clients.busy = False
                await working
                await site.ready()
                await _settle(site, clients, log)
        attending.cancel()
        working.cancel()
        answering.cancel()
        before = await _look(site, clients)
        calls = len(provider.calls)
        await _blackout(site)
        after = await _look(site, clients)
        log = Log()
        log.extend(await site.broker.read_log())
        assert sum(call.billed for call in provider.calls) == provider.stats()["tokens"]["combined"]
        freezes = [freeze for runner in site.services["crow-runner"] for freeze in runner.freezes]
        views, mailed = before + after, mailbox.calls()
        return Evidence(
            log, clients.diary, provider.calls, calls, views, freezes, storm.struck, site.exits, mailed
        )


async def _settle(site, clients, log):
    """Wait until the log shows nothing left to do, and has stopped growing."""
    while True:
        await asyncio.sleep(1)
        status, asks = await clients.get("/api/status"), (await clients.get("/api/asks"))["asks"]
        news = await site.broker.read_log(log.length)
        log.extend(news)
        waiting = [ask for ask in asks if ask["kind"] != "review" and ask.get("crows") != [JAILBIRD]]
        if not (news or waiting or status["flying"] or status["queued"] or log.unfinished()):
            lobby = await clients.lobby()
            readers = (clients.diary.read[-1][1], clients.diary.streamed[-1])
            if all(last["seq"] >= lobby[-1]["seq"] for last in readers):
                return


async def _look(site, clients):
    """All that each gateway reports."""
    views = []
    for gateway in site.gateways():
        view = {
            name: await clients.get(f"/api/{name}", gateway=gateway) for name in ("crows", "trust", "asks")
        }
        for crow in view["crows"]["crows"]:  # only the gateway that it calls can tell, and only for a while
            if crow.get("presence") in ("ready", "away"):
                crow["presence"] = "idle"
        view["lobby"] = await clients.lobby(gateway)
        lists = (sent.reply["id"] for sent in clients.diary.sent if sent.purpose == "list" and sent.status)
        view["lists"] = {id: await clients.get(f"/api/lists/{id}", gateway=gateway) for id in lists}
        views.append(view)
    return views


async def _blackout(site):
    """Kill every process at once. One gateway also loses its archive, and has only the log to go by."""
    site.kill()
    for path in site.home.glob("archive/archive0.*"):
        path.unlink()
    await site.start()
