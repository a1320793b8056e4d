"""Rewriting the text store, to be rid of a message that NATS deleted and did not overwrite.

A server newer than 2.10 marks a message as deleted before it overwrites it. Killed in between, it keeps the
bytes, and no call reaches them. But it removes its oldest file once all in it is deleted. So padding ends
the file in use, and then every bundle before the padding's end moves behind it, oldest first.

The plan is stored with the texts, and the stream's first position shows how far it has got. So any gateway
can take it up, and two can work at once.
"""

from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from crows_shared.log import text_store
from crows_shared.log.bus import MAX_BYTES, Bus, Overtaken, Unavailable, is_replicated
from crows_shared.protocol import bundles
from crows_shared.protocol.subjects import KEPT, TEXTS

_OVERWRITES_FIRST = (2, 10)
_LARGEST_FILE = 8 << 20  # bytes in which nats-server keeps a stream's messages
_PADDING, _PLAN = f"{KEPT}.padding", f"{KEPT}.plan"


class Plan(NamedTuple):
    """The padding's first and last position. Every file that has a message before `start` will go."""

    start: int = 0
    end: int = 0


async def stream_info(bus: Bus, *, gaps: bool = False) -> dict[str, Any]:
    info = await bus.stream_info(TEXTS, gaps=gaps)
    if info is None:
        raise Unavailable("NATS has not loaded the text store.")
    return info


async def unfinished(bus: Bus) -> Plan | None:
    plan = await _last_plan(bus)
    return plan if plan.end and (await stream_info(bus))["state"]["first_seq"] <= plan.end else None


async def plan_after_crash(bus: Bus) -> None:
    """Unless no deletion can have been cut short, or the last plan covers it.

    A cluster is left alone, since its Raft logs would keep the text anyway.
    """
    plan, info = await _last_plan(bus), await stream_info(bus, gaps=True)
    server, state = bus.client.connected_server_version, info["state"]
    if (server.major, server.minor) <= _OVERWRITES_FIRST or is_replicated(info):
        return
    is_front_safe = state["first_seq"] <= plan.start or state["first_seq"] == plan.end + 1
    if is_front_safe and max(state.get("deleted", [0])) <= plan.start:
        return
    padding = [await bus.store(_PADDING, bytes(MAX_BYTES)) for _ in range(0, _LARGEST_FILE, MAX_BYTES)]
    await bus.store(_PLAN, msgspec.json.encode(Plan(padding[0], padding[-1])))


async def carry_out(
    bus: Bus,
    plan: Plan,
    erasing: Mapping[int, Collection[int]],
    leftovers: Collection[int],
    check: Callable[[], Awaitable[None]],
) -> None:
    """The texts in `erasing` and the `leftovers` do not move. `check` comes before each write.

    To overwrite a message, NATS copies its whole file, so most are only deleted. The exceptions are those in
    a file that may stay, and those beside an earlier deletion: a killed server may have left a copy of that
    file, which only the next such copy replaces.
    """
    state = (await stream_info(bus, gaps=True))["state"]
    gaps = {state["first_seq"] - 1, *state.get("deleted", ())}
    for position in range(state["first_seq"], plan.end + 1):
        if position in gaps or not (stored := await bus.get(TEXTS, seq=position)):
            continue
        if stored.subject not in (_PADDING, _PLAN) and position not in leftovers:
            is_kept = stored.subject.startswith(KEPT)
            number = int(stored.subject.rpartition(".")[2]) if is_kept else position
            left = bundles.encode(text_store.without(bundles.decode(stored.data), erasing.get(number, ())))
            with suppress(Overtaken):  # there is a newer copy
                after = position if is_kept else 0
                await bus.store(f"{KEPT}.{number}", left, after, stream=TEXTS, before_each_try=check)
        await check()
        overwrites = position >= plan.start or position - 1 in gaps or position + 1 in gaps
        await (bus.overwrite if overwrites else bus.delete)(TEXTS, position)


async def _last_plan(bus: Bus) -> Plan:
    stored = await bus.get(TEXTS, last_by_subj=_PLAN)
    return msgspec.json.decode(stored.data, type=Plan) if stored else Plan()
