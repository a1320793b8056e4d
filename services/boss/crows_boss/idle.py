"""Proposing that an idle spun crow be retired. The owner decides."""

import time

from crows_shared.protocol.events import Asked, Decision
from crows_shared.protocol.names import BOSS, LOBBY
from crows_shared.settings import Settings
from crows_shared.state import Flock
from crows_shared.state.roster import DAY

QUIET_AFTER_A_NO = DAY
SPARED_FOR = 30 * DAY


def propose(flock: Flock, settings: Settings, now: float) -> Decision:
    spun = [crow for crow in flock.roster() if crow.origin == "spun"]
    full = len(spun) >= settings.max_spun_crows
    free = [c for c in spun if c.in_good_standing and not c.jobs and now - c.spared_at > SPARED_FOR]
    idlest = min(free, key=lambda crow: crow.worked_at, default=None)
    if idlest is None or not (full or now - idlest.worked_at >= settings.idle_after):
        return []
    if any(now - crow.spared_at < QUIET_AFTER_A_NO for crow in spun):
        return []
    if flock.commands[BOSS] or any(ask.asked.kind == "retire" for ask in flock.asks.values()):
        return []
    since = time.strftime("%d %b %H:%M UTC", time.gmtime(idlest.worked_at))
    why = f"{idlest.name} has had no work since {since}"
    if full:
        why = f"The cap of {settings.max_spun_crows} spun crows is reached, and {why}"
    question = f"{why}. Retire it? Its name and history stay. Answer y or n."
    return [Asked(f"retire-{idlest.name}-{flock.seq}", LOBBY, BOSS, "retire", question, crow=idlest.name)]
