"""Writing down what Boss made of the owner's answers."""

from crows_shared.fold.registry import folds
from crows_shared.protocol.events import Rating, TrustMoved
from crows_shared.state import Flock
from crows_shared.state.trust import Move, Standing

MOVES_REMEMBERED = 100


@folds(TrustMoved)
def _trust_moved(flock: Flock, event: TrustMoved) -> bool:
    if not flock.opinions or flock.opinions[0].seq > event.through:
        return False
    flock.opinions = [opinion for opinion in flock.opinions if opinion.seq > event.through]
    for rating in event.ratings:
        _rate(flock, rating)
    return True


def _rate(flock: Flock, rating: Rating) -> None:
    who, task_type, ledger = rating.who, rating.task_type, flock.ledger(rating.mock)
    was = ledger.level(who, task_type, *flock.starting_trust(who))
    standing = Standing(rating.level, rating.streak, rating.approvals, rating.rejections)
    ledger.records.setdefault(who, {})[task_type] = standing
    if (now := ledger.level(who, task_type, *flock.starting_trust(who))) != was:
        move = Move(flock.now, who, task_type, was, now, rating.mock)
        flock.moves = [*flock.moves[1 - MOVES_REMEMBERED :], move]
