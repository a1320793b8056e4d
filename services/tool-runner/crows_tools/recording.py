"""The tool-runner's reads and writes."""

import asyncio
from collections.abc import Callable

from crows_shared.log import text_store
from crows_shared.log.bus import Overtaken, Unavailable
from crows_shared.log.follower import REPLICA_LAG
from crows_shared.log.loop import ServiceContext
from crows_shared.protocol.events import AnyEvent
from crows_shared.protocol.text import refs_in
from crows_shared.state.texts import Texts


async def load(context: ServiceContext, value: object) -> Texts:
    """Apart from the process's own texts, which a long document would push out."""
    texts, bundles = Texts({}), {ref.bundle for ref in refs_in(value)}
    try:
        await text_store.load(context.bus, texts, bundles)
    except text_store.MissingText:
        await asyncio.sleep(REPLICA_LAG)
        await text_store.load(context.bus, texts, bundles)
    return texts


async def record_until(context: ServiceContext, event: AnyEvent, is_needless: Callable[[], bool]) -> None:
    """For what cannot be had again: it is kept through any trouble with the log."""
    while not is_needless():
        try:
            await context.record([[event]], exclusive=False)
            break
        except (Overtaken, Unavailable) as error:
            await context.recover(error)
