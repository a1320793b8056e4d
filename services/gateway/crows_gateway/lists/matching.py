"""Telling what has become of a list's items between two runs: which were ticked, and which have moved."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Sequence
from typing import NamedTuple

from crows_gateway.history.keys import item_keys, words_of
from crows_shared.todo import Item, TodoList
from crows_shared.todo.recurring import without_dates

_Headings = tuple[str, ...]


class Changes(NamedTuple):
    keys: list[str]  # of each item
    old_keys: list[str]  # of each item of the last run
    earlier: dict[int, int]  # an item's place in the last run, by its place now
    ticked: set[int]  # places in the last run
    ticks: list[int]  # for each item, how many ticked entries have its words


def compare(
    old: Sequence[Item], old_ticks: Sequence[int] | None, todo: TodoList, known: Container[str]
) -> Changes:
    """`old_ticks` is None if release 0.1.0 read the list. `known` has the keys that have flown."""
    keys, old_keys = item_keys(todo.items), item_keys(old)
    places = {key: place for place, key in enumerate(old_keys)}
    earlier = {place: places[key] for place, key in enumerate(keys) if key in places}
    gone = set(places.values()) - set(earlier.values())
    done: dict[str, list[_Headings]] = defaultdict(list)
    for entry in todo.done:
        done[without_dates(entry.text)].append(entry.headings)
    ticked = _ticked(old, old_ticks, gone, done) if done else set()
    unknown = [place for place, key in enumerate(keys) if place not in earlier and key not in known]
    # A task that is ticked under one heading and written again under another has moved too.
    for candidates in (gone - ticked, gone & ticked):
        earlier |= _moved(
            old, sorted(candidates), todo.items, [each for each in unknown if each not in earlier]
        )
    if old_ticks is None:
        left = [each for each in unknown if each not in earlier]
        earlier |= _read_otherwise(old, gone - ticked - set(earlier.values()), todo, left)
    ticks = [len(done.get(without_dates(item.text), ())) if done else 0 for item in todo.items]
    return Changes(keys, old_keys, earlier, ticked, ticks)


def _ticked(
    old: Sequence[Item], old_ticks: Sequence[int] | None, gone: set[int], done: dict[str, list[_Headings]]
) -> set[int]:
    """Each tick that is new stands for one item with those words: if it can, one that is open no longer."""
    alike: dict[str, list[int]] = defaultdict(list)
    for place, item in enumerate(old):
        alike[without_dates(item.text)].append(place)
    found: set[int] = set()
    for words in alike.keys() & done.keys():
        places, under = alike[words], set(done[words])
        in_place = {place for place in places if old[place].headings in under}
        new = max(0, len(done[words]) - old_ticks[places[0]]) if old_ticks else 0
        found.update(sorted(places, key=lambda place: (place not in gone, place not in in_place))[:new])
        found |= in_place & gone
    return found


def _moved(old: Sequence[Item], gone: list[int], items: Sequence[Item], unknown: list[int]) -> dict[int, int]:
    """The same words under other headings. Of several, only those are paired that leave no doubt."""
    pairs: dict[int, int] = {}

    def pair(before: Callable[[Item], Hashable], now: Callable[[Item], Hashable], most: int) -> None:
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        taken = set(pairs.values())
        for place in (place for place in unknown if place not in pairs):
            groups[words_of(items[place]), now(items[place])][0].append(place)
        for place in (place for place in gone if place not in taken):
            groups[words_of(old[place]), before(old[place])][1].append(place)
        for new, earlier in groups.values():
            if len(new) == len(earlier) <= most:
                pairs.update(zip(new, earlier, strict=True))

    pair(_anywhere, _anywhere, most=1)
    moves = Counter((old[earlier].headings, items[place].headings) for place, earlier in pairs.items())
    renamed = dict(move for move, _ in reversed(moves.most_common()))
    pair(lambda item: renamed.get(item.headings), lambda item: item.headings, len(gone))
    pair(_innermost, _innermost, len(gone))
    pair(_anywhere, _anywhere, len(gone))
    return pairs


def _read_otherwise(
    old: Sequence[Item], gone: set[int], todo: TodoList, unknown: list[int]
) -> dict[int, int]:
    """Release 0.1.0 took a table's whole row for an item's text, and pasted code for items of its own.

    An item is the same if it had that text or cell, and no word of its notes has come or gone.
    """
    by_text: dict[str, list[int]] = defaultdict(list)
    for place in gone:
        for cell in set(re.split(r"[,;\t]", old[place].text)) if todo.is_export else [old[place].text]:
            by_text[cell.strip(' "') if todo.is_export else cell].append(place)
    written, pairs = _words(*(text for place in gone for text in (old[place].text, old[place].notes))), {}
    for place in unknown:
        item = todo.items[place]
        unkeyed = item.text.partition(" ")[2] * todo.is_export
        found = by_text.get(item.text) or (by_text.get(unkeyed, []) if unkeyed else [])
        if len(found) == 1 and _words(old[found[0]].notes) <= _words(item.notes) <= written:
            pairs[place] = found.pop()
    return pairs


def _words(*texts: str) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text.casefold())}


def _anywhere(item: Item) -> None:
    return None


def _innermost(item: Item) -> _Headings:
    return item.headings[-1:]
