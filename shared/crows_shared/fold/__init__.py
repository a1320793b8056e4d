"""How each event changes the state. Pure: the same log gives the same flock in every process.

The fold is also the referee. A service decides on what it has read, which may be a moment old, so
an event that has been overtaken (a delivery by a crow just quarantined, a second answer to one ask)
is void here, once, for everybody.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple

from crows_shared.events import WRITES, AnyEvent, Asked, Listed, Record
from crows_shared.fold import flights, inbox, jobs, roster, talk  # noqa: F401  (they fill FOLDS)
from crows_shared.fold.registry import FOLDS
from crows_shared.state import Flock
from crows_shared.subjects import Service

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    seq: int
    at: float
    event: AnyEvent
    void: bool


def fold(flock: Flock, writer: Service, record: Record) -> list[Entry]:
    flock.now = record.at
    allowed = WRITES[writer]
    return [entry for event in record.events if type(event) in allowed for entry in _apply(flock, event)]


def _apply(flock: Flock, event: AnyEvent) -> Iterator[Entry]:
    flock.seq += 1
    try:
        took_effect = FOLDS[type(event)](flock, event)
    except Exception:
        # Raising would stop every service at this record, on every restart.
        log.exception("Event %d (%s) could not be folded and is void.", flock.seq, type(event).__name__)
        took_effect = False
    yield Entry(flock.seq, flock.now, event, not took_effect)
    if took_effect and isinstance(event, Asked):
        yield from _apply(flock, event.message())
    elif took_effect and isinstance(event, Listed):
        for request in event.requests():
            yield from _apply(flock, request)
