"""The floor: the calls made as the runner makes them, and nothing else."""

import msgspec

from bench.peers import model
from bench.peers.bare import fly  # noqa: F401
from crows_runner.apis.messages_api import connection
from crows_runner.apis.posting import post
from crows_shared import settings


class Model(model.Model):
    def _connect(self, cap):
        self._client, self._url = connection(settings.load())

    async def _send(self, body):
        async with post(self._client, self._url, body) as reply:
            return msgspec.json.decode(reply.content)["content"][0]["text"]

    async def close(self):
        await self._client.aclose()
