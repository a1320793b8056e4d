"""How each event changes the state. Pure: the same log gives the same flock in every process.

The fold also settles races. A service decides on what it has read, which may be a moment old, so
an event that has been overtaken (a delivery by a crow just quarantined, a second answer to one ask)
is void here, once, for everybody.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple, cast

from crows_shared.fold import (  # noqa: F401  (the modules fill FOLDS)
    actions,
    clock,
    coding,
    flights,
    inbox,
    jobs,
    limits,
    lists,
    notes,
    roster,
    talk,
    texts,
    tools,
    trust,
)
from crows_shared.fold.registry import FOLDS
from crows_shared.protocol.events import (
    SPEAKS_AS,
    WRITES,
    ActionEnded,
    AnyEvent,
    Asked,
    Finished,
    FlightAsked,
    Launched,
    Listed,
    Posted,
    Record,
    Spun,
    Stalled,
)
from crows_shared.protocol.names import BOSS, OWNER, SENTRY
from crows_shared.protocol.subjects import IMPORTED, Service
from crows_shared.state import Flock

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    seq: int
    at: float
    event: AnyEvent
    void: bool


def fold(flock: Flock, head: str, record: Record) -> list[Entry]:
    """`head` is a service's name, after `imported.` for a record that Boss has converted on its behalf."""
    prefix, _, writer = head.rpartition(".")
    if prefix and not (prefix == IMPORTED and all(each.startswith(IMPORTED) for each in flock.heads)):
        return []  # such records only ever begin a log
    if record.after not in (None, flock.heads.get(head, 0)) or is_too_late(flock, record):
        return []
    if any(type(event) is Spun and flock.crow(event.crow) for event in record.events):
        # An outside crow took the name first. Orders are all or nothing, so Boss decides this turn again.
        flock.touched.update(dict.fromkeys(flock.jobs, True))
        return []
    flock.now, flock.latest = record.at, max(flock.latest, record.at)
    numbered = record.numbered or not prefix
    allowed = (event for event in record.events if _may_write(flock, cast(Service, writer), event))
    entries = [entry for event in allowed for entry in _apply(flock, event, numbered)]
    return entries if numbered else []


def is_too_late(flock: Flock, record: Record) -> bool:
    """Whether its texts have been given up for left over. Its writer then stores it all again."""
    return bool(record.texts) and record.texts[0] <= flock.texts_closed


def _may_write(flock: Flock, writer: Service, event: AnyEvent) -> bool:
    """The writer is known from the subject, which only its own NATS user may publish to."""
    if type(event) not in WRITES[writer]:
        return False
    if isinstance(event, Asked):
        return event.author == SPEAKS_AS[writer]
    if not isinstance(event, Posted):
        return True
    if event.kind in ("flag", "ask_owner"):
        return (writer, event.author, event.kind) == ("sentry", SENTRY, "flag")
    if flock.crow(event.author):
        return writer == "gateway" or (writer == "boss" and event.kind == "deliver")
    return event.author == SPEAKS_AS.get(writer, OWNER)


def _apply(flock: Flock, event: AnyEvent, numbered: bool) -> Iterator[Entry]:
    flock.seq += numbered
    messages = _messages(flock, event)
    try:
        took_effect = not _would_send_forgotten(flock, event) and FOLDS[type(event)](flock, event)
    except Exception:
        # Raising would stop every service at this record, on every restart.
        log.exception("Event %d (%s) could not be folded and is void.", flock.seq, type(event).__name__)
        took_effect = False
    yield Entry(flock.seq, flock.now, event, not took_effect)
    for message in messages if took_effect else ():
        yield from _apply(flock, message, numbered)


def _would_send_forgotten(flock: Flock, event: AnyEvent) -> bool:
    """Its service then decides again, without that text."""
    if not (flock.erasing and isinstance(event, FlightAsked | Launched) and flock.is_erasing(event)):
        return False
    flock.touched[event.job] = True
    return True


def _messages(flock: Flock, event: AnyEvent) -> list[Posted]:
    """What an event also says in a nest. Being part of it, that is never said of an event that is void."""
    match event:
        case Asked():
            return [event.message()]
        case ActionEnded(state="unknown") if (job := flock.jobs.get(event.job)) and job.action(event.id):
            return [Posted(f"{event.id}-end", job.nest, BOSS, "say", event.result.note, OWNER, job.id)]
        case Listed():
            return event.requests()
        case Finished() | Stalled() if event.aloud and (job := flock.jobs.get(event.job)):
            id = f"{job.id}-{'end' if isinstance(event, Finished) else 'stall'}"
            return [Posted(id, job.nest, BOSS, "say", event.aloud, job.requester, job.id)]
    return []
