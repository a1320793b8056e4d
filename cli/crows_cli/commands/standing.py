"""What holds for all work: standing notes, limits and tools."""

from typing import Annotated

import typer

from crows_cli.running import Json, execute

app = typer.Typer()


@app.command()
def note(
    text: Annotated[str, typer.Argument(metavar="TEXT", help='Such as "Use British spelling".')],
    task_type: Annotated[
        str | None,
        typer.Option(
            "--type",
            metavar="TASK_TYPE",
            help="Only for writing, research, analysis, planning, code or general.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Add a standing note, which goes into every crow's brief."""
    from crows_cli.terminal import notes

    execute(lambda settings: notes.add(settings, text, task_type, as_json))


@app.command()
def notes(
    remove: Annotated[
        list[str] | None, typer.Option("--remove", metavar="ID", help="Remove this note. Repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the standing notes, or remove some."""
    from crows_cli.terminal import notes

    execute(lambda settings: notes.show(settings, remove or [], as_json))


@app.command()
def limit(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As in `crows limits`: tokens_per_item.")],
    value: Annotated[
        str, typer.Argument(metavar="VALUE", help="Such as 50,000, 50k, $5, 2h or 10%, or default.")
    ],
    as_json: Json = False,
) -> None:
    """Change a limit, with no restart.

    The change holds until its setting is changed, or the VALUE "default" goes back to the setting.
    """
    from crows_cli.terminal import limits

    execute(lambda settings: limits.change(settings, name, value, as_json))


@app.command()
def limits(as_json: Json = False) -> None:
    """List the limits that are in force."""
    from crows_cli.terminal.limits import draw_limits
    from crows_cli.terminal.reports import show

    execute(lambda settings: show(settings, lambda client: client.limits(), draw_limits, as_json))


@app.command(epilog="Exit status: 1 if CROWS_TOOLS cannot be read, or a server offers nothing.")
def tools(
    revoke: Annotated[
        list[str] | None,
        typer.Option("--revoke", metavar="TOOL", help="Take back its standing permission. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List what each tool server offers, which calls would ask you, and the standing permissions."""
    from crows_cli.terminal import tools

    execute(
        lambda settings: tools.revoke(settings, revoke, as_json) if revoke else tools.show(settings, as_json)
    )
