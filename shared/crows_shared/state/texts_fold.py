"""What is to be erased, kept until it has been, so that a crash half way only delays it."""

from crows_shared.protocol.events import Erased, Forgotten
from crows_shared.state import Flock
from crows_shared.state.registry import folds


@folds(Forgotten)
def _forgotten(flock: Flock, event: Forgotten) -> bool:
    for bundle, place in event.texts:
        flock.erasing.setdefault(bundle, {})[place] = flock.seq
    flock.texts_closed = max(flock.texts_closed, event.through)
    return True


@folds(Erased)
def _erased(flock: Flock, event: Erased) -> bool:
    for bundle, places in list(flock.erasing.items()):
        if later := {place: seq for place, seq in places.items() if seq > event.upto}:
            flock.erasing[bundle] = later
        else:
            del flock.erasing[bundle]
    flock.texts_swept = max(flock.texts_swept, event.through)
    return True
