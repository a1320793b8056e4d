"""Word to the owner when the flock needs them, through the Apprise URLs in `CROWS_NOTIFY`.

How far the owner has been told is itself in the log, written before anything is sent. So of several
gateways only one sends a piece of news, and a restart neither repeats it nor misses what is still due.
"""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from crows_gateway.gateway import Gateway, RuleContext
from crows_gateway.notifications import news
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Decision, Noted

log = logging.getLogger(__name__)

GATHER = 3.0
"""Seconds that news waits for more. An ask that is answered meanwhile is never told."""
GAP = 30.0
"""The least time between two messages, and between tries of one."""
TRIES = 3
CLOSING_WAIT = 15.0
"""How long a command that has finished waits for its notification to go out."""

_TOLD = "notified"

Sender = Callable[[str], bool]


async def serve(gateway: Gateway) -> None:
    """Notify until cancelled."""
    if gateway.settings.notify:
        await _Notifier(gateway).run()


@asynccontextmanager
async def telling(gateway: Gateway) -> AsyncIterator[None]:
    """Notify while a short-lived flock runs, and send what is left when it ends without an error."""
    if not gateway.settings.notify:
        yield
        return
    notifier = _Notifier(gateway)
    running = asyncio.create_task(notifier.run())
    try:
        yield
        notifier.closing.set()
        await asyncio.wait([running], timeout=CLOSING_WAIT)
    finally:
        running.cancel()
        await asyncio.wait([running])


class _Notifier:
    def __init__(self, gateway: Gateway) -> None:
        self.closing = asyncio.Event()
        self._gateway = gateway
        self._looked = 0  # up to this seq there was nothing to tell

    async def run(self) -> None:
        senders = await asyncio.to_thread(_senders, self._gateway.settings.notify)
        last = not senders
        while not last:
            await self._rest(GATHER)
            last = self.closing.is_set()
            if text := await self._take_news():
                await asyncio.gather(*(self._send(name, send, text) for name, send in senders.items()))
                await self._rest(GAP)

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.closing.wait(), seconds)

    async def _take_news(self) -> str:
        """What has not been told yet, which is then this gateway's alone to tell."""
        if self._looked == self._gateway.flock.seq:
            return ""
        seq = self._looked

        def rule(context: RuleContext) -> tuple[Decision, str]:
            nonlocal seq
            seq, told = context.flock.seq, context.archive.receipt(_TOLD)
            text = news.since(context, max(self._looked, int(told[1]) if told else 0))
            return [Noted(str(seq), _TOLD)] if text else [], text

        try:
            text = await self._gateway.commit(rule)
        except Refusal:  # the log cannot be written just now, so the news stays due
            return ""
        except Exception:
            log.exception("A notification could not be put together.")
            text = ""
        self._looked = seq
        return text

    async def _send(self, name: str, send: Sender, text: str) -> None:
        for tries in range(1, TRIES + 1):
            with suppress(Exception):  # its words may hold the URL
                if await asyncio.to_thread(send, text):
                    return
            if tries == TRIES or self.closing.is_set():
                break
            await self._rest(GAP)
        log.warning("A notification could not be sent to %s. `crows review` shows what waits.", name)


def _senders(setting: str) -> dict[str, Sender]:
    """One for each usable URL, named by its place in the setting: a URL is a secret."""
    try:
        import apprise
    except ImportError:
        log.warning("CROWS_NOTIFY is set, but nothing is sent without Apprise. Install the `notify` extra.")
        return {}
    logging.getLogger("apprise").disabled = True  # it quotes URLs

    def sender(target: apprise.Apprise) -> Sender:
        return lambda text: bool(target.notify(text, "So Many Crows", body_format=apprise.NotifyFormat.TEXT))

    senders = {}
    # A comma parts two URLs only before a scheme, since one URL may list several recipients.
    for number, url in enumerate(re.split(r"[\s,]+(?=[\w+.-]+://)|\s+", setting.strip(", ")), 1):
        name, target = f"URL {number} in CROWS_NOTIFY", apprise.Apprise()
        if target.add(url):
            senders[name] = sender(target)
        else:
            log.warning("%s is not one that Apprise can use, so nothing is sent to it.", name)
    return senders
