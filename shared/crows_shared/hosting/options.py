"""The options of a long-running process, the same for `crows` and for a service's own entry point."""

from pathlib import Path
from typing import Annotated

import typer

HOST = "127.0.0.1"
PORT = 8420

Host = Annotated[str, typer.Option(help="The address to serve HTTP on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to serve HTTP on; 0 is any free one.")]
HealthFile = Annotated[
    Path | None, typer.Option(help="A file to touch each second while the service is well.")
]
