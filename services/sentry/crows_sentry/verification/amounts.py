"""Whether a figure follows from others: as one of them, a rounding, another scale or a step of arithmetic."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import permutations

from crows_sentry.verification.figures import NO_MARKS, NUMBER, Figure, Reading, figures_at, forms_of
from crows_sentry.verification.numerals import declared_scales

_USUAL_SCALES = (1e3, 1e6, 1e9)
_MOST_OPERANDS = 6


class Amounts:
    """The figures of one text, which another figure may repeat, round or rescale."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._values: dict[str, _Values] = {}

    def hold(self, figure: Figure) -> bool:
        """A table is slow to read whole, and the figures that begin with the same digits mostly decide."""
        if "" in self._values:
            return self._values[""].hold(figure)
        if self._repeats(figure):
            return True
        first = figure.text[:3].translate(NO_MARKS)[:2]
        likely = (first, f"{int(first) - 1:02}") if first.isdigit() and int(first) >= 10 else ()
        return any(self._beginning(digits).hold(figure) for digits in (*likely, ""))

    def _repeats(self, figure: Figure) -> bool:
        return any(figure.text.startswith(one[0]) for one in _numbers_at(figure.text, self._text))

    @cached_property
    def _forms(self) -> tuple[re.Pattern[str], ...]:
        return forms_of(self._text)

    def _starting_with(self, digits: str) -> Iterator[re.Match[str]]:
        for mark in ("", ",", "."):
            yield from _numbers_at(mark.join(digits), self._text)

    @cached_property
    def _declared(self) -> set[float]:
        return declared_scales(self._text)

    def _beginning(self, digits: str) -> "_Values":
        if digits not in self._values:
            numbers = self._starting_with(digits) if digits else NUMBER.finditer(self._text)
            found = list(figures_at(self._text, numbers, self._forms))
            self._values[digits] = _Values(found, lambda: self._declared)
        return self._values[digits]


def _numbers_at(opening: str, text: str) -> Iterator[re.Match[str]]:
    """The numbers that start where `opening` does."""
    at = -1
    while (at := text.find(opening, at + 1)) >= 0:
        if not (at and text[at - 1] in "0123456789.,:") and (found := NUMBER.match(text, at)):
            yield found


class _Values:
    def __init__(self, found: list[Figure], declared: Callable[[], set[float]]) -> None:
        self._declared = declared
        self._versions = {one.text for one in found if not one.readings}
        self._bare = sorted(
            [reading.value for one in found if one.scale == 1 for reading in one.readings]
            + [part for one in found for part in one.parts]
            + [one.parts[0] % 12 for one in found if ":" in one.text and one.parts]
        )
        scaled = [(reading.value, one.scale) for one in found if one.scale > 1 for reading in one.readings]
        self._scaled = sorted(value * scale for value, scale in scaled)
        self._written = {value for value, _ in scaled}

    def hold(self, figure: Figure) -> bool:
        if any(self._hold(figure, reading) for reading in figure.readings):
            return True
        parts = figure.parts
        if ":" in figure.text and len(parts) == 2:  # 19:00 is 7pm
            hours = (parts[0], parts[0] % 12, parts[0] + 12)
            return any(map(self._has, hours)) and (not parts[1] or self._has(parts[1]))
        is_version = figure.text.count(".") > 1 and " " not in figure.text
        if is_version or not parts:  # a very long number has none
            return any(version.startswith(figure.text) for version in self._versions)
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
        # A table's heading may have been cut off into the passage before.
        scales = self._declared() or ({*_USUAL_SCALES, figure.scale} if figure.scale > 1 else ())
        return any(_near(self._bare, reading, figure.scale / scale) for scale in scales)


def _near(ordered: Sequence[float], reading: Reading, scale: float) -> bool:
    error = 1e-12 * reading.value
    at = bisect_left(ordered, (reading.value - reading.below - error) * scale)
    return at < len(ordered) and ordered[at] <= (reading.value + reading.above + error) * scale


def worked_out(figure: Figure, given: Sequence[Figure]) -> bool:
    """Whether a sum, difference, product, ratio or change of the last few of `given` yields `figure`."""
    operands = [one for one in given[-_MOST_OPERANDS:] if one.readings]
    # The cells of a table leave out the scale that a sentence about them gives.
    scaled = _results([(one.readings[0].value * one.scale, one.percent) for one in operands], figure)
    bare = (
        _results([(one.readings[0].value, one.percent) for one in operands], figure) if figure.percent else []
    )
    results = sorted(scaled + bare)
    return any(_near(results, reading, figure.scale) for reading in figure.readings)


def _results(values: list[tuple[float, bool]], figure: Figure) -> list[float]:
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
    return results
