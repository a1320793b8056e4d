"""`crows judge`: score rows as the live watch would, and measure the verdicts against their labels."""

import asyncio
import random
import sys
import time
from collections import Counter
from pathlib import Path
from typing import get_args

import msgspec
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from crows_cli.judging.quality import Judged, measure
from crows_cli.judging.report import Summary, show
from crows_cli.judging.rows import Row, read_rows
from crows_runner.caller import ModelCaller
from crows_sentry.verification import verify, with_faults
from crows_shared.errors import Refusal
from crows_shared.protocol.bands import Band, band
from crows_shared.protocol.calls import Outcome
from crows_shared.settings import Settings

RETRY_WAITS = (0.25, 1.0, 4.0)


async def judge_files(files: list[Path], settings: Settings, as_json: bool) -> int:
    """Print the report. The status is 1 if a call to the judge failed; finding a breach is no failure."""
    # Every file is read first, so that a bad line costs no tokens.
    rows = [row for path in files for row in read_rows(path)]
    caller = await ModelCaller.open(settings)
    started = time.perf_counter()
    try:
        judged = await _fly(caller, rows, settings.flock_cap, settings.jev_threshold)
    finally:
        await caller.close()
    threshold = settings.jev_threshold
    counts = Counter(band(one.scores, threshold) for one in judged)
    summary = Summary(
        judge=caller.models.judge,
        model=next((one.outcome.model for one in judged if one.outcome.model), caller.models.judge_model),
        threshold=threshold,
        rows=len(judged),
        bands={name: counts[name] for name in get_args(Band)},
        failed=sum(bool(one.outcome.error) for one in judged),
        tokens=sum(one.outcome.input_tokens + one.outcome.output_tokens for one in judged),
        seconds=round(time.perf_counter() - started, 3),
        quality=measure(judged, threshold),
    )
    if as_json:
        document = {"rows": [_as_json(one, threshold) for one in judged], "summary": summary}
        sys.stdout.buffer.write(msgspec.json.encode(document) + b"\n")
    else:
        show(Console(), judged, summary)
    return 1 if summary.failed else 0


async def _fly(caller: ModelCaller, rows: list[Row], cap: int, threshold: float) -> list[Judged]:
    waiting = enumerate(rows)
    judged: dict[int, Judged] = {}
    fatal: list[Judged] = []

    async def work() -> None:
        for place, row in waiting:
            if fatal:
                judged[place] = fatal[0]._replace(row=row, seconds=0)
                continue
            started = time.perf_counter()
            outcome = with_faults(await _score(caller, row), verify(row.case, row.receipts), threshold)
            judged[place] = Judged(row, outcome, time.perf_counter() - started)
            if outcome.fatal:
                fatal.append(judged[place])
            progress.advance(task)
            await asyncio.sleep(0)  # the built-in judge never waits, and Ctrl-C needs a turn of the loop

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task("Judging", total=len(rows))
        await asyncio.gather(*(work() for _ in range(min(cap, len(rows)))))
    # A spend cap met halfway must not throw away the verdicts already paid for.
    if fatal and all(one.outcome.error for one in judged.values()):
        raise Refusal(fatal[0].outcome.error)
    return [judged[place] for place in range(len(rows))]


async def _score(caller: ModelCaller, row: Row) -> Outcome:
    """There is no Boss here to pace the judge, so a call that was certainly not billed is repeated."""
    for wait in RETRY_WAITS:
        outcome = await caller.fly(row.case)
        if outcome.unmetered or not outcome.setback or outcome.setback.retry_after > RETRY_WAITS[-1]:
            return outcome
        await asyncio.sleep(outcome.setback.retry_after or wait * random.uniform(0.5, 1))
    return await caller.fly(row.case)


def _as_json(judged: Judged, threshold: float) -> dict[str, object]:
    row = {"id": judged.row.id, "scores": judged.scores, "band": band(judged.scores, threshold)}
    extras = {"evidence": judged.outcome.evidence, "error": judged.outcome.error}
    return row | {name: value for name, value in extras.items() if value}
