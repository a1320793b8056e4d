"""Figures as a reader means them: "$1.58 billion", "1,58 Mrd." and 1,577 in a table of millions are one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crows_sentry.verification.numerals import SCALE, scale_of

NUMBER = re.compile(r"[0-9][0-9]*(?:[.,:\u066b\u066c][0-9]+|[ '\u2019][0-9]{3}(?![0-9]))*")
_WITH_POINT = re.compile(r"(?!0,)(\d{1,3}(?:[, ]\d{2,3})*[, ]\d{3}|\d+)(?:\.(\d+))?")
_WITH_COMMA = re.compile(r"(?!0\.)(\d{1,3}(?:[. ]\d{3})+|\d+)(?:,(\d+))?")
# Signs of which decimal mark a text uses. With one sort only, "1,577" is read one way only.
_POINT_SIGN = re.compile(r"\.\d\d?(?![\d.])")
_COMMA_SIGNS = re.compile(r",(?<=\d,)\d\d?(?![\d,])"), re.compile(r"\.\d{3}(?:\.\d{3}|,\d)")
_MARKS = str.maketrans("\u066b\u066c'\u2019", ".,  ")
NO_MARKS = str.maketrans("", "", "., ")
_PERCENT = re.compile(r" ?(?:[%\u066a]|per ?cent|pro[zc]ent|pour ?cent|por ciento|\u043f\u0440\u043e\u0446)")
_SHORT_SCALE = re.compile(r"(mm?|b)\b")
_DATE_SIGN = re.compile(r"[-./]\d\d?[-./]\d")
_DATE = re.compile(r"\b(\d{4})-\d\d-(\d\d)\b|\b(\d\d?)[./](\d\d?)[./](\d{4})\b")
_CALCULATION = re.compile(r"[^\n=]+ = (-?[\d,.]+)\s*")
_NUMBERED = ("passage ", "receipt ", "source ", "step ", "option ")
_SHORT_SCALES = {"m": 1e6, "mm": 1e6, "b": 1e9}
_ROUGHEST = 0.06  # how far a round number may lie from what it stands for
_CURRENCIES = "$\u00a3\u20ac\u00a5\u20b9"
_LONGEST = 24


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
    """`text` must be `normalised`."""
    return figures_at(text, NUMBER.finditer(text), forms_of(text))


def figures_at(
    text: str, numbers: Iterable[re.Match[str]], forms: Sequence[re.Pattern[str]]
) -> Iterator[Figure]:
    for found in numbers:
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


def forms_of(text: str) -> tuple[re.Pattern[str], ...]:
    point = "$" in text or "illion " in text or "illion." in text or _POINT_SIGN.search(text)
    comma = any(sign.search(text) for sign in _COMMA_SIGNS)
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
    return [(one[1].translate(NO_MARKS), one[2] or "") for one in found if one]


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
    if not _DATE_SIGN.search(text):
        return text
    return _DATE.sub(lambda date: f"{date[1] or date[5]}, {date[2] or max(int(date[3]), int(date[4]))}", text)


def calculated(receipt: str) -> str:
    """The result, if this is the calculator's receipt."""
    found = _CALCULATION.fullmatch(receipt)
    return found[1] if found else ""
