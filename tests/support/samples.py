"""Flocks that a release backed up, and what that release said of them. Never regenerate these files.

Beside each backup, a JSON file has:

- `answers`: what the gateway replied to each token and path. Every token is made up.
- `ledgers`: what `crows trust --json` printed, on the mock brain and on a real one.
- `environ` and `permissions`, from format 2 on: its guardrails' settings, and the standing permissions.
- `repeats`: requests that carried an `Idempotency-Key`, and their replies.
- `accepted_lists`: lists whose items were all accepted, as they were sent.
- `unfinished`: for each piece of open work, the flights that it still `needs` and the log entry that `ends`
  it, written by hand. Some also have the `output` that is paid for, words that one model call `shows`, or a
  list to `rerun`.

A `.snapshot` beside a backup is the state that the release saved at the end of that log.
`tests/formats/make_sample.py` makes a sample of today's format.
"""

import json
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import nats
import pytest

from crows_cli.hosting.backup_file import Backup
from tests.conftest import BINARY
from tests.support.hosting import CROWS, daemon, free_ports, run

SAMPLES = Path(__file__).parents[1] / "formats"
BACKUPS = sorted(SAMPLES.glob("format-*/*.backup"))
LOG = "/api/log?n=10000"


def name_of(backup):
    return f"{backup.parent.name}-{backup.stem}"


each_sample = pytest.mark.parametrize("backup", BACKUPS, ids=name_of)


def recorded(backup):
    return json.loads(backup.with_suffix(".json").read_bytes())


def recorded_reply(sample, path):
    return next(answer["reply"] for answer in sample["answers"] if answer["path"] == path)


async def crows(*arguments, cwd, **env):
    ended = await run(*CROWS, *arguments, cwd=cwd, **env)
    assert ended.status == 0, ended.err
    return ended.out


def records_of(backup):
    with backup.open("rb") as file:
        return list(Backup(file, backup.name))


@asynccontextmanager
async def open_nats(folder):
    """A server with no users on the store in `folder`. Yields its address and a client."""
    [port] = free_ports(1)
    folder.mkdir(parents=True, exist_ok=True)
    async with daemon(BINARY, "-js", "-sd", folder, "-a", "127.0.0.1", "-p", str(port), cwd=folder) as server:
        await server.says("Server is ready")
        client = await nats.connect(url := f"nats://127.0.0.1:{port}")
        try:
            yield url, client
        finally:
            await client.close()
        server.process.terminate()
        await server.ended()


async def store_as_format_1(client, records, snapshot=None, replicas=1):
    """The streams as release 0.1.0 left them."""
    js = client.jetstream()
    await js.add_stream(name="CROWS_SNAPSHOT", subjects=["crows.snapshot"], max_msgs=1, num_replicas=replicas)
    await js.add_stream(
        name="CROWS",
        subjects=["crows.log.*"],
        description="0123abcd",
        deny_delete=True,
        deny_purge=True,
        num_replicas=replicas,
    )
    for writer, body in records:
        await js.publish(f"crows.log.{writer}", body)
    if snapshot:
        await js.publish("crows.snapshot", snapshot)


class Client:
    def __init__(self, url, token):
        self._url, self._token = url, token

    async def call(self, method, path, data=None, token=None, **headers):
        """The status and the JSON."""
        headers["Authorization"] = f"Bearer {token or self._token}"
        async with aiohttp.request(method, self._url + path, data=data, headers=headers) as reply:
            return reply.status, await reply.json()

    async def get(self, path, token=None):
        status, reply = await self.call("GET", path, token=token)
        assert status == 200, reply
        return reply

    async def post(self, path, token=None, **body):
        status, reply = await self.call("POST", path, json.dumps(body), token)
        assert status in (200, 201), reply
        return reply
