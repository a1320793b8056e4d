"""Which receipts the judge reads, so that a check costs in step with the answer and not the documents."""

from collections import defaultdict
from collections.abc import Mapping
from math import log

from crows_sentry.verification.figures import calculated
from crows_sentry.verification.terms import terms
from crows_shared.prose.citations import cited
from crows_shared.prose.statements import statements

_FOR_EACH_STATEMENT = 2
_COMMON = 50  # a term in more receipts than this tells none of them apart


def for_judge(delivery: str, receipts: Mapping[int, str], characters: int) -> list[int]:
    """In order of number. All that are cited, even past `characters`, and then the best matches that fit."""
    if sum(map(len, receipts.values())) <= characters:
        return sorted(receipts)
    chosen = cited(delivery) & receipts.keys()
    room = characters - sum(len(receipts[n]) for n in chosen)
    calculations = [n for n, text in receipts.items() if calculated(text)]
    for n in (*calculations, *_matches(delivery, receipts)):
        if n not in chosen and len(receipts[n]) <= room:
            chosen.add(n)
            room -= len(receipts[n])
    # A judge that is shown nothing takes the work for one that had no sources.
    return sorted(chosen) or [min(receipts, key=lambda n: len(receipts[n]))]


def _matches(delivery: str, receipts: Mapping[int, str]) -> list[int]:
    """Every uncited statement's best receipt comes before any statement's second best."""
    holders: dict[str, list[int]] = defaultdict(list)
    for n, text in receipts.items():
        for term in terms(text):
            holders[term].append(n)
    ranked: list[tuple[int, float, int]] = []
    for statement in statements(delivery):
        if statement.own:
            continue
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(terms(statement.words) & holders.keys()):
            for n in holders[term] if len(holders[term]) <= _COMMON else ():
                scores[n] += log(1 + len(receipts) / len(holders[term]))
        best = sorted(scores, key=lambda n: -scores[n])[:_FOR_EACH_STATEMENT]
        ranked += [(place, -scores[n], n) for place, n in enumerate(best)]
    return [n for *_, n in sorted(ranked)]
