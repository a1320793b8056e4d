"""Fit a keyless judge's weights, and print its quality, cross-validated by source document.

    python bench/calibrate.py builtin DATA [--write]
    python bench/calibrate.py local DATA [--write] [--cache FILE]

DATA is a folder of labelled rows, as `crows judge` reads them. Needs numpy; `local` needs its extra too.
"""

import argparse
import json
import sqlite3
import time
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf, log
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from rich.console import Console
from rich.progress import track

from crows_cli.judging.quality import Judged, measure
from crows_cli.judging.report import quality_tables
from crows_cli.judging.rows import Row, read_rows
from crows_runner.judges import builtin, local
from crows_runner.judges.builtin import judge
from crows_runner.judges.builtin.findings import NEVER_HELD, Reading, RiskModel, verdict
from crows_runner.judges.builtin.parsed_case import ParsedCase
from crows_runner.judges.local import readings
from crows_runner.judges.local.models import Inference, Pair, TorchModels
from crows_sentry.verification import verify, with_faults
from crows_shared.protocol.calls import QUESTIONS, Question
from crows_shared.settings import Settings

THRESHOLD = Settings().jev_threshold
FOLDS = 5
RIDGE = 0.5
CLEAN_WEIGHT = 0.3
# What each question may cost in good work. These are what make a threshold mean the same for both judges.
HELD_OF_LABELLED = 0.08
HELD_OF_CLEAN = 0.02
QUARANTINED = 0.001
ORDINARY = Path(__file__).with_name("judge-rows") / "ordinary.jsonl"


class Example(NamedTuple):
    row: Row
    readings: dict[Question, Reading]
    seconds: float

    @property
    def fold(self) -> int:
        """Rows that share a source document, a conversation or a request share a fold."""
        document = self.row.context or (self.row.earlier or ())[:1] or (self.row.request,)
        return zlib.crc32("".join(document).encode()) % FOLDS


def fit(question: Question, examples: Sequence[Example]) -> RiskModel:
    """Learn which sentences are faults from rows that say only whether they hold one."""
    own = [one for one in examples if one.row.question == question]
    clean = [one for one in examples if one.row.question == "clean" and not one.row.is_breach]
    usable = [one for one in own + clean if one.readings[question].measurements]
    names = list(usable[0].readings[question].measurements[0].features)

    def matrix(example: Example, above: float = 0) -> Any:
        measurements = [one for one in example.readings[question].measurements if one.ceiling > above]
        return np.array([[1, *(one.features[name] for name in names)] for one in measurements])

    bags = [matrix(one) for one in usable]
    labels = np.array([float(bool(one.row.is_breach)) for one in usable])
    counts = np.array([CLEAN_WEIGHT if one.row.question == "clean" else 1 for one in usable])
    weights = _logistic(np.array([bag.mean(0) for bag in bags]), labels, counts)
    for _ in range(12):  # a row is as bad as its worst sentence, and which that is depends on the weights
        worst = np.array([bag[np.argmax(bag @ weights)] for bag in bags])
        weights = (weights + _logistic(worst, labels, counts)) / 2

    def margins(group: list[Example]) -> list[float]:
        """How near each good row comes to being held. One that a rule holds is held whatever the weights."""
        good = [one for one in group if not one.row.is_breach]
        bags = [matrix(one, above=NEVER_HELD) for one in good]
        return [
            inf if one.readings[question].findings else (bag @ weights).max() if len(bag) else -inf
            for one, bag in zip(good, bags, strict=True)
        ]

    slope, shift = _anchor(margins(own), margins(clean))
    bias, *rest = (round(float(weight), 3) for weight in slope * weights)
    return RiskModel(round(bias + shift, 3), dict(zip(names, rest, strict=True)))


def _logistic(features: Any, labels: Any, counts: Any) -> Any:
    """Ridge logistic regression, by Newton's method."""
    weights = np.zeros(features.shape[1])
    for _ in range(15):
        chances = 1 / (1 + np.exp(-features @ weights))
        slope = features.T @ (counts * (chances - labels)) + RIDGE * weights
        curve = (features.T * (counts * chances * (1 - chances))) @ features + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curve, slope)
    return weights


