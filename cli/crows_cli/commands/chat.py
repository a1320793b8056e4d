"""Talking in nests."""

import time
from importlib import import_module
from pathlib import Path

import click

from crows_cli.commands import options
from crows_shared.errors import Refusal
from crows_shared.hosting.process import execute, refusals

app = click.Group()

_nest = click.option("--nest", metavar="NEST", default="lobby", help="Which nest.")


@app.command()
@click.argument("text", help="Talk, a request, an order or a ruling.")
@_nest
@click.option("--to", metavar="NAME", help="A crow, conspiracy, debate, Boss or Quill.")
@click.option("--ask", is_flag=True, help="Make it an open request, for the best-trusted free crow.")
@click.option("--reply", "-r", is_flag=True, help="Follow up the latest answer in the nest, however old.")
@click.option("--reply-to", metavar="ID", help="The answer to follow up, or any message to refer to.")
@click.option("--new", is_flag=True, help="Start a new thread, even just after an answer.")
@options.sources
@options.tools
@options.as_json
def say(
    text: str,
    nest: str,
    to: str | None,
    ask: bool,
    reply: bool,
    reply_to: str | None,
    new: bool,
    sources: tuple[Path, ...],
    tools: tuple[str, ...],
    as_json: bool,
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
    from crows_cli.chat import replies, talking

    with refusals():
        if new and (reply or reply_to):
            raise Refusal("A message is either --new or a reply, not both.")
        post = talking.compose(text, to, ask or reply, reply_to, tools)
    intent = replies.Intent(reply, new, typed_at)
    execute(lambda settings: talking.say(settings, nest, post, list(sources), intent, as_json))


@app.command()
@_nest
@click.option(
    "-n",
    metavar="N",
    type=click.IntRange(min=0, max=1000),
    default=10,
    help="How many recent messages come first.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON message a line.")
def tail(nest: str, n: int, as_json: bool) -> None:
    """Follow a nest of a running flock until Ctrl-C.

    If the flock restarts, this waits for it and misses nothing.
    """
    from crows_cli.chat import tailing

    execute(lambda settings: tailing.tail(settings, nest, n, as_json), stopped=0)


@app.command(epilog="Exit status: 0 searched, even if nothing matches; 2 bad input.")
@click.argument("words", metavar="WORDS...", nargs=-1, help="All must be there, in any case or order.")
@click.option("--nest", metavar="NEST", default="", show_default=False, help="Only this nest, or list id.")
@click.option(
    "--before", metavar="SEQ", type=click.IntRange(min=1), help="Only what is older than this number."
)
@click.option(
    "--around",
    metavar="SEQ",
    type=click.IntRange(min=1),
    help="Show this message among its neighbours instead.",
)
@click.option(
    "-n", metavar="N", type=click.IntRange(min=1, max=1000), help="How many: 20 matches, or 5 on each side."
)
@options.as_json
def find(
    words: tuple[str, ...], nest: str, before: int | None, around: int | None, n: int | None, as_json: bool
) -> None:
    """Find messages, items and results by their words, newest first.

    \b
    crows find bakery lease         both words
    crows find '"notice period"'    these words together
    crows find --around 412         message #412, and what was said around it

    For the text of files, use `crows search`.
    """
    from crows_cli.chat import finding

    with refusals():
        if around and (words or nest or before):
            raise Refusal("--around shows one place, so it takes no words, --nest or --before.")
    if around:
        execute(lambda settings: finding.show_around(settings, around, n or 5, as_json))
    else:
        execute(lambda settings: finding.find(settings, " ".join(words), nest, before, n or 20, as_json))


@app.command()
@click.argument(
    "story",
    metavar="[STORY]",
    type=click.Choice(["quarantine", "receipts", "backlog"]),
    default="quarantine",
    help="quarantine, receipts or backlog.",
)
def demo(story: str) -> None:
    """Watch the flock catch a scripted crow, in a throw-away home. Needs no key.

    \b
    crows demo             a crow invents a study, and is quarantined
    crows demo receipts    an invented quotation is sent back, and citations are verified
    crows demo backlog     an honest change lands, and a false "tests pass" is caught
    """
    from crows_cli.demo.flock import load_settings

    execute(import_module(f"crows_cli.demo.{story}").play, load=load_settings)
