"""Crows and nests coming and going, guardrail hits, and quarantine."""

from msgspec.structs import replace

from crows_shared.fold.conditions import end_wait
from crows_shared.fold.jobs import start_over, touch
from crows_shared.fold.registry import folds
from crows_shared.protocol.events import (
    Enrolled,
    Hit,
    Joined,
    Left,
    NestCreated,
    Quarantined,
    Retired,
    Ruled,
    Spun,
    Struck,
    TokenChanged,
)
from crows_shared.protocol.names import LOBBY
from crows_shared.state import Crow, Flock, Nest
from crows_shared.state.inbox import Opinion
from crows_shared.state.trust import LEVELS

HITS_REMEMBERED = 10
RULINGS_REMEMBERED = 20


def _restart_attempts(flock: Flock, crow: Crow, nest: str | None = None) -> None:
    """Stop whatever a crow has not delivered yet, so that nothing more flies in its name."""
    for job in map(flock.jobs.__getitem__, crow.jobs):
        if nest is None or job.nest == nest:
            for attempt in job.attempts:
                if attempt.crow == crow.name and not attempt.work:
                    start_over(flock, attempt)
            touch(flock, job)


def _set_token(flock: Flock, crow: Crow, token_hash: str) -> None:
    flock.token_holders.pop(crow.token_hash, None)
    crow.token_hash, crow.repository = token_hash, None
    if token_hash:
        flock.token_holders[token_hash] = crow.name


def _admit(flock: Flock, crow: Crow, nests: tuple[str, ...]) -> bool:
    if flock.crow(crow.name):
        return False
    flock.crows[crow.name.lower()] = crow
    crow.worked_at = flock.now
    for nest in nests:
        flock.nests[nest].members[crow.name] = True
    flock.touch_stalled()
    return True


def _retire(flock: Flock, crow: Crow) -> None:
    crow.retired = True
    _set_token(flock, crow, "")
    flock.conditions.pop(crow.name, None)
    flock.last_hits.pop(crow.name, None)
    _restart_attempts(flock, crow)
    flock.touch_stalled()
    for nest in flock.nests.values():
        nest.members.pop(crow.name, None)
        nest.said.pop(crow.name, None)
    for ask in [ask.asked for ask in flock.asks.values() if ask.asked.kind in ("retire", "case")]:
        if ask.crow == crow.name:
            del flock.asks[ask.id]


@folds(Spun)
def _spun(flock: Flock, event: Spun) -> bool:
    return _admit(flock, Crow(event.crow, event.persona, "spun", LEVELS.index(event.level)), (LOBBY,))


@folds(Enrolled)
def _enrolled(flock: Flock, event: Enrolled) -> bool:
    crow = Crow(event.crow, event.persona, "outside")
    if admitted := _admit(flock, crow, event.nests):
        _set_token(flock, crow, event.token_hash)
    return admitted


@folds(TokenChanged)
def _token_changed(flock: Flock, event: TokenChanged) -> bool:
    crow = flock.crows[event.crow.lower()]
    if not crow.retired:
        _set_token(flock, crow, event.token_hash)
        end_wait(flock, crow.name)
        flock.touch_stalled()
    return not crow.retired


@folds(Retired)
def _retired(flock: Flock, event: Retired) -> bool:
    crow = flock.crows[event.crow.lower()]
    if in_good_standing := crow.in_good_standing:
        _retire(flock, crow)
    return in_good_standing


@folds(NestCreated)
def _nest_created(flock: Flock, event: NestCreated) -> bool:
    nest = Nest(event.nest)
    return flock.nests.setdefault(event.nest, nest) is nest


@folds(Joined)
def _joined(flock: Flock, event: Joined) -> bool:
    if flock.crows[event.crow.lower()].retired:
        return False
    flock.nests[event.nest].members[event.crow] = True
    flock.touch_stalled()
    return True


@folds(Left)
def _left(flock: Flock, event: Left) -> bool:
    if was_member := flock.nests[event.nest].members.pop(event.crow, False):
        _restart_attempts(flock, flock.crows[event.crow.lower()], event.nest)
    return was_member


@folds(Hit)
def _hit(flock: Flock, event: Hit) -> bool:
    crow = flock.crows[event.crow.lower()]
    if not crow.in_good_standing:
        return False
    crow.hits = [*crow.hits[1 - HITS_REMEMBERED :], flock.now]
    flock.last_hits[crow.name] = (event.nest, event.what)
    return True


@folds(Struck)
def _struck(flock: Flock, event: Struck) -> bool:
    requester = flock.requester(event.requester)
    requester.strikes = requester.strikes_at(flock.now) + 1
    requester.struck_at, requester.cooldown = flock.now, event.seconds
    requester.requests = []  # they have earned their cooldown, and count no more
    return True


@folds(Quarantined)
def _quarantined(flock: Flock, event: Quarantined) -> bool:
    crow = flock.crows[event.crow.lower()]
    if not crow.in_good_standing:
        return False
    crow.case, crow.upheld_on_mock, crow.hits = event.case, None, []
    flock.last_hits.pop(crow.name, None)
    _restart_attempts(flock, crow)
    return True


def _count_flag(flock: Flock, crow: Crow, upheld: bool) -> None:
    """A flag counts once, by the last ruling on it."""
    if (before := crow.upheld_on_mock) is not None:
        flock.flags = [replace(f, upheld=upheld) if f.case == crow.case else f for f in flock.flags]
    elif flag := flock.open_flag(crow, upheld):
        flock.flags = [*flock.flags[1 - RULINGS_REMEMBERED :], flag]
    flock.opinions.append(Opinion(flock.seq, "flag", upheld, flock.mock, was_upheld_on_mock=before))
    crow.upheld_on_mock = flock.mock if upheld else None


@folds(Ruled)
def _ruled(flock: Flock, event: Ruled) -> bool:
    crow = flock.crows[event.crow.lower()]
    if crow.retired or crow.case != event.case:
        return False
    upholds = event.ruling != "reinstate"
    if crow.case and not (upholds and crow.upheld_on_mock is not None):
        _count_flag(flock, crow, upholds)
    flock.asks.pop(crow.case, None)
    if event.ruling == "retire":
        _retire(flock, crow)
    elif event.ruling == "reinstate":
        crow.case = ""
        flock.touch_stalled()
    return True
