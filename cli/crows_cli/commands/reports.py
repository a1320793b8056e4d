"""Commands that fly nothing: the reports, and the pause switch."""

from functools import partial
from typing import Annotated

import typer

from crows_cli.running import Json, ResultId, execute
from crows_cli.text import argument

app = typer.Typer()


@app.command()
def trust(as_json: Json = False) -> None:
    """Show the trust ledger, and how far each crow is from promotion.

    A stranger's plans and outputs need your approval, a regular's only the plans, and a trusted crow's
    neither. Ten approvals in a row promote a crow in one task type. One rejection drops it a level.
    """
    from crows_cli.terminal.reports import draw_trust, show

    execute(lambda settings: show(settings, lambda client: client.trust(), draw_trust, as_json))


@app.command()
def log(
    n: Annotated[int, typer.Option("-n", min=1, max=10_000, metavar="N", help="How many events.")] = 20,
    as_json: Json = False,
) -> None:
    """Show the latest events: flights, verdicts, messages and answers."""
    from crows_cli.terminal.reports import draw_log, show

    execute(lambda settings: show(settings, lambda client: client.log(n), draw_log, as_json))


@app.command()
def documents(
    unused: Annotated[bool, typer.Option("--unused", help="Only those that no work has had.")] = False,
    n: Annotated[int, typer.Option("-n", min=1, metavar="N", help="How many.")] = 50,
    as_json: Json = False,
) -> None:
    """List the documents that the flock has stored, the latest first. `crows forget ID` erases one."""
    from crows_cli.terminal.reports import draw_documents, show

    execute(
        lambda settings: show(settings, lambda client: client.documents(unused, n), draw_documents, as_json)
    )


@app.command()
def budget(as_json: Json = False) -> None:
    """Show today's money, and the tokens spent and reserved by list, item and crow."""
    from crows_cli.terminal.reports import draw_budget, show

    execute(lambda settings: show(settings, lambda client: client.budget(), draw_budget, as_json))


@app.command()
def brief(id: ResultId, as_json: Json = False) -> None:
    """Show exactly what each crow, and the Elder, was told for an item or a request."""
    from crows_cli.terminal.reports import draw_briefs, show

    execute(lambda settings: show(settings, lambda client: client.briefs(argument(id)), draw_briefs, as_json))


@app.command()
def receipts(
    id: ResultId,
    numbers: Annotated[
        list[int] | None, typer.Argument(metavar="[N]...", help="Only the receipts cited as these numbers.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the whole of each passage that a result cites, with its document and page."""
    from crows_cli.terminal.receipts import draw_receipts, read_receipts
    from crows_cli.terminal.reports import show

    read = partial(read_receipts, id=argument(id), numbers=numbers or ())
    execute(lambda settings: show(settings, read, draw_receipts, as_json))


@app.command()
def pause() -> None:
    """Start no new flight until `crows resume`, even after a restart."""
    from crows_cli.terminal.reports import switch

    execute(lambda settings: switch(settings, paused=True))


@app.command()
def resume() -> None:
    """Let a paused flock fly again."""
    from crows_cli.terminal.reports import switch

    execute(lambda settings: switch(settings, paused=False))
