"""When an item that repeats is due again, by todo.txt's `rec:` or Obsidian's 🔁, and their dates."""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import count
from typing import Literal, NamedTuple

_Unit = Literal["day", "workday", "week", "month", "year"]

_DAY = r"\d{4}-\d\d-\d\d"
_MARK = re.compile(
    r"(?<!\S)rec:(?P<short>\S++)|(?:(?<=\S) *+🔁\ufe0f?|[\[(]repeat::) *+(?P<words>\w[\w ,:!]*+)",
    re.IGNORECASE,
)
_WANTED = r"(?<!\S)(?:due|t):|[📅📆🗓⏳⌛🛫]\ufe0f? ?|[\[(](?:due|scheduled|start):: ?"
_WANTED_ON = re.compile(rf"(?:{_WANTED})({_DAY})")
_EACH_TIME = re.compile(
    rf"^(?:\([A-Z]\) )?(?:{_DAY} ){{0,2}}|(?<!\S)pri:[A-Z]\b|[🆔⛔]\ufe0f? ?[\w,-]++|\^[\w-]++$"
    rf"|(?:{_WANTED}|[\u2795✅]\ufe0f? ?|[\[(](?:created|completion):: ?){_DAY}[\])]?"
)
"""What an app writes afresh on each copy of a task that repeats."""
_OWN_ID = re.compile(r" *+(?:🆔\ufe0f? ?[\w-]++|\[id:: ?[\w-]++\])")
"""An app adds it to a task as soon as another depends on that."""

_SHORT = re.compile(r"(\+?)([1-9]\d{0,2})?([dbwmy])")
_UNITS: dict[str, _Unit] = {"d": "day", "b": "workday", "w": "week", "m": "month", "y": "year"}
_PERIOD = re.compile(r"every (?:([1-9]\d{0,2}) |(other) )?(day|week|month|year)s?\b")
_ADVERBS = {"daily": "day", "weekly": "week", "monthly": "month", "yearly": "year"}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october",
    "november", "december",
)  # fmt: skip
_TIME = re.compile(r" at \d\d?(?::\d\d)? ?(?:am|pm)?")
_NUMBER = re.compile(r"([1-9]|[12]\d|3[01])(?:st|nd|rd|th)?")
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "last": -1}
_FILLERS = ("every", "on", "the", "and", "in", "of", "day")


class Rule(NamedTuple):
    unit: _Unit
    every: int = 1
    from_last: bool = False  # it counts from when it was last done, and not from its date
    weekdays: tuple[int, ...] = ()
    numbers: tuple[int, ...] = ()  # days of the month or, with weekdays, which of those. -1 is the last
    months: tuple[int, ...] = ()


def repeats(text: str) -> bool:
    return bool(_MARK.search(text))


def undated(text: str) -> str:
    """The words by which a task is known from run to run, and one that repeats from copy to copy."""
    text = _OWN_ID.sub("", text) if "🆔" in text or "id::" in text else text
    return " ".join(_EACH_TIME.sub("", text).split()) if repeats(text) else text


def without_dates(text: str) -> str:
    """The words by which a ticked entry is known, which an app may have dated as it ticked it."""
    return " ".join(_EACH_TIME.sub("", text).casefold().split())


def rule(text: str) -> Rule | None:
    """None if it has no mark, or one that cannot be read."""
    if not (mark := _MARK.search(text)):
        return None
    if mark["words"]:
        return _in_words(" ".join(mark["words"].lower().replace(",", " ").split()))
    short = _SHORT.fullmatch(mark["short"].lower())
    return Rule(_UNITS[short[3]], int(short[2] or 1), from_last=not short[1]) if short else None


