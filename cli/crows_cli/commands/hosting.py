"""Running and operating a flock."""

import typer

app = typer.Typer()
