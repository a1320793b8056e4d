"""Reading format 1's records into today's types. Their text is still inline, and nothing is added yet."""

import logging
from typing import Any, NamedTuple

import msgspec

from crows_shared.errors import Refusal
from crows_shared.protocol.events import AnyEvent, Record
from crows_shared.protocol.subjects import SERVICES, Service

log = logging.getLogger(__name__)

_EVENTS = """
    answered asked cancelled cleared compared contested crewed enrolled equipped finished flight_asked
    gathered gave_up grounded hit joined landed launched left listed merged nest_created noted paused planned
    posted quarantined released renewed resumed retired reverted reviewed ruled seated spun stalled struck
    token_changed watch
"""
_KNOWN = frozenset(_EVENTS.split())


class Papers(msgspec.Struct):
    """What the gateway attached to each message for Quill."""

    nest: str
    transcript: str
    digest: str


class OldRecord(NamedTuple):
    writer: Service
    at: float
    after: int | None
    events: list[AnyEvent]
    papers: dict[str, Papers]  # by message


class _Raw(msgspec.Struct):
    format: int
    at: float
    events: list[dict[str, Any]]
    after: int | None = None


_raw = msgspec.json.Decoder(_Raw)


def read(position: int, writer: str, data: bytes) -> OldRecord | None:
    """None for a record that the release skipped too."""
    if writer not in SERVICES or not data:
        return None
    try:
        raw = _raw.decode(data)
        if raw.format > 1 or any(event["event"] not in _KNOWN for event in raw.events):
            raise Refusal(f"Record {position} was not written by release 0.1.0.", 500)
        papers = {e["id"]: msgspec.convert(e["papers"], Papers) for e in raw.events if e.get("papers")}
        events = list(map(_renamed, raw.events))
        record = msgspec.convert({"format": 1, "at": raw.at, "events": events}, Record)
    except (msgspec.DecodeError, UnicodeError, RecursionError, KeyError, TypeError) as error:
        log.warning("Record %d of the old log is malformed, and is skipped as before: %s", position, error)
        return None
    return OldRecord(writer, record.at, raw.after, record.events, papers)


def _renamed(event: dict[str, Any]) -> dict[str, Any]:
    if event["event"] in ("released", "landed"):
        event["number"] = event["attempt"]
    elif event["event"] == "flight_asked" and (call := event["call"])["type"] == "prompt":
        call["conversation"] = [{"role": "user", "text": call["user"]}]
    return event
