"""Running and operating a flock."""

from pathlib import Path
from typing import Annotated

import typer

from crows_cli.running import Json, execute

app = typer.Typer()

PORT = 8420

Host = Annotated[str, typer.Option(help="The address to serve HTTP on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to serve HTTP on; 0 is any free one.")]


@app.command()
def up(host: Host = "127.0.0.1", port: Port = PORT) -> None:
    """Run the whole flock in the foreground, and print a sign-in link."""
    from crows_cli.hosting.up import up

    execute(lambda settings: up(settings, host, port), stopped=0)


@app.command()
def serve(
    name: Annotated[str, typer.Argument(help="gateway, boss, sentry, elder, crow-runner or quill.")],
    host: Host = "127.0.0.1",
    port: Port = PORT,
    health_file: Annotated[
        Path | None, typer.Option(help="A file to touch each second while the service is well.")
    ] = None,
) -> None:
    """Run one service against the NATS at CROWS_NATS_URL, as Compose does."""
    from crows_cli.hosting.serve import serve

    execute(lambda settings: serve(settings, name, host, port, health_file), stopped=0)


@app.command()
def env() -> None:
    """Print the running flock's addresses and the owner's secrets, for: eval "$(crows env)"."""
    from crows_cli.hosting.access import print_env

    execute(print_env)


@app.command()
def link() -> None:
    """Print a fresh sign-in link for the running flock's page."""
    from crows_cli.hosting.access import print_link

    execute(print_link)


@app.command()
def status(json: Json = False) -> None:
    """Show which services are up. Exits with 1 if any is down."""
    from crows_cli.hosting.status import show_status

    execute(lambda settings: show_status(settings, json))
