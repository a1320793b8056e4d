"""The floor: the SDK calls made as the runner makes them, and nothing else."""

import os

import httpx2
import msgspec

from bench.peers import model
from bench.peers.bare import fly  # noqa: F401
from crows_runner.messages_api import OPTIONS
from crows_runner.transport import http_client


class Model(model.Model):
    def _transport(self, cap):
        return http_client(os.environ["ANTHROPIC_BASE_URL"], "ANTHROPIC_BASE_URL")

    async def _send(self, body):
        url = f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages"
        reply = await self._client.post(
            url, cast_to=httpx2.Response, content=msgspec.json.encode(body), options=OPTIONS
        )
        return msgspec.json.decode(reply.content)["content"][0]["text"]
