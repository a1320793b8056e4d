"""The options of a long-running process, the same for `crows` and for a service's own entry point."""

from pathlib import Path

import click

host = click.option("--host", default="127.0.0.1", help="The address to serve HTTP on.")
port = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8420,
    help="The port to serve HTTP on; 0 is any free one.",
)
health_file = click.option(
    "--health-file",
    type=click.Path(path_type=Path),
    help="A file to touch each second while the service is well.",
)
