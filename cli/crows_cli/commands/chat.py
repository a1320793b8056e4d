"""Talking in nests."""

import typer

app = typer.Typer()
