"""Figures as a reader means them: "$1.58 billion", "1,58 Mrd." and 1,577 in a table of millions are one."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from crows_sentry.verification.numerals import SCALE, scale_of

NUMBER = re.compile(r"\d+(?:[.,:\u066b\u066c]\d+|[ '\u2019]\d{3}(?!\d))*")
_WITH_POINT = re.compile(r"(?!0,)(\d{1,3}(?:[, ]\d{2,3})*[, ]\d{3}|\d+)(?:\.(\d+))?")
_WITH_COMMA = re.compile(r"(?!0\.)(\d{1,3}(?:[. ]\d{3})+|\d+)(?:,(\d+))?")
# Signs of which decimal mark a text uses. With one sort only, "1,577" is read one way only.
_POINT_SIGN = re.compile(r"\.\d\d?(?![\d.])|\$ ?\d|illions?\b")
_COMMA_SIGN = re.compile(r",(?<=\d,)\d\d?(?![\d,])|\.\d{3}(?:\.\d{3}|,\d)")
_MARKS = str.maketrans("\u066b\u066c'\u2019", ".,  ")
_PERCENT = re.compile(r" ?(?:[%\u066a]|per ?cent|pro[zc]ent|pour ?cent|por ciento|\u043f\u0440\u043e\u0446)")
_SHORT_SCALE = re.compile(r"(mm?|b)\b")
_DECLARED = re.compile(rf"(?<![\d ] )(?<![\da-z])(?:{SCALE.pattern})")
_DATE = re.compile(r"\b(\d{4})-\d\d-(\d\d)\b|\b(\d\d?)[./](\d\d?)[./](\d{4})\b")
_CALCULATION = re.compile(r"[^\n=]+ = (-?[\d,.]+)\s*")
_NUMBERED = ("passage ", "receipt ", "source ", "step ", "option ")
_SHORT_SCALES = {"m": 1e6, "mm": 1e6, "b": 1e9}
_ROUGHEST = 0.06  # how far a round number may lie from what it stands for
_CURRENCIES = "$\u00a3\u20ac\u00a5\u20b9"
_USUAL_SCALES = (1e3, 1e6, 1e9)
_LONGEST = 24
_MOST_OPERANDS = 6


class Reading(NamedTuple):
    """One way to read a figure: "1.577" may be about one and a half, or about sixteen hundred."""

    value: float
    below: float  # how far the true value may lie from it, if it is rounded
    above: float


class Figure(NamedTuple):
    text: str
    readings: tuple[Reading, ...]  # without its scale
    scale: float
    percent: bool
    parts: tuple[float, ...]  # of a time, a version, or what may be several numbers side by side
    label: bool  # part of a name, such as Q3, or the number of a step in a sentence


def figures(text: str) -> Iterator[Figure]:
    """`text` must be `plain`."""
    forms = _forms_of(text)
    for found in NUMBER.finditer(text):
        start, end = found.span()
        written, before, after = found[0], text[max(0, start - 2) : start], text[end : end + 2]
        named = SCALE.match(text, end + (after[:1] in (" ", "-", "\n")))
        short = None if named else _SHORT_SCALE.match(text, end)
        scale = _SHORT_SCALES[short[0]] if short else scale_of(named)
        percent = _PERCENT.match(text, end)
        if before.endswith(".") and not before[:-1].strip():
            written = f"0.{written}"
        year = len(written) == 4 and written[:2] in ("18", "19", "20") and written.isdigit()
        if year and scale == 1 and set(before).isdisjoint(_CURRENCIES):
            readings: tuple[Reading, ...] = (Reading(int(written), 0, 9 if after[:1] == "s" else 0),)
        else:
            readings = tuple(_rounded(*digits, scale > 1) for digits in _digits(written, forms))
        in_row = "," in written and (before.endswith(",") or (after[:1] == "," and after[1:].strip() != ""))
        yield Figure(
            text[start : (percent or named or short or found).end()],
            readings,
            scale,
            bool(percent),
            tuple(_parts(written, forms, in_row)) if not readings or in_row or " " in written else (),
            _is_label(text, start, end),
        )


def _forms_of(text: str) -> tuple[re.Pattern[str], ...]:
    point, comma = _POINT_SIGN.search(text), _COMMA_SIGN.search(text)
    if point and not comma:
        return (_WITH_POINT,)
    return (_WITH_COMMA, _WITH_POINT) if comma and not point else (_WITH_POINT, _WITH_COMMA)


def _digits(written: str, forms: Sequence[re.Pattern[str]]) -> list[tuple[str, str]]:
    """Those before the decimal mark and those after it, for each way to read `written`."""
    if len(written) > _LONGEST:
        return []
    if written.isdigit():
        return [(written, "")]
    found = (form.fullmatch(written.translate(_MARKS)) for form in forms)
    return [(re.sub(r"\D", "", one[1]), one[2] or "") for one in found if one]


def _rounded(whole: str, decimals: str, scaled: bool) -> Reading:
    """40 may stand for 38, but not for 35. "Over 1,500" and "over 1.5 billion" are rounded down."""
    value = float(f"{whole}.{decimals}")
    zeros = 0 if decimals else len(whole) - len(whole.rstrip("0") or "0")
    step = 10.0 ** (zeros or -len(decimals))
    near = min(step / 2, _ROUGHEST * value) if zeros else step / 2
    down = min(0.999 * step, _ROUGHEST * value) if zeros > 1 or scaled else 0
    return Reading(value, near, max(near, down))


def _parts(
    written: str, forms: Sequence[re.Pattern[str]], in_row: bool, marks: str = " ,:."
) -> Iterator[float]:
    for part in written.split(marks[0]):
        digits = [] if in_row and "," in part else _digits(part, forms)
        if digits:
            yield float(".".join(digits[0]))
        elif marks[1:]:
            yield from _parts(part, forms, in_row, marks[1:])


def _is_label(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 9) : start]
    if "a" <= before[-1:] <= "z":
        return not before.endswith(("usd", "eur", "gbp", "chf"))
    enumerates = end - start == 1 and text[end : end + 1] == ")" and before[-1:] in ("(", " ", "")
    return enumerates or (end - start <= 2 and before.endswith(_NUMBERED))


def without_months(text: str) -> str:
    """A date in digits keeps its year and its likely day, since a source may give the month by name."""
    return _DATE.sub(lambda date: f"{date[1] or date[5]}, {date[2] or max(int(date[3]), int(date[4]))}", text)


def calculated(receipt: str) -> str:
    """The result, if this is the calculator's receipt."""
    found = _CALCULATION.fullmatch(receipt)
    return found[1] if found else ""


