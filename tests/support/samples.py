"""Flocks that a release backed up, and what that release said of them. Never regenerate these files.

Beside each backup, a JSON file has:

- `answers`: what the gateway replied to each token and path. Every token is made up.
- `ledgers`: what `crows trust --json` printed, on the mock brain and on a real one.
- `repeats`: requests that carried an `Idempotency-Key`, and their replies.
- `accepted_lists`: lists whose items were all accepted, as they were sent.
- `unfinished`: for each piece of open work, the flights that it still `needs` and the log entry that `ends`
  it, written by hand. Some also have the `output` that is paid for, words that one model call `shows`, or a
  list to `rerun`.
"""

import json
from pathlib import Path

import aiohttp
import pytest

from tests.support.hosting import CROWS, run

BACKUPS = sorted((Path(__file__).parents[1] / "formats").glob("format-*/*.backup"))
LOG = "/api/log?n=10000"

each_sample = pytest.mark.parametrize("backup", BACKUPS, ids=lambda path: f"{path.parent.name}-{path.stem}")


def recorded(backup):
    return json.loads(backup.with_suffix(".json").read_bytes())


def recorded_reply(sample, path):
    return next(answer["reply"] for answer in sample["answers"] if answer["path"] == path)


async def crows(*arguments, cwd, **env):
    ended = await run(*CROWS, *arguments, cwd=cwd, **env)
    assert ended.status == 0, ended.err
    return ended.out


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
