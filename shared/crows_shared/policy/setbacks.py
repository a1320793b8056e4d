"""When an outside crow's trouble is no longer taken to be passing."""

from crows_shared.state import Attempt, Flock

MOST_SETBACKS = 4
"""By then the trouble is the work's own. Fewer would fail work on a crow that is merely unsteady."""


def may_pass(flock: Flock, attempt: Attempt) -> bool:
    """Whether one more setback should have the work offered again, rather than fail it."""
    return attempt.setbacks + flock.was_answering(attempt.crow) < MOST_SETBACKS
