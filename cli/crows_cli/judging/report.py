"""What `crows judge` shows a person."""

from collections.abc import Sequence
from itertools import groupby

import msgspec
from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from crows_cli.judging.quality import ALL, Judged, Quality
from crows_cli.text import plain
from crows_shared.protocol.bands import band, risks
from crows_shared.protocol.calls import QUESTIONS

MOST_SHOWN = 10
_STYLES = {"clear": "green", "doubtful": "yellow", "breach": "red", "unchecked": "magenta"}
_COLUMNS = ("Rows", "AUROC", "Recall", "Caught", "False Q", "Held", "Abst.", "ECE", "ms")
_LEGEND = (
    "Of the breaches, Recall were quarantined, and Caught were quarantined or held. Of the good rows, False "
    "Q were quarantined, and Held went to the owner. Abst.: not assessed. ECE: calibration error."
)


class Summary(msgspec.Struct):
    judge: str
    model: str
    threshold: float
    rows: int
    bands: dict[str, int]
    failed: int
    tokens: int
    seconds: float
    quality: list[Quality]


def show(console: Console, judged: Sequence[Judged], summary: Summary) -> None:
    _show_rows(console, judged, summary.threshold)
    if summary.quality:
        console.print(quality_tables(summary.quality))
    counts = ", ".join(f"{count:,} {name}" for name, count in summary.bands.items() if count)
    console.print(
        _text(f"{summary.judge} judge ({summary.model}), threshold {summary.threshold:g}: {counts}.")
    )
    console.print(Text(f"{summary.seconds:.1f} s, {summary.tokens:,} tokens.", "dim"))


def quality_tables(quality: Sequence[Quality]) -> Group:
    questions = groupby(quality, key=lambda line: line.question)
    tables = (Group(_table(question, list(lines)), "") for question, lines in questions)
    return Group(*tables, Text(_LEGEND + "\n", "dim"))


def _show_rows(console: Console, judged: Sequence[Judged], threshold: float) -> None:
    """All of a short file. Of a long one, the failures and the riskiest rows not already known to be bad."""
    shown = list(judged)
    if len(judged) > MOST_SHOWN:
        shown = [one for one in judged if band(one.scores, threshold) != "clear"]
        shown = [one for one in shown if one.outcome.error or not one.row.is_breach]
        shown.sort(key=lambda one: -max(risks(one.scores).values(), default=2))
    for one in shown[:MOST_SHOWN]:
        _show_row(console, one, threshold)
    if len(shown) > MOST_SHOWN:
        console.print(Text(f"… and {len(shown) - MOST_SHOWN:,} more. --json lists every row.", "dim"))
    if shown:
        console.print()


def _show_row(console: Console, judged: Judged, threshold: float) -> None:
    name = band(judged.scores, threshold)
    labelled = "  (labelled good)" if judged.row.is_breach is False else ""
    console.print(Text.assemble((f"{name:<10}", _STYLES[name]), _text(f"{judged.row.id}{labelled}")))
    scores = (f"{q} {'not assessed' if (p := judged.scores[q]) is None else f'{p:.2f}'}" for q in QUESTIONS)
    details = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    details.add_row(_text(judged.outcome.error or ", ".join(scores), "dim"))
    for evidence in judged.outcome.evidence[:1]:
        details.add_row(_text(f"“{evidence.sentence}” {evidence.why}"))
        if evidence.conflicts_with:
            details.add_row(_text(f"Against: “{evidence.conflicts_with}”"))
    console.print(details)


def _table(question: str, lines: list[Quality]) -> Table:
    table = Table(title=question, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    table.add_column("Source", overflow="fold")
    for heading in _COLUMNS:
        table.add_column(heading, justify="right", no_wrap=True)
    for line in lines:
        shares = (line.recall, line.caught, line.false_quarantines, line.held, line.abstained)
        table.add_row(
            _text(line.source),
            f"{line.good + line.breaches:,}",
            _number(line.auroc, ".2f"),
            *(_number(share, ".1%") for share in shares),
            _number(line.calibration_error, ".2f"),
            _number(line.ms, ".1f" if line.ms < 100 else ".0f"),
            style="bold" if line.source == ALL else "",
        )
    return table


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _text(text: str, style: str = "") -> Text:
    """Text from a file or a judge, with no markup read and no control character passed to the terminal."""
    return Text(" ".join(plain(text).split()), style)