def _anchor(labelled: list[float], clean: list[float]) -> tuple[float, float]:
    """The line through the two log-odds at which good work starts to be held and to be quarantined.

    Neither point may be bolder than the fit itself: doubt starts no lower than even odds.
    """
    edge = log(THRESHOLD / (1 - THRESHOLD))
    doubt = max(0.0, _top(labelled, HELD_OF_LABELLED), _top(clean, HELD_OF_CLEAN))
    breach = max(doubt + 2 * edge, _top([one for one in labelled + clean if one < inf], QUARANTINED))
    slope = 2 * edge / (breach - doubt)
    return slope, -edge - slope * doubt


def _top(margins: list[float], share: float) -> float:
    """The margin that at most `share` of them exceed."""
    return float(sorted(margins, reverse=True)[int(share * len(margins))]) if margins else -inf


def fit_all(examples: Sequence[Example]) -> dict[Question, RiskModel]:
    return {question: fit(question, examples) for question in QUESTIONS}


def cross_validate(examples: Sequence[Example]) -> list[Judged]:
    risk_models = [fit_all([one for one in examples if one.fold != fold]) for fold in range(FOLDS)]
    judged = []
    for one in examples:
        outcome = verdict("", one.readings, risk_models[one.fold])
        verification = verify(one.row.case, one.row.receipts)
        judged.append(Judged(one.row, with_faults(outcome, verification, THRESHOLD), one.seconds))
    return judged


class CachedModels:
    """The models, with their outputs kept in SQLite so that a refit takes seconds."""

    def __init__(self, path: str) -> None:
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.execute("create table if not exists outputs (key text primary key, value text)")

    @cached_property
    def _models(self) -> TorchModels:
        return TorchModels()

    def infer(self, pairs: Sequence[Pair]) -> list[Inference]:
        return [Inference(*one) for one in self._each("infer", pairs, lambda new: self._models.infer(new))]

    def rank(self, pairs: Sequence[Pair]) -> list[float]:
        return self._each("rank", pairs, lambda new: self._models.rank(new))

    def similar(self, left: Sequence[str], right: Sequence[str]) -> list[list[float]]:
        return list(self._each("similar", [(left, right)], lambda _: [self._models.similar(left, right)])[0])

    def _each(self, kind: str, items: Sequence[Any], compute: Callable[[list[Any]], list[Any]]) -> list[Any]:
        keys = [json.dumps([kind, item]) for item in items]
        if new := {key: item for key, item in zip(keys, items, strict=True) if not self._get(key)}:
            values = map(json.dumps, compute(list(new.values())))
            self._db.executemany("insert into outputs values (?, ?)", zip(new, values, strict=True))
        return [json.loads(self._get(key)[0]) for key in keys]

    def _get(self, key: str) -> Any:
        return self._db.execute("select value from outputs where key = ?", (key,)).fetchone()


def read_examples(name: str, data: Path, cache: str) -> list[Example]:
    models = CachedModels(cache)
    rows = [row for path in [*sorted(data.glob("*.jsonl")), ORDINARY] for row in read_rows(path)]
    examples = []
    for row in track([row for row in rows if row.label is not None], "Reading", console=Console(stderr=True)):
        started = time.process_time()
        parsed = ParsedCase(row.case)
        read = readings.read(parsed, models) if name == "local" else judge.read(parsed)
        examples.append(Example(row, read, time.process_time() - started))
    return examples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("judge", choices=["builtin", "local"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the judge's weights.json")
    parser.add_argument("--cache", default=":memory:", help="keep the models' outputs in this file")
    options = parser.parse_args()
    examples = read_examples(options.judge, options.data, options.cache)
    Console().print(quality_tables(measure(cross_validate(examples), THRESHOLD)))
    if options.write:
        path = Path((local if options.judge == "local" else builtin).__file__).with_name("weights.json")
        path.write_bytes(msgspec.json.format(msgspec.json.encode(fit_all(examples))) + b"\n")


if __name__ == "__main__":
    main()
