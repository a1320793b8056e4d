"""Bringing your own agents."""

import typer

app = typer.Typer()
