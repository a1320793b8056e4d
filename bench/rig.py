"""What the benchmarks share: the product and the stand-in as real processes, and a way to report."""

import asyncio
import os
import socket
import statistics
import sys
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from crows_cli import nats_binary
from crows_cli.home import Home
from crows_cli.nats_server import Server
from crows_cli.remote import RemoteOwner, Unreachable
from crows_shared.log.bus import Bus
from crows_shared.protocol.views import ListOrder
from crows_shared.settings import Settings, load

ROOT = Path(__file__).parent.parent
CROWS = (sys.executable, "-m", "crows_cli")
ROOMY = {
    "CROWS_MAX_ITEMS": 5000,
    "CROWS_TOKENS_PER_LIST": 10**9,
    "CROWS_DOLLARS_PER_DAY": 10**6,
    "CROWS_REQUESTS_PER_MINUTE": 10**6,
}
"""Every check stays on. Only the limits that would end a long list early are raised."""


def environment(settings):
    """No keys or flock settings but `settings`, and bytecode cached as it is for a user."""
    ours = ("ANTHROPIC_", "OPENAI_", "TYPESAFE_", "CROWS_", "PYTHONDONTWRITEBYTECODE")
    kept = {k: v for k, v in os.environ.items() if k == "CROWS_NATS_SERVER" or not k.startswith(ours)}
    return kept | {"PYTHONPATH": str(ROOT)} | {name: str(value) for name, value in settings.items()}


def todo(items, modes=("solo", "split", "murder")):
    return [f"Write up topic {n} for the newsletter [{modes[n % len(modes)]}]" for n in range(items)]


@asynccontextmanager
async def process(*command, settings=None, cwd=ROOT, **streams):
    child = await asyncio.create_subprocess_exec(
        *command, env=environment(settings or {}), cwd=cwd, **streams
    )
    try:
        yield child
    finally:
        if child.returncode is None:
            child.terminate()
        await child.wait()


class Api:
    """The stand-in, as Claude for both brain and judge."""

    def __init__(self, url, session):
        self.settings = {"ANTHROPIC_API_KEY": "stand-in", "ANTHROPIC_BASE_URL": url}
        self._session = session

    async def reset(self, **control):
        for path, body in (("/reset", {}), ("/control", {"modes": True, "keep_requests": False} | control)):
            async with self._session.post(path, json=body, raise_for_status=True):
                pass

    async def stats(self):
        async with self._session.get("/stats") as reply:
            return await reply.json()


@asynccontextmanager
async def stand_in():
    command = (sys.executable, "-m", "tests.support.stand_in", "--port", "0")
    async with process(*command, stdout=asyncio.subprocess.PIPE) as child:
        url = (await child.stdout.readline()).decode().strip()
        async with aiohttp.ClientSession(url) as session:
            api = Api(url, session)
            await api.reset()
            yield api


@asynccontextmanager
async def crows_up(settings, folder=None):
    """`crows up` in `folder`, and the owner's HTTP client for it, which also has its `pid` and `home`."""
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        home = Home(Path(folder or scratch) / ".crows")
        command, quiet = (*CROWS, "up", "--port", str(port)), asyncio.subprocess.DEVNULL
        async with (
            process(
                *command, settings=ROOMY | settings, cwd=home.path.parent, stdout=quiet, stderr=quiet
            ) as child,
            RemoteOwner(f"http://127.0.0.1:{port}", home.secret("token")) as owner,
        ):
            while not await _is_ready(owner):
                assert child.returncode is None, "crows up ended"
                await asyncio.sleep(0.01)
            owner.pid, owner.home = child.pid, home
            yield owner


def nats_server():
    return nats_binary.find(load(environment({}), Path(os.devnull)))


@asynccontextmanager
async def nats_of(home):
    """The URL of a home's own NATS, running with no flock on it."""
    server = Server(home, nats_server())
    server.spawn()
    async with server:
        yield await server.ready()


@asynccontextmanager
async def bus_of(owner):
    """A way to read the streams of `crows up`."""
    login = Settings(nats_url=owner.home.running().nats_url, nats_password=owner.home.secret("quill"))
    bus = await Bus.connect("quill", login)
    try:
        yield bus
    finally:
        await bus.close()


async def _is_ready(owner):
    with suppress(Unreachable):
        return (await owner.status()).models


async def fly(owner, items):
    """Seconds from sending a list to holding its report, every item accepted."""
    started = time.perf_counter()
    listed = await owner.run_list(ListOrder(text="\n".join(f"- {item}" for item in items), yes=True))
    while not (await owner.progress(listed.id, after=2**61, wait=30)).settled:
        pass
    report = await owner.report(listed.id)
    seconds = time.perf_counter() - started
    assert [item.status for item in report.items] == ["accepted"] * len(items), report.items[-1]
    return seconds


async def whole_process(*command, **options):
    """Seconds, peak megabytes with its children (Linux), and standard output, of one command."""
    started, peak = time.perf_counter(), 0
    async with process(
        *command, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.PIPE, **options
    ) as child:
        ending = asyncio.create_task(child.communicate())
        while not (await asyncio.wait([ending], timeout=0.05))[0]:
            peak = max(peak, megabytes(child.pid))
    output, errors = ending.result()
    assert child.returncode == 0, errors.decode()[-2000:]
    return time.perf_counter() - started, peak, output


def megabytes(pid):
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return own + sum(map(megabytes, children))
    return 0


def cpu_seconds(pid):
    """Of a process and its children that are running (Linux)."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


async def timed(action, times):
    """Milliseconds that each of `times` calls of `action` took."""
    took = []
    for _ in range(times):
        started = time.perf_counter()
        await action()
        took.append((time.perf_counter() - started) * 1000)
    return took


def p99(values):
    return statistics.quantiles(values, n=100, method="inclusive")[98]


def table(*rows):
    head, *body = [[f"{c:,.2f}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    print(
        "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body)),
        end="\n\n",
        flush=True,
    )
