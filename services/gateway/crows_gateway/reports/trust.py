"""The trust ledger, and what the trust in it has bought."""

import math

from crows_gateway.gateway import RuleContext
from crows_shared.policy.ladder import LADDER
from crows_shared.protocol.names import FLOCK, SENTRY
from crows_shared.protocol.views import Autonomy, Trust, TrustRow
from crows_shared.state import Crow, Flock
from crows_shared.state.trust import LEVELS, STRANGER, TRUSTED, WATCH, Ledger

CONFIDENCE = 0.95


def trust(context: RuleContext, mock: bool) -> Trust:
    counts, watch = context.archive.counts(), context.flock.ledger(mock).get(SENTRY, WATCH)
    # Outside crows do real work under the mock brain too.
    ledgers = ("real", "mock") if mock else ("real",)
    skipped, good, bad = (
        sum(counts.get(f"{name}.{ledger}", 0) for ledger in ledgers)
        for name in ("skipped", "spot_good", "spot_bad")
    )
    rows = trust_rows(context.flock, mock)
    return Trust(rows, mock, autonomy(skipped, good + bad, bad), watch.approvals, watch.rejections)


def trust_rows(flock: Flock, mock: bool) -> list[TrustRow]:
    """Every record, and for each built-in crow also the task types where only the flock has one."""
    ledger = flock.ledger(mock)
    rows = [row for crow in flock.crows.values() for row in crow_trust(flock, crow, mock)]
    others = sorted((name for name in ledger.records if not flock.crow(name)), key=lambda name: name != FLOCK)
    return rows + [_row(ledger, name, kind) for name in others for kind in sorted(ledger.records[name])]


def crow_trust(flock: Flock, crow: Crow, mock: bool) -> list[TrustRow]:
    ledger = flock.ledger(mock, crow)
    kinds = set(ledger.records.get(crow.name, ()))
    if not (crow.outside or crow.retired):
        kinds.update(kind for kind, record in ledger.records.get(FLOCK, {}).items() if record.level)
    if crow.start and not crow.retired:
        kinds.add("general")
    return [_row(ledger, crow.name, kind, crow.start, not crow.outside) for kind in sorted(kinds)]


def _row(ledger: Ledger, who: str, kind: str, start: int = STRANGER, inherits: bool = False) -> TrustRow:
    own = ledger.get(who, kind, start)
    level = ledger.level(who, kind, start, inherits)
    ways_up = {who: own} | ({FLOCK: ledger.get(FLOCK, kind)} if inherits and not own.rejections else {})
    to_go = min(
        (level + 1 - way.level) * LADDER.streak_to_rise(by) - way.streak for by, way in ways_up.items()
    )
    return TrustRow(
        who,
        kind,
        LEVELS[level],
        own.streak,
        own.approvals,
        own.rejections,
        to_go if level < TRUSTED else None,
    )


def autonomy(skipped: int, checks: int, bad: int) -> Autonomy:
    """Only spot checks count as evidence: what the owner chose to review is not a random sample."""
    text = f"Reviews skipped: {skipped:,}."
    if not checks:
        unknown = " No spot check has been answered, so how many of them are bad is not known."
        return Autonomy(skipped, 0, 0, None, text + (unknown if skipped else ""))
    share = upper_bound(bad, checks)
    text += (
        f" You rejected {bad:,} of {checks:,} random spot checks, so with {CONFIDENCE:.0%} confidence "
        f"at most {math.ceil(share * 100)}% of such work is bad."
    )
    return Autonomy(skipped, checks, bad, round(share, 4), text)


def upper_bound(bad: int, checks: int) -> float:
    """The one-sided Clopper-Pearson bound: the bad share that would seldom show as few as `bad`."""
    ways = [
        math.lgamma(checks + 1) - math.lgamma(k + 1) - math.lgamma(checks - k + 1) for k in range(bad + 1)
    ]

    def chance_of_so_few(share: float) -> float:
        return sum(
            math.exp(w + k * math.log(share) + (checks - k) * math.log1p(-share)) for k, w in enumerate(ways)
        )

    low, high = 0.0, 1.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if chance_of_so_few(middle) > 1 - CONFIDENCE else (low, middle)
    return high
