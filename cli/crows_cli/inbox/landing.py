"""What `crows review` and `crows revise` do about a coding agent's work, with no agent running."""

import shlex
from collections.abc import Collection
from pathlib import Path

from crows_cli.attach import PAST_ALL_NEWS, Client, settle
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument
from crows_shared.errors import Refusal
from crows_shared.protocol.names import LIST_PREFIX
from crows_shared.settings import Settings

CLOSING = 2
"""Seconds that Boss is given to end a job whose change has landed, or to send it back."""


async def land_answered(
    client: Client, screen: Screen, settings: Settings, requests: Collection[str]
) -> None:
    """Land or take out these requests' changes. A flock at CROWS_URL may not name commands to run here."""
    if settings.url or not requests:
        return
    due = [each for each in (await client.landings()).landings if each.request in requests]
    for repository in dict.fromkeys(each.change.repository for each in due):
        from crows_cli.agents.lander import Lander
        from crows_cli.agents.runner import open_checkouts

        ours = {each.request for each in due if each.change.repository == repository}
        screen.line((f"Bringing {repository.branch} up to date, and checking it: {repository.check}", "dim"))
        try:
            async with open_checkouts(settings, repository) as checkouts:
                await Lander(client, checkouts, lambda each: each.request in ours, screen.line).finish()  # noqa: B023
        except Refusal as refusal:
            screen.line((f"{repository.branch} is unchanged. {refusal.message}", "yellow"))
        for request in ours:
            await settle(client, request, CLOSING)


async def way_on(client: Client, nest: str) -> str:
    """The command that has a list's coding agent go on, or nothing if it has none."""
    terms = (
        (await client.progress(nest, after=PAST_ALL_NEWS)).repository
        if nest.startswith(LIST_PREFIX)
        else None
    )
    return terms.command.removeprefix(from_here()) if terms else ""


def from_here() -> str:
    return f"cd {shlex.quote(argument(Path.cwd()))} && "
