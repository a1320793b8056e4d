"""The text store: a stream beside the log, from which single texts can be erased.

A bundle is known by its position. Erasing from one stores what is left under `KEPT`, and then has NATS
overwrite the original, so a reader always finds one or the other.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from crows_shared.log.bus import Bus, Unavailable
from crows_shared.protocol import bundles, subjects
from crows_shared.protocol.bundles import Bundle
from crows_shared.protocol.subjects import TEXTS
from crows_shared.state.texts import Texts

_READ_AHEAD = 32


class MissingText(Unavailable):
    def __init__(self, number: int) -> None:
        super().__init__(f"Bundle {number} is missing from the text store.")


async def store(bus: Bus, bundle: Bundle) -> int:
    """A try that gets no answer may leave a second copy, which no record names and is collected."""
    return await bus.store(f"{subjects.TEXT}.{bus.service}", bundles.encode(bundle))


async def fetch(bus: Bus, number: int) -> Bundle:
    found = await bus.get(TEXTS, seq=number) or await bus.get(TEXTS, last_by_subj=f"{subjects.KEPT}.{number}")
    if found is None:
        raise MissingText(number)
    return bundles.decode(found.data)


async def load(bus: Bus, texts: Texts, numbers: Collection[int], keep: Collection[int] = ()) -> None:
    """Fetch into `texts`, without evicting these or those to `keep`. One that fails holds up no other.

    What was fetched while something was being erased is not trusted.
    """
    wanted = [number for number in numbers if texts.held(number) is None]
    keep, failure = {*numbers, *keep}, None
    for start in range(0, len(wanted), _READ_AHEAD):
        some, generation = wanted[start : start + _READ_AHEAD], texts.generation
        fetched = await asyncio.gather(*(fetch(bus, number) for number in some), return_exceptions=True)
        for number, found in zip(some, fetched, strict=True):
            if isinstance(found, BaseException):
                failure = found
            elif generation == texts.generation:
                texts.add(number, found, keep)
        if failure and not isinstance(failure, MissingText):
            break
    if failure:
        raise failure


async def confirm(bus: Bus, number: int, bundle: Bundle) -> None:
    """That the store still has a bundle under its number. A restore gives the number to the next one."""
    with suppress(MissingText):
        found = await fetch(bus, number)
        if len(found) == len(bundle) and all(a in (None, b) for a, b in zip(found, bundle, strict=True)):
            return
    raise Unavailable("The text store has lost the texts of a write: it was restored or replaced.")


def without(bundle: Bundle, places: Collection[int]) -> Bundle:
    return [None if place in places else text for place, text in enumerate(bundle)]


async def erase(bus: Bus, number: int, places: Collection[int]) -> None:
    """Safe to repeat, to interrupt, and to do from two gateways at once."""
    subject = f"{subjects.KEPT}.{number}"
    kept = await bus.get(TEXTS, last_by_subj=subject)
    if (latest := kept or await bus.get(TEXTS, seq=number)) is None:
        raise MissingText(number)
    bundle = bundles.decode(latest.data)
    newest = kept.position if kept else 0
    if kept is None or any(bundle[place] for place in places):
        newest = await bus.store(subject, bundles.encode(without(bundle, places)), after=newest, stream=TEXTS)
    await bus.overwrite(TEXTS, number)
    while (older := await bus.get(TEXTS, seq=1, next_by_subj=subject)) and older.position < newest:
        await bus.overwrite(TEXTS, older.position)
