"""`crows tools`."""

import sys

from crows_cli.attach import REPORTING, attach
from crows_cli.terminal.reports import clock
from crows_cli.terminal.screen import Screen, Span
from crows_cli.text import argument, print_json
from crows_shared.policy.grants import ASKS
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import Tools
from crows_shared.settings import Settings

DESCRIPTION_SHOWN = 100


async def show(settings: Settings, as_json: bool) -> int:
    async with attach(settings, (*REPORTING, "tool-runner")) as client:
        tools = await client.tools()
    if as_json:
        print_json(tools)
    else:
        _draw(Screen(sys.stdout), tools)
    return 1 if tools.error or any(each.error and not each.tools for each in tools.servers) else 0


async def revoke(settings: Settings, names: list[str], as_json: bool) -> int:
    """It starts no server, so one that hangs cannot hold it up."""
    async with attach(settings, REPORTING) as client:
        said = [(await client.revoke_permission(argument(name))).message for name in names]
    if as_json:
        print_json({"message": " ".join(said)})
    else:
        Screen(sys.stdout).line("\n".join(said))
    return 0


def _draw(screen: Screen, tools: Tools) -> None:
    for server in tools.servers:
        screen.line((server.name, "bold"), (f"  grant it with --tool {server.name}", "dim"))
        if server.error:
            screen.detail(server.error, "yellow")
        rows: list[list[Span]] = [
            [
                each.name,
                (
                    ASKS[each.asks] + ", may destroy" * each.destructive,
                    "" if each.asks == "never" else "yellow",
                ),
                (clip(" ".join(each.description.split()), DESCRIPTION_SHOWN), "dim"),
            ]
            for each in server.tools
        ]
        if rows:
            screen.table(["Tool", "Asks first", "The server says"], rows)
        screen.line()
    if tools.error:
        screen.line((tools.error, "yellow"))
    elif not tools.servers:
        screen.line("There are no tool servers. Set CROWS_TOOLS to the path of an mcpServers file.")
    screen.line(
        ("web", "bold"),
        ("  Claude's own search and fetch. With a Claude brain, grant it with --tool web", "dim"),
    )
    for each in tools.permissions:
        screen.line(f"Standing permission: {each.tool}, since {clock(each.since)}.")
    if tools.permissions:
        screen.line(("To take one back: crows tools --revoke TOOL", "dim"))
