"""The `crows` command."""

import io
import sys

import click

from crows_cli.commands import agents, chat, forgetting, hosting, insight, lists, reports, search, standing


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


_TOPICS = (lists, search, standing, reports, chat, agents, insight, forgetting, hosting)
app = _InOrder(
    commands=[command for topic in _TOPICS for command in topic.app.commands.values()],
    help="Hand a todo list, or your own agents, to a flock of AI crows that checks its own work.",
    epilog="Start with: crows run todo.txt",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)


def main() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    app(prog_name="crows")
