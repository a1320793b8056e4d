"""Flying lists and clearing the inbox."""

import typer

app = typer.Typer()