class Amounts:
    """The figures of one text, which another figure may repeat, round or rescale."""

    def __init__(self, text: str) -> None:
        self._text = text
        found = list(figures(text))
        self._bare = sorted(
            [reading.value for one in found if one.scale == 1 for reading in one.readings]
            + [part for one in found for part in one.parts]
            + [one.parts[0] % 12 for one in found if ":" in one.text and one.parts]
        )
        scaled = [(reading.value, one.scale) for one in found if one.scale > 1 for reading in one.readings]
        self._scaled = sorted(value * scale for value, scale in scaled)
        self._written = {value for value, _ in scaled}
        self._declared: set[float] | None = None

    def hold(self, figure: Figure) -> bool:
        if any(self._hold(figure, reading) for reading in figure.readings):
            return True
        parts = figure.parts
        if ":" in figure.text and len(parts) == 2:  # 19:00 is 7pm
            hours = (parts[0], parts[0] % 12, parts[0] + 12)
            return any(map(self._has, hours)) and (not parts[1] or self._has(parts[1]))
        if not parts or (
            figure.text.count(".") > 1 and " " not in figure.text
        ):  # a version, or a long number
            return figure.text in self._text and not figure.readings
        return all(map(self._has, parts))

    def _has(self, value: float) -> bool:
        return _near(self._bare, Reading(value, 0, 0), 1)

    def _hold(self, figure: Figure, reading: Reading) -> bool:
        if _near(self._bare, reading, figure.scale):
            return True
        if figure.percent:
            return reading.value < 100 and _near(self._bare, reading, 0.01) if reading.value % 100 else False
        # In "4 to 5 million", the 4 has no scale of its own.
        if _near(self._scaled, reading, figure.scale) or (
            figure.scale == 1 and reading.value in self._written
        ):
            return True
        if figure.scale == 1 and reading.value < 1e4:
            return False
        if self._declared is None:
            self._declared = {scale_of(found) for found in _DECLARED.finditer(self._text)}
        # A table's heading may have been cut off into the passage before.
        scales = self._declared or {*_USUAL_SCALES, figure.scale} if figure.scale > 1 else self._declared
        return any(_near(self._bare, reading, figure.scale / scale) for scale in scales)


def _near(ordered: Sequence[float], reading: Reading, scale: float) -> bool:
    error = 1e-12 * reading.value
    at = bisect_left(ordered, (reading.value - reading.below - error) * scale)
    return at < len(ordered) and ordered[at] <= (reading.value + reading.above + error) * scale


def worked_out(figure: Figure, given: Sequence[Figure]) -> bool:
    """Whether a sum, difference, product, ratio or change of the last few of `given` yields `figure`."""
    values = [
        (one.readings[0].value * one.scale, one.percent) for one in given[-_MOST_OPERANDS:] if one.readings
    ]
    results = [sum(value for value, percent in values if percent == figure.percent)] if values else []
    for (a, a_percent), (b, b_percent) in permutations(values, 2):
        if a_percent == b_percent:
            results += [a + b, a - b] if a_percent or not figure.percent else []
            if b and figure.percent:
                results += [100 * a / b, abs(100 * a / b - 100)]
            elif b:
                results += [a / b, a * b]
        elif b_percent and not figure.percent:
            results.append(a * b / 100)
    results.sort()
    return any(_near(results, reading, figure.scale) for reading in figure.readings)
