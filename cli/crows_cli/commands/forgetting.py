"""Having the flock forget."""

from typing import Annotated

import typer

from crows_cli.running import Json, execute

app = typer.Typer()


@app.command(epilog="Exit status: 0 erased, 1 you did not say y or it is not all erased yet, 2 bad input.")
def forget(
    id: Annotated[
        str,
        typer.Argument(metavar="ID", show_default=False, help="An id, or a message's seq in `crows log`."),
    ] = "",
    before: Annotated[
        str, typer.Option(metavar="DATE", help="Forget all that closed before this local date or time.")
    ] = "",
    find: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Only list what holds these words, with the ids.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: Json = False,
) -> None:
    """Erase a message, item, list or document from the flock's disk, with all that quotes it.

    It shows what will go, and asks. There is no undo. Trust, spend and quarantines stay.
    """
    from crows_cli.terminal import forgetting

    execute(lambda settings: forgetting.run(settings, id, before, find, yes=yes, as_json=as_json))
