"""The `crows` command."""

import io
import sys

import typer

from crows_cli.commands import agents, chat, forgetting, hosting, insight, lists, reports, search, standing

app = typer.Typer(
    help="Hand a todo list, or your own agents, to a flock of AI crows that checks its own work.",
    epilog="Start with: crows run todo.txt",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (lists, search, standing, reports, chat, agents, insight, forgetting, hosting):
    app.add_typer(group.app)


def main() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    app(prog_name="crows")
