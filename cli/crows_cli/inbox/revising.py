"""`crows revise`: have a result reworked, and put the new version before the owner."""

import asyncio
import sys

from crows_cli.attach import Client, attach, is_private
from crows_cli.inbox import landing
from crows_cli.inbox.asking import Asker
from crows_cli.lists.outdated import tell_what_was_built_on
from crows_cli.lists.refreshing import refresh, results_path
from crows_cli.terminal.following import ThreadFollower, held_by_budgets
from crows_cli.terminal.keyboard import Keyboard
from crows_cli.terminal.notes import proposed_notes
from crows_cli.terminal.screen import PAUSED, Screen, styled
from crows_cli.text import argument, print_json
from crows_shared.display import results
from crows_shared.display.model_names import describe_models
from crows_shared.errors import Refusal
from crows_shared.protocol.names import LIST_PREFIX, clip
from crows_shared.protocol.views import Thread, Wish
from crows_shared.settings import Settings


async def revise(settings: Settings, id: str, wish: str, as_json: bool) -> int:
    screen = Screen(sys.stderr)
    summary = screen if as_json else Screen(sys.stdout)
    async with attach(settings) as client:
        request = await client.revise(argument(id).strip(), Wish(argument(wish)))
        private, follower = is_private(client), ThreadFollower(client, screen, settings.patience)
        way_on = "Run its list again" if request.nest.startswith(LIST_PREFIX) else "Start `crows up`"
        if private:
            screen.line((describe_models((await client.status()).models), "dim"))
        try:
            thread = await _see_through(client, screen, settings, follower, request.id)
        except asyncio.CancelledError:
            screen.line(f"Stopped. {way_on} to go on." if private else "The flock flies on without you.")
            raise
        await refresh(client, {request.nest})
        path, status = await results_path(client, request.nest), await client.status()
        proposed = await proposed_notes(client)
        await tell_what_was_built_on(client, screen, [request.nest])
        command = await landing.way_on(client, request.nest)
    if as_json:
        print_json(thread.item or {"id": request.id, "status": "open"})
    accepted = bool(thread.item and thread.item.status == "accepted")
    if status.trouble and not (accepted or thread.asks):
        raise Refusal(status.trouble)
    _sum_up(summary, thread)
    if command and not (accepted or thread.asks):
        summary.line("Its coding agent works while its list runs. Unless it is running, this goes on:")
        summary.command("  ", command)
    if follower.waiting.too_long:
        summary.line((follower.waiting.why_it_stops(private, f"{way_on} to go on."), "yellow"))
    if status.paused and not accepted:
        summary.line((PAUSED, "yellow"))
    if proposed:
        summary.line(proposed)
    if path:
        summary.line("Results: ", (str(path), "bold"))
    return 0 if accepted else 1


async def _see_through(
    client: Client, screen: Screen, settings: Settings, follower: ThreadFollower, id: str
) -> Thread:
    asker = Asker(client, screen, Keyboard(screen))
    while asks := asker.unseen((thread := await follower.rest(id)).asks):
        await asker.put(asks)
        await landing.land_answered(client, screen, settings, {id})
    return thread


def _sum_up(screen: Screen, thread: Thread) -> None:
    screen.line()
    if item := thread.item:
        screen.line(clip(item.text, 200), lead=[styled(item.status), "  "])
        for line in filter(None, (" · ".join(results.facts(item)), item.note)):
            screen.detail(line)
    if budgets := [ask for ask in thread.asks if ask.kind == "budget"]:
        screen.line((held_by_budgets(budgets), "yellow"))
    elif thread.asks:
        screen.line("`crows review` asks again.")
