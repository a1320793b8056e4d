"""Items that build on each other."""

from typing import Literal

from crows_shared.protocol.calls import Source
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.text import Text, Value

STRUCK = "You struck it from the plan. To fly it after all, edit it, or give its id to --anew."

Unmet = Literal["failed", "rejected", "struck", "waiting", "forgotten", "documents", "crows"]
"""The last two: it is accepted, but was made from documents or by crows that the present run lacks."""


class Needs(Value, frozen=True):
    """What an item's own words say that it comes after."""

    places: tuple[int, ...] = ()  # of open items in its list, from 0
    ticked: tuple[str, ...] = ()  # the jobs that did entries which are now ticked
    alone: bool = False  # it says `after: none`, so the Sentry's proposals do not count


class Prerequisite(Value, frozen=True):
    """How a job that another comes after has ended."""

    job: str  # of its latest version
    item: Text
    result: Source[Text] | None = None
    unmet: Unmet | None = None


class ResultsRead(Event, frozen=True, tag="results_read"):
    """The gateway looked up what a job builds on, as that job stood at `stage` and with these `after`."""

    job: str
    stage: str
    after: tuple[str, ...]
    prerequisites: tuple[Prerequisite, ...]
