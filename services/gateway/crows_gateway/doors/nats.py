"""The NATS door: the owner's posts come in, and everything that happens is announced."""

import asyncio
from collections import deque
from contextlib import suppress

import msgspec
import nats.errors
from nats.aio.msg import Msg

from crows_gateway.gateway import Gateway
from crows_gateway.history import journal
from crows_gateway.operations.owner import Owner
from crows_shared.errors import Refusal
from crows_shared.fold import Entry
from crows_shared.protocol import subjects
from crows_shared.protocol.events import Posted


class NatsDoor:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._bus = gateway.service.bus
        self._news: deque[Entry] = deque()
        self._has_news = asyncio.Event()

    async def open(self) -> None:
        # Only the owner's NATS user may publish here, which is how the author is known.
        await self._bus.client.subscribe(f"{subjects.POST}.*", queue="gateways", cb=self._on_post)
        with suppress(OSError, nats.errors.Error):  # while NATS is away, the subscription waits for it
            await self._bus.client.flush()
        self._gateway.follower.listeners.append(self._on_entries)

    async def announce(self) -> None:
        texts = self._gateway.flock.texts
        while True:
            await self._has_news.wait()
            self._has_news.clear()
            while self._news:
                seq, at, event, void = self._news.popleft()
                if isinstance(event, Posted) and not void:
                    body = msgspec.json.encode(journal.message(texts, seq, at, event))
                    await self._bus.publish(f"{subjects.NEST}.{event.nest}.{event.kind}", body)
                elif name := journal.public_name(event, void):
                    await self._bus.publish(
                        f"{subjects.FLOCK}.{name}", journal.public(texts, seq, at, name, event)
                    )

    def _on_entries(self, entries: list[Entry]) -> None:
        """Of several gateways, the one with the lowest id announces."""
        pulse = self._gateway.service.pulse
        if all(pulse.instance <= beat.instance for beat in pulse.alive("gateway", within=3)):
            self._news.extend(entries)
            self._has_news.set()

    async def _on_post(self, message: Msg) -> None:
        try:
            await self._gateway.follower.catch_up()
            posted = await Owner(self._gateway).post_bytes(message.subject.rpartition(".")[2], message.data)
            reply = msgspec.to_builtins(posted) | {"status": 201}
        except Refusal as refusal:
            reply = {"message": refusal.message, "status": refusal.status}
            if refusal.retry_after:
                reply["retry_after"] = refusal.retry_after
        # The sender chooses the reply subject. Any other would let it write with the gateway's rights.
        if message.reply.startswith("_INBOX."):
            await self._bus.publish(message.reply, msgspec.json.encode(reply))
