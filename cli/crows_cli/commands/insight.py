"""Quill's digest, debates, replay, and trying the judge and the providers."""

import math
from pathlib import Path

import click

from crows_cli.commands import options
from crows_shared.hosting.process import execute

app = click.Group()


@app.command()
@click.option("--hours", type=click.FloatRange(min=1, max=24 * 366), default=24, help="How far back to look.")
@options.as_json
def digest(hours: float, as_json: bool) -> None:
    """Show what finished, what it cost, what waits for you, and who rose or fell."""
    from crows_cli.terminal import insight

    if math.isnan(hours):  # which is in every range
        raise click.BadParameter("nan is not a number.", param_hint="'--hours'")
    execute(lambda settings: insight.digest(settings, hours, as_json))


@app.command()
@click.option("--threshold", type=float, required=True, help="The threshold to try: above 0.5, at most 1.")
@options.as_json
def replay(threshold: float, as_json: bool) -> None:
    """Show what another threshold would have made of the recorded verdicts. No model is called."""
    from crows_cli.terminal import insight

    execute(lambda settings: insight.replay(settings, threshold, as_json))


@app.command()
@click.argument(
    "files", metavar="FILE.jsonl...", type=options.PATH, nargs=-1, required=True, help="One delivery a line."
)
@options.as_json
def judge(files: tuple[Path, ...], as_json: bool) -> None:
    """Score rows with the configured judge, and report its quality where they have labels."""
    from crows_cli.judging import judge_files

    execute(lambda settings: judge_files(list(files), settings, as_json))


@app.command()
@options.as_json
def check(as_json: bool) -> None:
    """Make one small call of each kind to the brain and the judge that are set up. It costs a few cents."""
    from crows_cli.terminal import checking

    execute(lambda settings: checking.check(settings, as_json))


@app.command()
def rulings() -> None:
    """Print your rulings on flagged deliveries as labelled rows for `crows judge`."""
    from crows_cli.terminal import insight

    execute(insight.rulings)
