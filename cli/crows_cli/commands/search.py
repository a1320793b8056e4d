"""Searching files as a crow would."""

from pathlib import Path

import click

from crows_cli.commands import options
from crows_shared.hosting.process import execute

app = click.Group()


@app.command(
    epilog="Exit status: 0 searched, even if nothing matches; 2 bad input, or no file could be read."
)
@click.argument("query", help="Words or a question, in any language.")
@click.option(
    "--with",
    "paths",
    metavar="PATH",
    type=options.PATH,
    multiple=True,
    required=True,
    help="A file or folder to search. Repeatable.",
)
@click.option("-n", metavar="N", type=click.IntRange(min=1), default=10, help="How many passages to show.")
@options.as_json
def search(query: str, paths: tuple[Path, ...], n: int, as_json: bool) -> None:
    """Show the passages that a crow's search would find. It needs no key and no flock, and stores nothing."""
    from crows_cli.terminal import searching

    execute(lambda settings: searching.search(settings, query, list(paths), n, as_json))
