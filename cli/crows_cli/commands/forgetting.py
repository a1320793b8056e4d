"""Having the flock forget."""

import click

from crows_cli.commands import options
from crows_shared.hosting.process import execute

app = click.Group()


@app.command(epilog="Exit status: 0 erased, 1 you did not say y or it is not all erased yet, 2 bad input.")
@click.argument("id", default="", help="An id, or a message's seq in `crows log`.")
@click.option(
    "--before",
    metavar="DATE",
    default="",
    show_default=False,
    help="Forget all that closed before this local date or time.",
)
@click.option("--find", metavar="WORDS", help="Only list what holds these words, with the ids.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@options.as_json
def forget(id: str, before: str, find: str | None, yes: bool, as_json: bool) -> None:
    """Erase a message, item, list or document from the flock's disk, with all that quotes it.

    It shows what will go, and asks. There is no undo. Trust, spend and quarantines stay.
    """
    from crows_cli.terminal import forgetting

    execute(lambda settings: forgetting.run(settings, id, before, find, yes=yes, as_json=as_json))
