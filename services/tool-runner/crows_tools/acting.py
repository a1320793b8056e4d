"""Running approved actions, each at most once.

Its start is stored before a call is sent, and the fold lets only one start take effect. So a crash can
leave it unknown whether an action happened, but cannot make it happen twice.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from crows_shared.log.bus import Overtaken, Unavailable
from crows_shared.log.loop import ServiceContext
from crows_shared.log.pulse import GONE_AFTER
from crows_shared.log.text_store import MissingText
from crows_shared.protocol.events import Action, ActionEnded, ActionStarted
from crows_shared.state import Job
from crows_tools import results
from crows_tools.recording import load, record_until

if TYPE_CHECKING:
    from crows_tools.mcp_client.servers import Servers


async def act(context: ServiceContext, servers: Callable[[], "Servers"], job: Job, action: Action) -> None:
    flock, me = context.flock, context.pulse.instance
    found, step = flock.servers.find(action.tool, job.tools), job.open_step(action.step)
    room = step.asked.room // len(step.asked.calls) if step else 0
    try:
        arguments = (await load(context, action.arguments)).read(action.arguments)
    except MissingText:
        arguments = ""

    def state() -> Action | None:
        return job.action(action.id) if job.id in flock.jobs else None

    try:
        await context.record([[ActionStarted(action.id, job.id, me, action.tool)]], exclusive=False)
    except (Overtaken, Unavailable) as error:
        await context.recover(error)  # it may have been stored all the same
    if not ((now := state()) and now.state == "running" and now.runner == me):
        return
    if not (found and arguments):
        why = "Its arguments are missing from the store." if found else "That tool is no longer offered."
        ended = ActionEnded(action.id, job.id, "failed", results.failure(why), action.tool)
    else:
        reply = await servers().call(
            found[0].server, action.identity, action.tool, arguments, only_reads=False
        )
        ended = ActionEnded(
            action.id, job.id, reply.state, results.of_action(action, reply, room), action.tool
        )
    await record_until(context, ended, lambda: state() != now)


def may_start(context: ServiceContext, job: Job, since: int) -> bool:
    """A private flock runs only what the owner has turned to since it opened."""
    return context.flock.may_act(job) and context.flock.budgets[job.id].woken > since


def is_lost(context: ServiceContext, action: Action, private: bool) -> bool:
    """Of one that this runner is not at work on. A private flock owns its store, so no other runner is."""
    pulse = context.pulse
    if action.state != "running":
        return False
    others = {beat.instance for beat in pulse.alive("tool-runner")} - {pulse.instance}
    has_listened = private or pulse.ticks > GONE_AFTER or action.runner == pulse.instance
    return has_listened and action.runner not in others


async def give_up(context: ServiceContext, job: Job, action: Action) -> None:
    ended = ActionEnded(action.id, job.id, "unknown", results.lost(action), action.tool)
    await context.record([[ended]], exclusive=False)
