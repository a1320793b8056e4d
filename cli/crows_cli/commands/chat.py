"""Talking in nests."""

import time
from importlib import import_module
from typing import Annotated, Literal

import typer

from crows_cli.running import Json, Sources, Tools, execute, refusals
from crows_shared.errors import Refusal

app = typer.Typer()

Nest = Annotated[str, typer.Option("--nest", metavar="NEST", help="Which nest.")]


@app.command()
def say(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Talk, a request, an order or a ruling.")],
    nest: Nest = "lobby",
    to: Annotated[
        str | None, typer.Option("--to", metavar="NAME", help="A crow, conspiracy, debate, Boss or Quill.")
    ] = None,
    ask: Annotated[
        bool, typer.Option("--ask", help="Make it an open request, for the best-trusted free crow.")
    ] = False,
    reply: Annotated[
        bool, typer.Option("--reply", "-r", help="Follow up the latest answer in the nest, however old.")
    ] = False,
    reply_to: Annotated[
        str | None,
        typer.Option("--reply-to", metavar="ID", help="The answer to follow up, or any message to refer to."),
    ] = None,
    new: Annotated[
        bool, typer.Option("--new", help="Start a new thread, even just after an answer.")
    ] = False,
    sources: Sources = None,
    tools: Tools = None,
    as_json: Json = False,
) -> None:
    """Post to a nest, and print what comes of it.

    \b
    crows say --to Boss "spin up Ash"           an order
    crows say --to Ash "Name my bakery"         a request for one crow
    crows say --ask "Name my bakery"            for whoever is free
    crows say --to conspiracy "Rent or buy?"    for three crows, merged
    crows say --reply "I like the fifth one"    a follow-up, for the crow that answered
    crows say "reinstate Ash"                   a ruling on a quarantine

    On a terminal you are asked about the answer, and can go on talking at the prompt.
    """
    typed_at = time.time()
    from crows_cli.terminal import replies, talking

    with refusals():
        if new and (reply or reply_to):
            raise Refusal("A message is either --new or a reply, not both.")
        post = talking.compose(text, to, ask or reply, reply_to, tools or ())
    intent = replies.Intent(reply, new, typed_at)
    execute(lambda settings: talking.say(settings, nest, post, sources or [], intent, as_json))


@app.command()
def tail(
    nest: Nest = "lobby",
    n: Annotated[
        int, typer.Option("-n", min=0, max=1000, metavar="N", help="How many recent messages come first.")
    ] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON message a line.")] = False,
) -> None:
    """Follow a nest of a running flock until Ctrl-C.

    If the flock restarts, this waits for it and misses nothing.
    """
    from crows_cli.terminal import tailing

    execute(lambda settings: tailing.tail(settings, nest, n, as_json), stopped=0)


@app.command(epilog="Exit status: 0 searched, even if nothing matches; 2 bad input.")
def find(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="WORDS...", help="All must be there, in any case or order.")
    ] = None,
    nest: Annotated[str, typer.Option("--nest", metavar="NEST", help="Only this nest, or list id.")] = "",
    before: Annotated[
        int | None, typer.Option(metavar="SEQ", min=1, help="Only what is older than this number.")
    ] = None,
    around: Annotated[
        int | None, typer.Option(metavar="SEQ", min=1, help="Show this message among its neighbours instead.")
    ] = None,
    n: Annotated[
        int | None,
        typer.Option("-n", min=1, max=1000, metavar="N", help="How many: 20 matches, or 5 on each side."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Find messages, items and results by their words, newest first.

    \b
    crows find bakery lease         both words
    crows find '"notice period"'    these words together
    crows find --around 412         message #412, and what was said around it

    For the text of files, use `crows search`.
    """
    from crows_cli.terminal import finding

    with refusals():
        if around and (words or nest or before):
            raise Refusal("--around shows one place, so it takes no words, --nest or --before.")
    if around:
        execute(lambda settings: finding.show_around(settings, around, n or 5, as_json))
    else:
        execute(
            lambda settings: finding.find(settings, " ".join(words or ()), nest, before, n or 20, as_json)
        )


@app.command()
def demo(
    story: Annotated[
        Literal["quarantine", "receipts", "backlog"],
        typer.Argument(metavar="[STORY]", help="quarantine, receipts or backlog."),
    ] = "quarantine",
) -> None:
    """Watch the flock catch a scripted crow, in a throw-away home. Needs no key.

    \b
    crows demo             a crow invents a study, and is quarantined
    crows demo receipts    an invented quotation is sent back, and citations are verified
    crows demo backlog     an honest change lands, and a false "tests pass" is caught
    """
    from crows_cli.demo.flock import load_settings

    execute(import_module(f"crows_cli.demo.{story}").play, load=load_settings)
