"""What holds for all work: standing notes, limits and tools."""

import click

from crows_cli.commands import options
from crows_shared.hosting.process import execute

app = click.Group()


@app.command()
@click.argument("text", help='Such as "Use British spelling".')
@click.option(
    "--type",
    "task_type",
    metavar="TASK_TYPE",
    help="Only for writing, research, analysis, planning, code or general.",
)
@options.as_json
def note(text: str, task_type: str | None, as_json: bool) -> None:
    """Add a standing note, which goes into every crow's brief."""
    from crows_cli.terminal import notes

    execute(lambda settings: notes.add(settings, text, task_type, as_json))


@app.command()
@click.option("--remove", metavar="ID", multiple=True, help="Remove this note. Repeatable.")
@options.as_json
def notes(remove: tuple[str, ...], as_json: bool) -> None:
    """List the standing notes, or remove some."""
    from crows_cli.terminal import notes

    execute(lambda settings: notes.show(settings, list(remove), as_json))


@app.command()
@click.argument("name", help="As in `crows limits`: tokens_per_item.")
@click.argument("value", help="Such as 50,000, 50k, $5, 2h or 10%, or default.")
@options.as_json
def limit(name: str, value: str, as_json: bool) -> None:
    """Change a limit, with no restart.

    The change holds until its setting is changed, or the VALUE "default" goes back to the setting.
    """
    from crows_cli.terminal import limits

    execute(lambda settings: limits.change(settings, name, value, as_json))


@app.command()
@options.as_json
def limits(as_json: bool) -> None:
    """List the limits that are in force."""
    from crows_cli.terminal.limits import draw_limits
    from crows_cli.terminal.reports import show

    execute(lambda settings: show(settings, lambda client: client.limits(), draw_limits, as_json))


@app.command(epilog="Exit status: 1 if CROWS_TOOLS cannot be read, or a server offers nothing.")
@click.option(
    "--revoke", metavar="TOOL", multiple=True, help="Take back its standing permission. Repeatable."
)
@options.as_json
def tools(revoke: tuple[str, ...], as_json: bool) -> None:
    """List what each tool server offers, which calls would ask you, and the standing permissions."""
    from crows_cli.terminal import tools

    execute(
        lambda settings: (
            tools.revoke(settings, list(revoke), as_json) if revoke else tools.show(settings, as_json)
        )
    )
