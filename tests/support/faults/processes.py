"""NATS and the services as separate processes on loopback, to be killed, frozen and restarted."""

import asyncio
import json
import os
import random
import re
import secrets
import signal
import socket
import subprocess
import sys
import time
from base64 import b64decode
from contextlib import suppress
from datetime import datetime

import aiohttp
import nats

from crows_cli import nats_server
from crows_shared.protocol import subjects
from tests.support.faults import texts

LOOPBACK = nats_server.LOOPBACK
PATIENCE = 90
CLUSTERED = {"GOMAXPROCS": "1"}
"""On several threads and a busy machine, nats-server 2.10.27 sometimes starts with a node that hears Raft's
messages and never sends one. Its cluster is then a peer short for good."""
_dealt = set()


async def eventually(probe, patience=PATIENCE):
    """Poll another process until `probe` gives something, and return that."""
    async with asyncio.timeout(patience):
        while True:
            found = probe()
            if found := await found if asyncio.iscoroutine(found) else found:
                return found
            await asyncio.sleep(0.05)


def spare_port():
    """Below the range that the kernel hands out, so nobody is given it while its server is down."""
    while True:
        port = random.SystemRandom().randrange(20_000, 30_000)
        with suppress(OSError), socket.create_server((LOOPBACK, port)):
            if port not in _dealt:  # whose server may not have started yet
                _dealt.add(port)
                return port


async def has_formed(monitors):
    """Whether JetStream's leader has every other node as a current peer. A node may not log that it is."""
    for port in monitors:
        async with aiohttp.request("GET", f"http://{LOOPBACK}:{port}/jsz") as reply:
            peers = (await reply.json()).get("meta_cluster", {}).get("replicas", ())
        if sum(peer["current"] for peer in peers) == len(monitors) - 1:
            return True
    return False


