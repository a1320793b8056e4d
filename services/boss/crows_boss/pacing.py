"""Riding out a provider's or an outside crow's trouble, once for the whole flock.

Down, it gets one call after each wait, and the waits double. Slow, its calls are spaced by a gap that
widens at each refusal and narrows again as calls are answered.
"""

import random

from crows_shared.protocol.events import Decision, Paced
from crows_shared.state import Condition, Flock

PROVIDER_WAITS = (0.5, 30.0)
CROW_WAITS = (5.0, 900.0)
"""The first and the longest wait, in seconds. A try by an outside crow starts a whole agent."""
LONGEST_RETRY_AFTER = 3600.0
FIRST_GAP, LONGEST_GAP, NO_GAP = 0.1, 30.0, 0.02
WIDEN = 1.25
HALF_GAP_AFTER = 20  # answers
FORGET_LIMIT_AFTER = 600
LASTING = 15.0


def pace(flock: Flock, who: str, now: float, dice: random.Random) -> Decision:
    condition = flock.conditions[who]
    if condition.setback:
        return [_hold_back(who, condition, flock.crow(who) is not None, now, dice)]
    if condition.state == "down" and condition.answers:
        return [Paced(who, "slow" if condition.gap else "up", gap=condition.gap)]
    unused = now > max(condition.called_at, condition.ready_at) + FORGET_LIMIT_AFTER
    if condition.state == "slow" and (gap(condition) < NO_GAP or unused):
        return [Paced(who, "up")]
    return []


def gap(condition: Condition) -> float:
    """It narrows slowly near where the limit was met, and ever faster once that is well behind."""
    return float(condition.gap * 0.5 ** ((condition.answers / HALF_GAP_AFTER) ** 2))


def next_call_at(flock: Flock, who: str) -> float | None:
    """When a provider that is not up may have one more call. None: not until something lands."""
    condition = flock.conditions[who]
    if condition.setback:
        return None
    if condition.state == "slow":
        return max(condition.ready_at, condition.called_at + gap(condition))
    flights = map(flock.flights.__getitem__, flock.flying)
    probing = any(f.released > condition.paced and flock.provider(f.asked.call) == who for f in flights)
    return None if probing else condition.ready_at


def _hold_back(who: str, condition: Condition, is_crow: bool, now: float, dice: random.Random) -> Paced:
    assert condition.setback
    asked = min(condition.setback.retry_after, LONGEST_RETRY_AFTER)
    lasting = now + asked - condition.since >= LASTING
    # A limit that lets no call through is an outage.
    if condition.setback.kind == "limit" and not is_crow and (condition.answers or condition.state == "up"):
        wider = min(LONGEST_GAP, max(gap(condition) * WIDEN, FIRST_GAP, min(asked, 1)))
        return Paced(who, "slow", max(asked, wider), wider, lasting=asked >= LASTING)
    first, longest = CROW_WAITS if is_crow else PROVIDER_WAITS
    backoff = min(longest, first * 2 ** min(condition.streak, 20)) * dice.uniform(0.5, 1)
    limit_of_crow = is_crow and condition.setback.kind == "limit"
    return Paced(who, "down", max(asked, backoff), gap(condition), lasting or limit_of_crow)
