"""Commands that fly nothing: the reports, and the pause switch."""

from functools import partial

import click

from crows_cli.commands import options
from crows_cli.text import argument
from crows_shared.hosting.process import execute

app = click.Group()


@app.command()
@options.as_json
def trust(as_json: bool) -> None:
    """Show the trust ledger, and how far each crow is from promotion.

    A stranger's plans and outputs need your approval, a regular's only the plans, and a trusted crow's
    neither. Ten approvals in a row promote a crow in one task type. One rejection drops it a level.
    """
    from crows_cli.terminal.reports import draw_trust, show

    execute(lambda settings: show(settings, lambda client: client.trust(), draw_trust, as_json))


@app.command()
@click.option("-n", metavar="N", type=click.IntRange(min=1, max=10000), default=20, help="How many events.")
@options.as_json
def log(n: int, as_json: bool) -> None:
    """Show the latest events: flights, verdicts, messages and answers."""
    from crows_cli.terminal.reports import draw_log, show

    execute(lambda settings: show(settings, lambda client: client.log(n), draw_log, as_json))


@app.command()
@click.option("--unused", is_flag=True, help="Only those that no work has had.")
@click.option("-n", metavar="N", type=click.IntRange(min=1), default=50, help="How many.")
@options.as_json
def documents(unused: bool, n: int, as_json: bool) -> None:
    """List the documents that the flock has stored, the latest first. `crows forget ID` erases one."""
    from crows_cli.terminal.reports import draw_documents, show

    execute(
        lambda settings: show(settings, lambda client: client.documents(unused, n), draw_documents, as_json)
    )


@app.command()
@options.as_json
def budget(as_json: bool) -> None:
    """Show today's money, and the tokens spent and reserved by list, item and crow."""
    from crows_cli.terminal.reports import draw_budget, show

    execute(lambda settings: show(settings, lambda client: client.budget(), draw_budget, as_json))


@app.command()
@options.result_id
@options.as_json
def brief(id: str, as_json: bool) -> None:
    """Show exactly what each crow, and the Elder, was told for an item or a request."""
    from crows_cli.terminal.reports import draw_briefs, show

    execute(lambda settings: show(settings, lambda client: client.briefs(argument(id)), draw_briefs, as_json))


@app.command()
@options.result_id
@click.argument(
    "numbers", metavar="[N]...", type=int, nargs=-1, help="Only the receipts cited as these numbers."
)
@options.as_json
def receipts(id: str, numbers: tuple[int, ...], as_json: bool) -> None:
    """Show the whole of each passage that a result cites, with its document and page."""
    from crows_cli.terminal.receipts import draw_receipts, read_receipts
    from crows_cli.terminal.reports import show

    read = partial(read_receipts, id=argument(id), numbers=numbers)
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
