"""Running and operating a flock."""

from pathlib import Path

import click

from crows_cli.commands import options
from crows_shared.hosting import options as hosting_options
from crows_shared.hosting.process import execute

app = click.Group()


@app.command()
@hosting_options.host
@hosting_options.port
def up(host: str, port: int) -> None:
    """Run the whole flock in the foreground, and print a sign-in link."""
    from crows_cli.hosting.up import up

    execute(lambda settings: up(settings, host, port), stopped=0)


@app.command()
@click.argument("name", help="gateway, boss, sentry, elder, crow-runner, tool-runner or quill.")
@hosting_options.host
@hosting_options.port
@hosting_options.health_file
def serve(name: str, host: str, port: int, health_file: Path | None) -> None:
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
@options.as_json
def status(as_json: bool) -> None:
    """Show which services are up. Exits with 1 if any is down."""
    from crows_cli.hosting.status import show_status

    execute(lambda settings: show_status(settings, as_json))


@app.command()
@click.argument("file", help="A new file, or - for standard output.")
def backup(file: str) -> None:
    """Save the whole flock to a file, whether it is running or not."""
    from crows_cli.hosting.backup import backup

    execute(lambda settings: backup(settings, file))


@app.command()
@click.argument("file", help="A file made by `crows backup`, or - for standard input.")
@click.option("--replace", is_flag=True, help="Set aside the flock that is in CROWS_HOME now.")
def restore(file: str, replace: bool) -> None:
    """Bring a flock back from a backup."""
    from crows_cli.hosting.restore import restore

    execute(lambda settings: restore(settings, file, replace))


@app.command(hidden=True)
@click.argument("folder", type=options.PATH)
@click.option("--store", type=options.PATH, required=True, help="Where the NATS server is to keep the log.")
def provision(folder: Path, store: Path) -> None:
    """Write each service's secrets, and the NATS server's configuration, to folders of their own."""
    from crows_cli.hosting.provision import provision

    execute(lambda settings: provision(settings, folder, store))
