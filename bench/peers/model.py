"""The product's own requests, as recorded at the stand-in, sent through the SDK's aiohttp client."""

import asyncio
import json
from string import ascii_uppercase

import httpx2

BATCH = 20
"""Items in one triage, as in the flock."""


async def in_batches(items, triage, job):
    """Each item's result. A batch's jobs start as soon as it is triaged."""

    async def batch(start):
        plans = await triage(items[start : start + BATCH])
        return await asyncio.gather(*map(job, plans))

    return [each for some in await asyncio.gather(*map(batch, range(0, len(items), BATCH))) for each in some]


class Model:
    def __init__(self, bodies, cap):
        self._connect(cap)
        self._bodies = bodies
        self._slots = asyncio.Semaphore(cap)

    def _connect(self, cap):
        import anthropic  # which the peers on our call are spared, as the flock is

        limits = httpx2.Limits(max_connections=cap, max_keepalive_connections=cap)
        self._client = anthropic.AsyncAnthropic(http_client=anthropic.DefaultAioHttpClient(limits=limits))

    async def triage(self, items):
        """For each item, the task for each crow."""
        labelled = zip(ascii_uppercase, items, strict=False)
        asked = "\n".join(f"Item {label}:\n<item>\n{item}\n</item>" for label, item in labelled)
        plans = json.loads(await self._call("triage", asked))["plans"]
        return [
            plan["subtasks"] or [item] * (3 if plan["mode"] == "murder" else 1)
            for plan, item in zip(plans, items, strict=True)
        ]

    async def answer(self, task):
        return await self._call("crow", task)

    async def check(self, text):
        verdict = json.loads(await self._call("check", text))
        assert verdict["answers_request"] > 0.7
        return text

    async def merge(self, answers):
        return json.loads(await self._call("merge", "\n\n".join(answers)))["answer"]

    async def close(self):
        await self._client.close()

    async def _call(self, purpose, text):
        body = self._bodies[purpose] | {"messages": [{"role": "user", "content": text}]}
        async with self._slots:
            return await self._send(body)

    async def _send(self, body):
        reply = await self._client.messages.create(**body)
        return "".join(block.text for block in reply.content if block.type == "text")
