"""Searching files as a crow would."""

from pathlib import Path
from typing import Annotated

import typer

from crows_cli.running import Json, execute

app = typer.Typer()


@app.command(
    epilog="Exit status: 0 searched, even if nothing matches; 2 bad input, or no file could be read."
)
def search(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="Words or a question, in any language.")],
    paths: Annotated[
        list[Path],
        typer.Option(
            "--with", metavar="PATH", readable=False, help="A file or folder to search. Repeatable."
        ),
    ],
    n: Annotated[int, typer.Option("-n", metavar="N", min=1, help="How many passages to show.")] = 10,
    as_json: Json = False,
) -> None:
    """Show the passages that a crow's search would find. It needs no key and no flock, and stores nothing."""
    from crows_cli import searching

    execute(lambda settings: searching.search(settings, query, paths, n, as_json))
