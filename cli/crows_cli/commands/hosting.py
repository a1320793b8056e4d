"""Running and operating a flock."""

from pathlib import Path
from typing import Annotated

import typer

from crows_cli.running import Json, execute
from crows_shared.hosting.options import HOST, PORT, HealthFile, Host, Port

app = typer.Typer()


@app.command()
def up(host: Host = HOST, port: Port = PORT) -> None:
    """Run the whole flock in the foreground, and print a sign-in link."""
    from crows_cli.hosting.up import up

    execute(lambda settings: up(settings, host, port), stopped=0)


@app.command()
def serve(
    name: Annotated[str, typer.Argument(help="gateway, boss, sentry, elder, crow-runner or quill.")],
    host: Host = HOST,
    port: Port = PORT,
    health_file: HealthFile = None,
) -> None:
    """Run one service against the NATS at CROWS_NATS_URL, as Compose does."""
    from crows_cli.hosting.serve import serve

    serve(name, host, port, health_file)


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


@app.command()
def backup(file: Annotated[str, typer.Argument(help="A new file, or - for standard output.")]) -> None:
    """Save the whole flock to a file, whether it is running or not."""
    from crows_cli.hosting.backup import backup

    execute(lambda settings: backup(settings, file))


@app.command()
def restore(
    file: Annotated[str, typer.Argument(help="A file made by `crows backup`, or - for standard input.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Set aside the flock that is in CROWS_HOME now.")
    ] = False,
) -> None:
    """Bring a flock back from a backup."""
    from crows_cli.hosting.restore import restore

    execute(lambda settings: restore(settings, file, replace))


@app.command(hidden=True)
def provision(
    folder: Path, store: Annotated[Path, typer.Option(help="Where the NATS server is to keep the log.")]
) -> None:
    """Write each service's secrets, and the NATS server's configuration, to folders of their own."""
    from crows_cli.hosting.provision import provision

    execute(lambda settings: provision(settings, folder, store))
