"""Tool servers, and each action from its ask to its end. The fold lets an action start only once."""

from msgspec.structs import replace

from crows_shared.fold.jobs import touch, void_action
from crows_shared.fold.registry import folds
from crows_shared.fold.tools import take_result
from crows_shared.protocol.events import (
    Action,
    ActionAsked,
    ActionEnded,
    ActionStarted,
    Answered,
    Asked,
    PermissionRevoked,
    ServersAsked,
    ServersListed,
    ToolResult,
)
from crows_shared.protocol.text import join
from crows_shared.state import Flock, Job
from crows_shared.state.servers import Permission


@folds(ServersAsked)
def _servers_asked(flock: Flock, event: ServersAsked) -> bool:
    return flock.servers.wanted.setdefault(event.id, event) is event


@folds(ServersListed)
def _servers_listed(flock: Flock, event: ServersListed) -> bool:
    servers = flock.servers
    if servers.wanted.pop(event.id, None) is None:
        return False
    servers.known, servers.error = event.known, event.error
    for offer in event.offers:
        servers.offers[offer.server] = offer
        if offer.identity:
            before, servers.last_good[offer.server] = servers.last_good.get(offer.server, offer), offer
            for tool in before.tools if before.identity != offer.identity else ():
                servers.approvals.pop(tool.name, None)
    return True


def _find(flock: Flock, job_id: str, id: str, *states: str) -> tuple[Job, Action] | None:
    job = flock.jobs.get(job_id)
    action = job.action(id) if job else None
    return (job, action) if job and action and action.state in states else None


@folds(ActionAsked)
def _asked(flock: Flock, event: ActionAsked) -> bool:
    job = flock.jobs.get(event.job)
    if job is None or job.action(event.id) or not job.open_step(event.step):
        return False
    action = Action(event.id, event.tool, event.arguments, "asked", event.crow, event.step, event.identity)
    job.actions += (replace(action, state="approved", permitted=True) if event.permitted else action,)
    if event.permitted and not flock.servers.permits(event.tool, event.identity):
        void_action(flock, job, job.actions[-1])
    touch(flock, job)
    return True


def awaits(flock: Flock, ask: Asked) -> bool:
    return bool(_find(flock, ask.job, ask.id, "asked"))


def action_answered(flock: Flock, ask: Asked, answer: Answered) -> None:
    found, approvals = _find(flock, ask.job, ask.id, "asked"), flock.servers.approvals
    assert found
    job, action = found
    if answer.approved:
        approvals[action.tool] = approvals.get(action.tool, 0) + 1
        job.change_action(replace(action, state="approved"))
    else:
        _reset_approvals(flock, action.tool)
        note = join("The owner refused this call, so it was not run.", answer.reason, between=" Reason: ")
        job.change_action(replace(action, state="refused", result=ToolResult(note=note, failed=True)))
    flock.budgets[job.id].woken = flock.seq
    touch(flock, job)


@folds(ActionStarted)
def _started(flock: Flock, event: ActionStarted) -> bool:
    job = flock.jobs.get(event.job)
    action = next((each for each in job.next_actions if each.id == event.id), None) if job else None
    if job is None or action is None or not flock.may_act(job):
        return False
    job.change_action(replace(action, state="running", runner=event.runner, at=flock.now))
    touch(flock, job)
    return True


@folds(ActionEnded)
def _ended(flock: Flock, event: ActionEnded) -> bool:
    if not (found := _find(flock, event.job, event.id, "running")):
        return False
    job, action = found
    job.change_action(replace(action, state=event.state, result=take_result(job, event.result)))
    touch(flock, job)
    return True


# Standing permissions


def permission_answered(flock: Flock, ask: Asked, approved: bool) -> None:
    flock.servers.approvals.pop(ask.tool, None)
    if approved:
        flock.servers.permissions[ask.tool] = Permission(ask.identity, flock.now)


@folds(PermissionRevoked)
def _revoked(flock: Flock, event: PermissionRevoked) -> bool:
    if flock.servers.permissions.pop(event.tool, None) is None:
        return False
    _reset_approvals(flock, event.tool)
    for job in flock.jobs.values():
        for action in job.actions:
            if action.tool == event.tool and action.permitted and action.state == "approved":
                void_action(flock, job, action)
                touch(flock, job)
    return True


def _reset_approvals(flock: Flock, tool: str) -> None:
    """Its approvals are no longer in a row, so an offer that rests on them goes."""
    flock.servers.approvals.pop(tool, None)
    for ask in [each.asked for each in flock.asks.values() if each.asked.kind == "permission"]:
        if ask.tool == tool:
            del flock.asks[ask.id]
