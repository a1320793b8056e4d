"""Commands that only report."""

import typer

app = typer.Typer()