class Process:
    def __init__(self, name, command, folder, ready, environ=None):
        self.name = name
        self.lives = 0
        self.wanted = False  # an exit while this is true was the process's own doing
        self.freezes = []  # [life, frozen at, thawed at]
        self._command, self._folder, self._ready, self._environ = command, folder, ready, environ
        self._child = None

    @property
    def life(self):
        return f"{self.name}.{self.lives}"

    @property
    def output(self):
        return (self._folder / f"{self.life}.log").read_text("utf-8", "replace")

    @property
    def running(self):
        return self._child is not None and self._child.poll() is None

    def is_ready(self):
        return self.running and re.search(self._ready, self.output)

    def start(self):
        self.lives += 1
        inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        environ = inherited | (self._environ(self.life) if self._environ else {})
        with (self._folder / f"{self.life}.log").open("wb") as log:
            self._child = subprocess.Popen(
                self._command, cwd=self._folder, env=environ, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.wanted = True

    def kill(self):
        self.wanted = False
        if self._child:
            self._child.kill()
            self._child.wait()

    async def stop(self):
        self.wanted = False
        self._child.terminate()
        await eventually(lambda: not self.running)

    def freeze(self):
        self.freezes.append([self.life, time.time(), float("inf")])
        self._child.send_signal(signal.SIGSTOP)
        if self._child.returncode is None:  # its threads work on until each has taken the signal
            os.waitid(os.P_PID, self._child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def thaw(self):
        self._child.send_signal(signal.SIGCONT)
        self.freezes[-1][2] = time.time()


class Broker:
    """One nats-server or a cluster, with the product's own configuration."""

    def __init__(self, folder, nodes=1, store=None):
        self.password = secrets.token_hex(8)
        self.ports = [spare_port() for _ in range(nodes)]
        self.urls = [f"nats://{LOOPBACK}:{port}" for port in self.ports]
        self.stores = [store or folder / f"store{n}" for n in range(nodes)]
        routes = [f"{LOOPBACK}:{spare_port()}" for _ in range(nodes)]
        self._monitors = [spare_port() for _ in range(nodes)]
        self.nodes = [self._node(folder, n, routes) for n in range(nodes)]

    def _node(self, folder, n, routes):
        passwords = dict.fromkeys(nats_server.USERS, self.password)
        text = nats_server.config(
            store=str(self.stores[n]), passwords=passwords, host=LOOPBACK, port=self.ports[n]
        )
        if len(routes) > 1:
            peers = json.dumps([f"nats://{route}" for route in routes])
            text += (
                f'server_name: nats{n}\ncluster {{ name: crows, listen: "{routes[n]}", routes: {peers} }}\n'
            )
            text += f'http: "{LOOPBACK}:{self._monitors[n]}"\n'
        path = folder / f"nats{n}.conf"
        path.write_text(text)
        command, environ = [os.environ["CROWS_NATS_SERVER"], "-c", path], CLUSTERED if len(routes) > 1 else {}
        return Process(f"nats{n}", command, folder, "Server is ready", lambda _: environ)

    @property
    def environ(self):
        return {
            "CROWS_NATS_URL": ",".join(self.urls),
            "CROWS_NATS_PASSWORD": self.password,
            "CROWS_NATS_REPLICAS": str(len(self.nodes)),
        }

    async def start(self):
        for node in self.nodes:
            node.start()
        await eventually(lambda: all(node.is_ready() for node in self.nodes))
        if len(self.nodes) > 1:
            await eventually(lambda: has_formed(self._monitors))

    def kill(self):
        for node in self.nodes:
            node.kill()

    async def connect(self, user="boss"):
        login = {"user": user, "password": self.password, "inbox_prefix": subjects.inbox(user)}
        return await nats.connect(self.urls, allow_reconnect=False, **login)

    async def leader(self, stream=subjects.STREAM):
        """The node that leads a stream, once the others have caught up with it."""
        if len(self.nodes) == 1:
            return self.nodes[0]

        async def ask():
            with suppress(OSError, nats.errors.Error):
                async with await self.connect() as client:
                    cluster = (await _api(client, "INFO", stream=stream)).get("cluster", {})
                    if (
                        sum(replica["current"] for replica in cluster.get("replicas", ()))
                        == len(self.nodes) - 1
                    ):
                        return next((node for node in self.nodes if node.name == cluster.get("leader")), None)
            return None

        return await eventually(ask)

    async def read_log(self, after=0):
        """The stream's raw messages from `after` on, as (position, stored at, writer, JSON).

        Each record's events have their texts in place. It also says which it `names`, and which it `lacks`.
        """
        records, bundles = [], {}
        async with await self.connect() as client:
            last = (await _api(client, "INFO"))["state"]["last_seq"]
            for position in range(after + 1, last + 1):
                message = (await _api(client, "MSG.GET", {"seq": position}))["message"]
                stored = datetime.fromisoformat(message["time"]).timestamp()
                writer = message["subject"].rpartition(".")[2]
                record = json.loads(b64decode(message["data"]))
                names = set(texts.refs(record["events"]))
                for number in {number for number, _ in names} - bundles.keys():
                    bundles[number] = await _bundle(client, number)
                record["events"] = texts.with_words(record["events"], bundles)
                record["names"], record["lacks"] = names, {(n, p) for n, p in names if p not in bundles[n]}
                records.append((position, stored, writer, record))
        return records


async def _bundle(client, number):
    for which in ({"seq": number}, {"last_by_subj": f"{subjects.KEPT}.{number}"}):
        if message := (await _api(client, "MSG.GET", which, subjects.TEXTS)).get("message"):
            return texts.decode(b64decode(message["data"]))
    return {}


async def _api(client, verb, body=None, stream=subjects.STREAM):
    data = json.dumps(body).encode() if body else b""
    return json.loads((await client.request(f"$JS.API.STREAM.{verb}.{stream}", data, 5)).data)


class Site:
    """A broker, and `crows serve` for each copy of each service, restarted as Compose would."""

    def __init__(self, folder, environ, copies=None, nodes=1, launcher=("-m", "crows_cli")):
        self.broker = Broker(folder, nodes)
        self.token = secrets.token_hex(16)
        self.exits = []  # (life, last words) of each process that ended by itself
        self.home = folder / "home"
        self._environ = (
            environ | self.broker.environ | {"CROWS_TOKEN": self.token, "CROWS_HOME": str(self.home)}
        )
        self.services = {
            service: [
                Process(
                    f"{service}{n}",
                    [sys.executable, *launcher, "serve", service, "--port", "0"],
                    folder,
                    r"Serving (http://[\d.]+:\d+)" if service == "gateway" else "Ready, at record",
                    self._environ_of,
                )
                for n in range((copies or {}).get(service, 1))
            ]
            for service in subjects.SERVICES
        }
        self.workers = [process for copies in self.services.values() for process in copies]

    def _environ_of(self, life):
        # Each life of a runner has keys of its own, so the provider can tell whose call is whose.
        return self._environ | {"ANTHROPIC_API_KEY": life, "TYPESAFE_API_KEY": life}

    def gateways(self):
        """The addresses of the gateways that are up, or frozen."""
        return [found[1] for gateway in self.services["gateway"] if (found := gateway.is_ready())]

    async def start(self):
        await self.broker.start()
        for process in self.workers:
            process.start()
        await self.ready()

    async def ready(self):
        await eventually(lambda: all(process.is_ready() for process in self.workers))

    def kill(self):
        self.broker.kill()
        for process in self.workers:
            process.kill()

    async def _supervise(self):
        while True:
            await asyncio.sleep(0.5)
            for process in (*self.broker.nodes, *self.workers):
                if process.wanted and not process.running:
                    self.exits.append((process.life, process.output.strip().rpartition("\n")[2]))
                    process.start()

    async def __aenter__(self):
        self._supervisor = asyncio.create_task(self._supervise())
        try:
            await self.start()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_):
        self._supervisor.cancel()
        self.kill()
