"""Setbacks, and what Boss makes of them."""

from crows_shared.fold.registry import folds
from crows_shared.protocol.calls import Setback
from crows_shared.protocol.events import Paced
from crows_shared.protocol.text import Text
from crows_shared.state import Condition, Flock


def note_setback(flock: Flock, who: str, setback: Setback, why: Text, began: int | None = None) -> None:
    """A call that `began` before Boss last set the pace says nothing about that pace."""
    condition = flock.conditions.setdefault(who, Condition(flock.now))
    if began is None or began > condition.paced:
        condition.setback, condition.why = setback, why


def note_answer(flock: Flock, who: str) -> None:
    if condition := flock.conditions.get(who):
        condition.answers += 1


def end_wait(flock: Flock, who: str) -> None:
    """The owner may have mended something, so one try is due at once."""
    if (condition := flock.conditions.get(who)) and condition.state == "down":
        condition.wait = 0


@folds(Paced)
def _paced(flock: Flock, event: Paced) -> bool:
    condition = flock.conditions.get(event.who)
    if condition is None:
        return False
    if event.state == "up":
        del flock.conditions[event.who]
        return True
    if event.wait:  # it answers a setback
        condition.setback, condition.answers = None, 0
    condition.state, condition.paced, condition.paced_at = event.state, flock.seq, flock.now
    condition.wait, condition.gap = event.wait, event.gap
    condition.streak = condition.streak + 1 if event.state == "down" else 0
    condition.lasting = condition.lasting or (flock.seq if event.lasting else 0)
    return True