def due_again(text: str, flown_as: str, flown_on: date) -> date | None:
    """When the item `text` is next due, given how it read when it last flew.

    A result that was made early is the one for its item's date. A late one covers the dates missed.
    """
    if not repeats(text):
        return None
    served, wanted = max(flown_on, _wanted_on(flown_as) or flown_on), _wanted_on(text)
    if wanted and wanted > served:
        return wanted
    if found := rule(text):
        anchor = served if found.from_last else wanted or served
        with suppress(OverflowError, ValueError):  # past the year 9999
            return next(day for day in _days(found, anchor, served) if day > served)
    return None


def _wanted_on(text: str) -> date | None:
    """The earliest of its start, scheduled and due dates."""
    for each in sorted(_WANTED_ON.findall(text)):
        with suppress(ValueError):
            return date.fromisoformat(each)
    return None


def _in_words(words: str) -> Rule | None:
    words = _TIME.sub("", words)
    plain = words.removesuffix(" when done").replace("every!", "every")  # Todoist's way to say the same
    first, _, rest = plain.partition(" ")
    said = f"every {_ADVERBS[first]} {rest}" if first in _ADVERBS else plain
    period = _PERIOD.match(said)
    weekdays, numbers, months = list[int](), list[int](), list[int]()
    for word in said[period.end() if period else 0 :].split():
        if (name := word.removesuffix("s")) in ("weekday", "workday"):
            weekdays += range(5)
        elif named := _starting(_WEEKDAYS, name):
            weekdays += named
        elif named := _starting(_MONTHS, word):
            months.append(named[0] + 1)
        elif word in _ORDINALS:
            numbers.append(_ORDINALS[word])
        elif number := _NUMBER.fullmatch(word):
            numbers.append(int(number[1]))
        elif word not in _FILLERS:
            return None
    implied = "y" if months else "m" if numbers else "w" if weekdays else "d"
    unit = _UNITS[period[3][0] if period else implied]
    fits = implied == "d" or unit == _UNITS[implied] or (unit, implied) == ("month", "w")
    if not fits or not (period or implied != "d") or (weekdays and max(numbers, default=0) > 4):
        return None
    if weekdays and len(numbers) > 1 and -1 in numbers:  # "the 2nd last Friday"
        return None
    every = int(period[1] or (2 if period[2] else 1)) if period else 1
    return Rule(unit, every, plain != words, tuple(weekdays), tuple(numbers), tuple(months))


def _starting(names: tuple[str, ...], word: str) -> list[int]:
    return [place for place, name in enumerate(names) if len(word) > 2 and name.startswith(word)]


def _days(rule: Rule, anchor: date, after: date) -> Iterator[date]:
    """In order, from the period that holds `after`. Periods are counted from the one that holds `anchor`."""
    if rule.unit == "workday":
        workdays = (day for day in (after + timedelta(n) for n in count(1)) if day.weekday() < 5)
        yield from (day for n, day in enumerate(workdays, 1) if not n % rule.every)
    elif rule.unit in ("day", "week"):
        step = rule.every * (7 if rule.unit == "week" else 1)
        start = anchor - timedelta(anchor.weekday() if rule.weekdays else 0)
        for n in count((after - start).days // step * step, step):
            yield from (start + timedelta(n + weekday) for weekday in sorted(rule.weekdays) or [0])
    else:
        step = rule.every * (12 if rule.unit == "year" else 1)
        first = anchor.year * 12 + (0 if rule.months else anchor.month - 1)
        for n in count(first + (after.year * 12 + after.month - 1 - first) // step * step, step):
            for month in sorted(rule.months) or [n % 12 + 1]:
                yield from sorted(_in_month(rule, n // 12, month, anchor.day))


def _in_month(rule: Rule, year: int, month: int, usual: int) -> Iterator[date]:
    """A month that is too short for a day has its last one instead."""
    first_weekday, length = monthrange(year, month)
    for weekday in rule.weekdays:
        days = range(1 + (weekday - first_weekday) % 7, length + 1, 7)
        yield from (date(year, month, day) for day in [days[n - (n > 0)] for n in rule.numbers] or days)
    for day in () if rule.weekdays else rule.numbers or (usual,):
        yield date(year, month, length if day < 0 else min(day, length))
