"""Keeping a bug to the one thing that tripped it, and out in the open."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Hashable

from crows_shared.fold import Entry
from crows_shared.protocol.events import AnyEvent, Decision
from crows_shared.state.texts import NotLoaded

log = logging.getLogger(__name__)

SHOWN_FOR = 300
"""Seconds for which a fault counts against its service's health."""
MOST_SHOWN = 5
MOST_VOIDS = 5
"""A decision that loses a race is made afresh. One that is void this often is a bug, and is made no more."""
_VOIDS_KEPT = 10_000


class Faults:
    def __init__(self) -> None:
        self._seen: dict[str, float] = {}
        self._voids: Counter[Hashable] = Counter()

    def attempt(
        self, what: str, step: Callable[[], Decision], instead: Callable[[str], Decision] | None = None
    ) -> Decision:
        """What `step` decides. If it raises, `instead` is told why, and ends whatever the step was for."""
        try:
            return step()
        except NotLoaded:
            return []
        except Exception as bug:
            self._note(f"{what} failed with {type(bug).__name__}.", bug)
            why = f"A bug in the flock stopped this ({type(bug).__name__}). The service's log has the cause."
        return self.attempt(f"Giving up on {what}", lambda: instead(why)) if instead else []

    def count_voids(self, entries: list[Entry]) -> None:
        for entry in entries:
            if entry.void:
                if len(self._voids) >= _VOIDS_KEPT:
                    del self._voids[next(iter(self._voids))]
                self._voids[_subject(entry.event)] += 1
            elif self._voids:
                self._voids.pop(_subject(entry.event), None)

    def always_void(self, decision: Decision) -> AnyEvent | None:
        """The event, if any, by which `decision` would repeat one that keeps being void."""
        for event in decision if self._voids else ():
            if self._voids[subject := _subject(event)] >= MOST_VOIDS:
                self._note(f"The event {' for '.join(map(str, subject))} was void {MOST_VOIDS} times.")
                return event
        return None

    def recent(self) -> tuple[str, ...]:
        since = time.monotonic() - SHOWN_FOR
        self._seen = {fault: at for fault, at in self._seen.items() if at > since}
        return tuple(self._seen)[-MOST_SHOWN:]

    def _note(self, fault: str, bug: Exception | None = None) -> None:
        if fault not in self._seen:
            log.error("%s", fault, exc_info=bug)
        self._seen[fault] = time.monotonic()


def _subject(event: AnyEvent) -> tuple[object, ...]:
    return event.__struct_config__.tag, event.subject
