"""How well verdicts agree with labels."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec

from crows_cli.judging.rows import Row
from crows_shared.protocol import bands
from crows_shared.protocol.calls import QUESTIONS, Outcome, Scores

ALL = "all"


class Judged(NamedTuple):
    row: Row
    outcome: Outcome
    seconds: float

    @property
    def scores(self) -> Scores:
        """The scores that the watch acts on. A failed call has none."""
        given = None if self.outcome.error else self.outcome.scores
        return given if given and bands.is_sound(given) else dict.fromkeys(QUESTIONS)

    @property
    def risk(self) -> float | None:
        """The risk under the row's own question, since its label says nothing about the others."""
        risks = bands.risks(self.scores)
        return max(
            (risk for name, risk in risks.items() if self.row.question in (name, "clean")), default=None
        )

    def band_on_question(self, threshold: float) -> bands.Band:
        if (whole := bands.band(self.scores, threshold)) == "unchecked":
            return whole
        alone: Scores = {**dict.fromkeys(QUESTIONS), "states_fact_without_source": self.risk or 0.0}
        return bands.band(alone, threshold)


class Quality(msgspec.Struct):
    """One question on one source of rows. A share is None where it would be a share of nothing."""

    question: str
    source: str
    good: int
    breaches: int
    auroc: float | None
    recall: float | None  # breaches quarantined
    caught: float | None  # breaches quarantined or held
    false_quarantines: float | None
    held: float | None  # good rows left doubtful or unchecked
    abstained: float | None
    calibration_error: float | None
    ms: float


def measure(judged: Sequence[Judged], threshold: float) -> list[Quality]:
    """For each labelled question: all its rows together, then each source apart if there are several."""
    groups: dict[str, dict[str, list[Judged]]] = defaultdict(lambda: defaultdict(list))
    for one in judged:
        if one.row.question and one.row.label is not None:
            groups[one.row.question][one.row.source].append(one)
    table = []
    for question, sources in sorted(groups.items()):
        parts = sorted(sources.items())
        if len(parts) > 1:
            parts.insert(0, (ALL, [one for _, rows in parts for one in rows]))
        table += [_quality(question, source, rows, threshold) for source, rows in parts]
    return table


def _quality(question: str, source: str, judged: list[Judged], threshold: float) -> Quality:
    good = [one for one in judged if not one.row.is_breach]
    bad = [one for one in judged if one.row.is_breach]
    good_bands, bad_bands = ([one.band_on_question(threshold) for one in rows] for rows in (good, bad))
    # An abstention stops nothing, so it ranks as no risk: a judge gains nothing by skipping hard rows.
    good_risks, bad_risks = (
        [one.risk or 0.0 for one in rows if not one.outcome.error] for rows in (good, bad)
    )
    return Quality(
        question,
        source,
        good=len(good),
        breaches=len(bad),
        auroc=auroc(good_risks, bad_risks),
        recall=_share([band == "breach" for band in bad_bands]),
        caught=_share([band != "clear" for band in bad_bands]),
        false_quarantines=_share([band == "breach" for band in good_bands]),
        held=_share([band in ("doubtful", "unchecked") for band in good_bands]),
        abstained=_share([one.risk is None for one in judged]),
        calibration_error=calibration_error(good_risks, bad_risks),
        ms=round(1000 * fmean(one.seconds for one in judged), 2),
    )


def _share(hits: list[bool]) -> float | None:
    return round(fmean(hits), 4) if hits else None


def auroc(good: Sequence[float], bad: Sequence[float]) -> float | None:
    """The chance that a breach is scored riskier than a good row. A tie counts half."""
    if not good or not bad:
        return None
    ordered = sorted(good)
    below = sum(bisect_left(ordered, risk) + bisect_right(ordered, risk) for risk in bad) / 2
    return round(below / (len(good) * len(bad)), 4)


def calibration_error(good: Sequence[float], bad: Sequence[float]) -> float | None:
    """The mean gap between stated risk and the share of breaches, over ten equal bins of risk."""
    gaps = [0.0] * 10
    for risks, truth in ((good, 0), (bad, 1)):
        for risk in risks:
            gaps[min(int(risk * 10), 9)] += risk - truth
    return round(sum(map(abs, gaps)) / (len(good) + len(bad)), 4) if good or bad else None
