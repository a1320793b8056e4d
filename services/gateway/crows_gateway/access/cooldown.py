"""The rate limit on work requests, and the prank that goes with it."""

import math

from crows_gateway.gateway import Offence, RuleContext
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Decision, Hit, Struck
from crows_shared.protocol.names import OWNER
from crows_shared.state import Crow

FIRST_COOLDOWN = 30
LONGEST_COOLDOWN = 3600
POSTS_PER_MINUTE = 5000
POST_WEIGHT = 4096  # characters that count as one more post

PRANKS = (
    "Caw! A crow has made off with your pen.",
    "The flock has settled on your keyboard and will not budge.",
    "A crow has swapped your request for a shiny bottle cap.",
    "Every crow on the wire has turned its back on you, one by one.",
)


def check_rate(context: RuleContext, name: str, nest: str) -> None:
    """Refuse a work request from someone who is cooling down, or whom this one would tip over."""
    requester, limit = context.flock.requesters.get(name), context.settings.requests_per_minute
    if requester is None:
        return
    if (wait := math.ceil(requester.cooldown - max(0, context.now - requester.struck_at))) > 0:
        raise Refusal(_prank(requester.strikes, limit, wait), 429, wait)
    if len(requester.requests) < limit or requester.requests[-limit] <= context.now - 60:
        return
    strikes = requester.strikes_at(context.now) + 1
    wait = min(LONGEST_COOLDOWN, FIRST_COOLDOWN * 2 ** (strikes - 1))
    events: Decision = [Struck(name, wait)]
    if name != OWNER:
        events.append(Hit(name, nest, f"more than {limit} requests in a minute."))
    raise Offence(_prank(strikes, limit, wait), 429, events, wait)


def check_volume(context: RuleContext, crow: Crow) -> None:
    """A crow caught in a loop must not fill the disk."""
    if crow.posted >= POSTS_PER_MINUTE and crow.minute == int(context.now // 60):
        wait = math.ceil(60 - context.now % 60)
        limit = f"{POSTS_PER_MINUTE:,} posts a minute, where each 4 KB of text counts as one more"
        raise Refusal(f"{crow.name} is past the limit of {limit}. Try again in {wait} s.", 429, wait)


def _prank(strikes: int, limit: int, wait: int) -> str:
    prank = PRANKS[(strikes - 1) % len(PRANKS)]
    return f"{prank} The limit is {limit} work requests a minute. Try again in {wait} s."
