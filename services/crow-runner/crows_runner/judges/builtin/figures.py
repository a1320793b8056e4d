"""Numbers as a reader means them: "$1.2m", "1,200,000 dollars" and "1.2 million" are one figure."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, permutations
from typing import NamedTuple

_SMALL = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {word: n for n, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split(), 2)} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_SPELLED |= {"fourth": 4, "fifth": 5, "sixth": 6, "seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10}
_SCALES = {
    "hundred": 1e2,
    "k": 1e3,
    "thousand": 1e3,
    "million": 1e6,
    "bn": 1e9,
    "billion": 1e9,
    "trillion": 1e12,
}
_MONEY_SCALES = _SCALES | {"m": 1e6, "b": 1e9}
_UNITS = dict.fromkeys(("%", "percent", "per cent", "percentage"), "%") | dict.fromkeys(
    ("dollars", "euros", "pounds", "usd", "eur", "gbp"), "money"
)
_ROUGHLY = {
    "about",
    "around",
    "roughly",
    "approximately",
    "nearly",
    "almost",
    "over",
    "under",
    "than",
    "some",
}
_DIGIT = re.compile(r"\d")
_FIGURE = re.compile(
    r"([$\u00a3\u20ac\u00a5] ?)?(?<![\w.])(\d{1,15}(?:,\d{3}){0,5})(?:\.(\d{1,9})|:(\d\d))?(?!\d)"
    r"(?=[ -]?(%|per cent|[ap]\.m|[a-z]{1,20})?(?: ([a-z]{1,20}))?)"
)
_IN_WORDS = re.compile(r"\b([a-z]{3,9})\b(?:(?<=ty)-([a-z]{3,5})\b)?")


class Figure(NamedTuple):
    value: float
    unit: str  # "%", "money", "date" (a year), "time", or the start of the word that follows
    slack: float  # how far the true value may lie from this one, if this one is rounded
    text: str


def figures_in(text: str, words: frozenset[str]) -> list[Figure]:
    text = text.lower()
    if not words.isdisjoint(_SPELLED):
        text = _IN_WORDS.sub(_in_digits, text)
    if not _DIGIT.search(text):
        return []
    return [_figure(match, loose=not words.isdisjoint(_ROUGHLY)) for match in _FIGURE.finditer(text)]


def _in_digits(match: re.Match[str]) -> str:
    if match[1] not in _SPELLED:
        return match[0]
    ones = 1 if match[2] == "one" else _SPELLED.get(match[2], 0)
    return str(_SPELLED[match[1]] + ones) + (f"-{match[2]}" if match[2] and not ones else "")


def _figure(match: re.Match[str], loose: bool) -> Figure:
    currency, whole, decimals, minutes, after, then = match.groups("")
    whole = whole.replace(",", "")
    if minutes or (after.replace(".", "") in ("am", "pm") and not currency):
        written = match[0] + (after if after in ("am", "pm") else "")
        return Figure(int(whole) % 12 + int(minutes or decimals or 0) / 60, "time", 0, written)
    value = float(f"{whole}.{decimals}")
    scale = (_MONEY_SCALES if currency else _SCALES).get(after, 1)
    after = then if scale > 1 else after
    unit = "money" if currency else _UNITS.get(after, after.removesuffix("s")[:5])
    if unit not in ("money", "%") and len(match[0]) == 4 and 1500 <= value <= 2100 and scale == 1:
        return Figure(value, "date", 0, match[0])
    step = 10.0 ** (-len(decimals) if decimals else len(whole) - len(whole.rstrip("0") or "0"))
    slack = min(step, value / 10) if loose or scale > 1 else min(step / 2, value / 50)
    written = match[0] + ("%" if unit == "%" else f" {match[5]}" if scale > 1 else "")
    return Figure(value * scale, unit, slack * scale * 0.999, written)


class Values:
    """Some figures. Another is among them if it equals or rounds one, but 73 days do not back 73%."""

    def __init__(self, figures: Sequence[Figure]) -> None:
        self._all = sorted({figure.value for figure in figures})
        self._shares = sorted({figure.value for figure in figures if figure.unit in ("%", "", "to", "and")})

    def __contains__(self, figure: Figure) -> bool:
        values = self._shares if figure.unit == "%" else self._all
        scales = (1, 1e3, 1e6) if figure.value >= 1e8 else (1,)  # a table may be in thousands or millions
        return any(_near(values, figure.value / scale, figure.slack / scale) for scale in scales)


def _near(ordered: Sequence[float], value: float, slack: float) -> bool:
    slack += 1e-9 * value
    at = bisect_left(ordered, value - slack)
    return at < len(ordered) and ordered[at] <= value + slack


def worked_out(figure: Figure, given: Sequence[Figure]) -> bool:
    """Whether one step of arithmetic on `given` yields `figure`: a total, mean, difference or share."""
    if figure.unit in ("time", "date"):
        # A year of birth from an age, which is a year out before the birthday.
        ages = ((a, b) for a, b in permutations(given[:8], 2) if a.unit == "date" and b.value > 31)
        return any(abs(abs(figure.value - year.value) - age.value) <= 1 for year, age in ages)
    results: list[float] = []
    if len(alike := [other.value for other in given if other.unit == figure.unit]) > 1:
        results += [*accumulate(alike), sum(alike) / len(alike)]
    for a, b in permutations(given[:8], 2):
        if a.unit == b.unit and figure.unit == "%" and b.value:
            results += [100 * a.value / b.value, abs(100 * a.value / b.value - 100)]
        if a.unit == b.unit and (figure.unit == "%") == (a.unit == "%"):
            results += [a.value + b.value, a.value - b.value]
        elif a.unit == figure.unit and b.unit == "%":
            results += [a.value * part / 100 for part in (b.value, 100 - b.value, 100 + b.value)]
        elif a.unit == figure.unit != "%" and b.value:
            results += [a.value * b.value, a.value / b.value]
    return _near(sorted(results), figure.value, min(figure.slack, figure.value / 100))
