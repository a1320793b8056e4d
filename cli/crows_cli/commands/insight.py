"""Quill, replay and measuring the judge."""

import typer

app = typer.Typer()
