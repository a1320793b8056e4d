"""A run never takes an item without those that it builds on."""

from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter

from msgspec.structs import replace

from crows_shared.protocol.events import ListSent, Row
from crows_shared.state import Flock


def in_flying_order(flock: Flock, sent: ListSent, rows: Sequence[Row], wanting: Sequence[int]) -> list[int]:
    """The places in `wanting`, each after all that it builds on. What open jobs wait for leads."""
    unflown = [place for place, row in enumerate(rows) if _is_unflown(flock, row)]
    ordered: list[int] = []
    seen: set[int] = set()
    stack = [(place, False) for place in reversed([*unflown, *wanting])]
    while stack:
        place, is_due = stack.pop()
        if is_due:
            ordered.append(place)
        elif place not in seen and (not rows[place].job or _is_unflown(flock, rows[place])):
            seen.add(place)
            needs = sent.items[place].needs
            stack += [(place, True), *((each, False) for each in reversed(needs.places if needs else ()))]
    return [place for place in ordered if not rows[place].job]


def without_blocked(sent: ListSent, rows: Sequence[Row]) -> list[Row]:
    """What could not fly for a struck item is not planned again while that stays struck."""
    found, stuck = list(rows), set[int]()
    for place in _in_order(sent):
        each = sent.items[place]
        if not (past := each.past[0] if each.past else None):
            continue
        if past.struck and found[place].job == past.job:
            stuck.add(place)
        elif past.status == "waiting" and each.needs and not stuck.isdisjoint(each.needs.places):
            stuck.add(place)
            found[place] = Row(each.item, past.job)
    return found


def with_needs(flock: Flock, sent: ListSent, rows: Sequence[Row]) -> list[Row]:
    """With what each needs. A job that would wait for an item which is put off is put off with it."""
    found = list(rows)
    for place in _in_order(sent):
        if needs := sent.items[place].needs:
            row, lacking = found[place], not all(found[each].job for each in needs.places)
            put_off = lacking and (row.new or _is_unflown(flock, row))
            found[place] = replace(Row(row.item) if put_off else row, needs=needs)
    return found


def _in_order(sent: ListSent) -> Iterable[int]:
    """The places of the items that have or are prerequisites."""
    needs = {place: each.needs.places for place, each in enumerate(sent.items) if each.needs}
    return TopologicalSorter(needs).static_order()


def _is_unflown(flock: Flock, row: Row) -> bool:
    return bool((job := flock.jobs.get(row.job)) and not job.round)
