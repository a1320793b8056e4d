"""Quill's digest, debates, replay, and trying the judge and the providers."""

from pathlib import Path
from typing import Annotated

import typer

from crows_cli.running import Json, execute

app = typer.Typer()


@app.command()
def digest(
    hours: Annotated[float, typer.Option(min=1, max=24 * 366, help="How far back to look.")] = 24,
    as_json: Json = False,
) -> None:
    """Show what finished, what it cost, what waits for you, and who rose or fell."""
    from crows_cli import insight

    execute(lambda settings: insight.digest(settings, hours, as_json))


@app.command()
def replay(
    threshold: Annotated[float, typer.Option(help="The threshold to try: above 0.5, at most 1.")],
    as_json: Json = False,
) -> None:
    """Show what another threshold would have made of the recorded verdicts. No model is called."""
    from crows_cli import insight

    execute(lambda settings: insight.replay(settings, threshold, as_json))


@app.command()
def judge(
    files: Annotated[list[Path], typer.Argument(metavar="FILE.jsonl...", help="One delivery a line.")],
    as_json: Json = False,
) -> None:
    """Score rows with the configured judge, and report its quality where they have labels."""
    from crows_cli.judging import judge_files

    execute(lambda settings: judge_files(files, settings, as_json))


@app.command()
def check(as_json: Json = False) -> None:
    """Make one small call of each kind to the brain and the judge that are set up. It costs a few cents."""
    from crows_cli import checking

    execute(lambda settings: checking.check(settings, as_json))


@app.command()
def rulings() -> None:
    """Print your rulings on flagged deliveries as labelled rows for `crows judge`."""
    from crows_cli import insight

    execute(insight.rulings)
