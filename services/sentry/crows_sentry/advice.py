"""Suggesting a better threshold when the owner keeps overturning flags. The Sentry never changes its own."""

import math

from crows_shared.state.inbox import Flag

LATEST = 5
OVERTURNED = 3


def suggest(flags: list[Flag], threshold: float) -> str:
    """What to tell the owner about these rulings, oldest first. Nothing, unless enough were overturned."""
    flags = [flag for flag in flags if flag.risk >= threshold]
    overturned = sum(not flag.upheld for flag in flags[-LATEST:])
    if overturned < OVERTURNED:
        return ""

    def mistakes(candidate: float) -> int:
        return sum((flag.risk >= candidate) != flag.upheld for flag in flags)

    just_above = {math.floor(round(flag.risk * 100, 6) + 1) / 100 for flag in flags if not flag.upheld}
    best = min(sorted({threshold} | {candidate for candidate in just_above if candidate <= 1}), key=mistakes)
    seen = f"You overturned {overturned} of my last {min(LATEST, len(flags))} flags."
    if best == threshold:
        return f"{seen} No other threshold would have done better, so consider another judge (CROWS_JUDGE)."
    return (
        f"{seen} At {best:g} I would have differed from you on {mistakes(best)} of {len(flags)}, not "
        f"{mistakes(threshold)}. See `crows replay --threshold {best:g}`. I stay at {threshold:g} unless you "
        "set CROWS_JEV_THRESHOLD."
    )
