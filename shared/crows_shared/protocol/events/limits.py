"""Guardrails, and the day's money."""

from crows_shared.protocol.events.base import Event
from crows_shared.protocol.text import Value


class Limited(Event, frozen=True, tag="limited"):
    """The owner changed a guardrail on the running flock, from what its `setting` says."""

    name: str
    value: int | float
    setting: int | float


class Grant(Value, frozen=True):
    """What a yes to an ask allows beyond the limits."""

    item: int = 0  # the job's budget rises to this
    run: int = 0  # its list's rises by this
    dollars: float = 0  # today's rises by this


class DayBegun(Event, frozen=True, tag="day_begun"):
    """Boss starts the count of the day's money afresh. `day` is its date there."""

    day: str
