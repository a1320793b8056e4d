"""Actions in the terminal: one that asks for consent, and those that were started."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from crows_cli.attach import Client, is_private
from crows_cli.terminal.screen import GUTTER, Screen
from crows_cli.text import count
from crows_shared.display import actions
from crows_shared.errors import Refusal
from crows_shared.protocol.views import ActionView, AskView

if TYPE_CHECKING:
    from crows_gateway.operations.owner import Owner

ADVICE = " Answer y, or n with a reason for the crow."


def show_arguments(screen: Screen, text: str) -> None:
    """All of them, whole."""
    found = actions.arguments(text)
    for each in found:
        if each.length:
            screen.line((f"{each.label}:", "cyan"), lead=["  "])
            screen.line(each.value, lead=["  ", GUTTER], repeat=True)
        else:
            screen.line((f"{each.name}: ", "cyan"), each.value, lead=["  "])
    if not found:
        screen.detail("No arguments.")


def show_call(screen: Screen, ask: AskView) -> None:
    screen.line((ask.question.removesuffix(ADVICE), "bold"), lead=[("Action: ", "bold yellow")])
    show_arguments(screen, ask.shown)


def show_started(screen: Screen, started: Sequence[ActionView]) -> None:
    for each in started:
        style = "dim" if each.state == "done" else "yellow"
        screen.line(each.tool, (f" · {actions.facts(each)}", style), lead=[("  Action: ", "cyan")])
        screen.line((actions.in_brief(each.arguments), "dim"), lead=["    "])
        if each.state == "failed":
            screen.line((each.said, style), lead=["    "])


def why_it_cannot_run(client: Client, ask: AskView) -> str:
    """A private flock has only this command's CROWS_TOOLS, and a yes that fails is used up all the same."""
    if not is_private(client):
        return ""
    from crows_tools.mcp_client.servers_file import ServersFile

    owner = cast("Owner", client)
    job = owner.flock.jobs.get(ask.job)
    found = owner.flock.servers.find(ask.tool, job.tools) if job else None
    if not (job and found and (action := job.action(ask.id))):
        return ""
    server, path = found[0].server, owner.gateway.settings.tools
    if not path:
        return f"CROWS_TOOLS is not set. Set it to the file that names {server}, and run `crows review`."
    try:
        if ServersFile(path).server(server).identity != action.identity:
            return f"The entry for {server} in CROWS_TOOLS has changed since this was asked."
    except Refusal as refusal:
        return refusal.message
    return ""


def still_waiting(asks: Sequence[AskView]) -> str:
    """For a command that ends while they are open."""
    tools = ", ".join(dict.fromkeys(ask.tool for ask in asks))
    return (
        f"Not run, and waiting for your approval: {count(len(asks), 'action')} ({tools}). "
        "Answer with `crows review`, which then runs it and goes on."
    )
