"""The one place where trust moves."""

from crows_shared.state import Flock
from crows_shared.state.flock import Move
from crows_shared.state.trust import STRANGER

MOVES_REMEMBERED = 100


def move_trust(flock: Flock, who: str, task_type: str, mock: bool, approved: bool) -> None:
    """Count the owner's answer for a crow, the flock or the Sentry."""
    crow = flock.crow(who)
    ledger = flock.ledger(mock, crow)
    start, inherits = (crow.start, not crow.outside) if crow else (STRANGER, False)
    was = ledger.level(who, task_type, start, inherits)
    ledger.move(who, task_type, approved, start, inherits)
    if (now := ledger.level(who, task_type, start, inherits)) != was:
        move = Move(flock.now, who, task_type, was, now, ledger is flock.mock_ledger)
        flock.moves = [*flock.moves[1 - MOVES_REMEMBERED :], move]
