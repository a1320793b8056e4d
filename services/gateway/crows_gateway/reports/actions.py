"""What was done with tools."""

from collections.abc import Iterable

from crows_gateway.gateway import RuleContext
from crows_gateway.history import actions
from crows_gateway.history.journal import moment
from crows_gateway.reports.waits import TO_HEAR
from crows_shared.log.pulse import Pulse
from crows_shared.protocol.events import Action, Finished
from crows_shared.protocol.text import Text, clipped
from crows_shared.protocol.views import ActionView
from crows_shared.state import Flock, Job, OpenAsk

ANSWER_SHOWN = 300


def of_job(flock: Flock, made: Job | Finished) -> tuple[ActionView, ...]:
    if isinstance(made, Finished):
        return tuple(view(flock, made.job, each) for each in made.actions)
    return tuple(view(flock, made.id, each) for each in made.started_actions)


def since(context: RuleContext, start: float) -> list[tuple[str, Text, Action]]:
    """Each with the id and the words of its item or request."""
    found = list(actions.started(context.archive.db, start))
    items = {id: row.item.text for id in dict(found) if (row := context.archive.job(id))}
    return [(id, items[id], action) for id, action in found]


def view(flock: Flock, job: str, action: Action) -> ActionView:
    """Nothing can end an action whose job has closed."""
    result = action.result
    said = (result.receipts[0].text if result.receipts else result.note) if result else ""
    shown = ActionView(
        id=action.id,
        tool=action.tool,
        arguments=flock.read(action.arguments),
        state="unknown",
        permitted=action.permitted,
        crow=action.crow,
        at=moment(action.at),
        said=flock.read(clipped(said, ANSWER_SHOWN)).removeprefix("Done.").strip(),
    )
    match action.state:
        case "done" | "failed":
            shown.state = action.state
        case "running" if job in flock.jobs:
            shown.state = "running"
    return shown


def asked(flock: Flock, job: Job) -> list[OpenAsk]:
    return [flock.asks[each.id] for each in job.actions if each.id in flock.asks]


def under_way(pulse: Pulse, jobs: Iterable[Job]) -> list[str]:
    """Their tools. With no tool-runner up, none is worth waiting for."""
    running = [each.tool for job in jobs for each in job.actions if each.state == "running"]
    return running if running and (pulse.ticks < TO_HEAR or pulse.alive("tool-runner")) else []
