"""Which of a crow's calls are actions, and what the owner is asked and told about them."""

import re

import msgspec
from msgspec.structs import replace

from crows_shared.policy import grants
from crows_shared.protocol.calls import ToolCall
from crows_shared.protocol.events import Action, ActionAsked, Asked, Decision, ToolsAsked
from crows_shared.protocol.names import BOSS
from crows_shared.protocol.servers import WEB, Offer, Tool
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.protocol.tools import arguments_of
from crows_shared.state import Attempt, Flock, Job

_UNDONE = {"refused": "was refused", "failed": "failed"}
_WEB = re.compile(r"\b(?:web|internet|online|brows\w+|search engine|live data|URLs?)\b", re.IGNORECASE)
_TOOLS = re.compile(r"\b(?:tools?|access|accounts?|API|MCP|e-?mails?|calendar|tickets?)\b", re.IGNORECASE)


def ask_for(flock: Flock, job: Job, attempt: Attempt, step: ToolsAsked, declared: set[str]) -> Decision:
    """A step, and an action for each call that is one."""
    events: Decision = []
    ids, new = [], dict[tuple[str, str], str]()
    for place, call in enumerate(step.calls):
        if not (wanted := _as_action(flock, job, call, declared)):
            ids.append("")
            continue
        offer, tool, arguments = wanted
        same = [each for each in job.actions if _is_call(flock, each, tool.name, arguments)]
        if earlier := next((each for each in same if _stands_for_a_repeat(each, attempt)), None):
            ids.append(earlier.id)
        elif (tool.name, arguments) in new:
            ids.append(new[tool.name, arguments])
        else:
            ids.append(new.setdefault((tool.name, arguments), id := f"{step.step}{place}"))
            doubts = _doubts(job, attempt, tool, same)
            permitted = not (doubts or tool.destructive) and flock.servers.permits(tool.name, offer.identity)
            action = ActionAsked(
                id, job.id, step.step, attempt.crow, tool.name, offer.identity, arguments, permitted
            )
            events += [action] if permitted else [action, _ask(job, action, tool, doubts)]
    return [replace(step, actions=tuple(ids) if any(ids) else ()), *events]


def _as_action(
    flock: Flock, job: Job, call: ToolCall[Text], declared: set[str]
) -> tuple[Offer[Text], Tool[Text], str] | None:
    """Any other call is left to the tool-runner, which runs only those that read."""
    name = flock.read(call.name)
    if not (found := flock.servers.find(name, job.tools)):
        return None
    offer, tool = found
    if name not in declared and not tool.read_only:
        return None
    arguments = arguments_of(flock.read(call.arguments))
    if arguments is None or not grants.asks_first(tool, grants.has_seen_private(flock, job, name)):
        return None
    return offer, tool, msgspec.json.format(msgspec.json.encode(arguments).decode())


def _is_call(flock: Flock, action: Action, tool: str, arguments: str) -> bool:
    return action.tool == tool and arguments_of(flock.read(action.arguments)) == arguments_of(arguments)


def _is_own(action: Action, attempt: Attempt) -> bool:
    return any(step.asked.step == action.step for step in attempt.tools)


def _stands_for_a_repeat(action: Action, attempt: Attempt) -> bool:
    """A crow that has seen its own call done may mean to make it again. A new try only does not know."""
    settled = "refused" if _is_own(action, attempt) else "done"
    return action.result is None or action.state in ("unknown", settled)


def _doubts(job: Job, attempt: Attempt, tool: Tool[Text], same: list[Action]) -> tuple[Text, ...]:
    """Why the call may be a repeat, or unwanted. With any of these, a standing permission does not hold."""
    ran = [each for each in job.actions if each.tool == tool.name and each.state in ("done", "unknown")]
    found = {
        "This very call has already run for this request.": any(each.state == "done" for each in same),
        "An earlier call of this tool got no answer, and may have happened.": any(
            each.state == "unknown" for each in ran
        ),
        "An earlier try at this request, or another part of it, has already run this tool.": any(
            not _is_own(each, attempt) for each in ran
        ),
        "You have refused another call for this request.": any(
            each.state == "refused" for each in job.actions
        ),
    }
    return tuple(join(doubt) for doubt, holds in found.items() if holds)


def _ask(job: Job, action: ActionAsked, tool: Tool[Text], doubts: tuple[Text, ...]) -> Asked:
    what = (
        " It only reads, but it sends these arguments outside, and the crow has seen private material."
        if tool.read_only
        else " It may destroy or overwrite something." * tool.destructive
    )
    question = join(
        f'Let {action.crow} run {action.tool} once, for "',
        clipped(job.text, 200),
        f'"?{what} Answer y, or n with a reason for the crow.',
    )
    return Asked(
        action.id,
        job.nest,
        BOSS,
        "action",
        question,
        action.arguments,
        refers_to=job.id,
        job=job.id,
        crow=action.crow,
        task_type=job.task_type,
        doubts=doubts,
        tool=action.tool,
    )


def unsettled(job: Job) -> list[Text]:
    """What the owner must know before a result is accepted."""
    lost = dict.fromkeys(action.tool for action in job.actions if action.state == "unknown")
    last = {action.tool: action.state for action in job.actions if action.state != "void"}
    return [
        *(join(f"A call of {tool} got no answer, and may have happened. Check it.") for tool in lost),
        *(
            join(f"The last call of {tool} {_UNDONE[state]}, so this may be left undone.")
            for tool, state in last.items()
            if state in _UNDONE
        ),
    ]


def how_to_grant(job: Job, lacking: str) -> str:
    """For a crow that declined."""
    if "--tool" in lacking:
        return ""
    if _WEB.search(lacking) and WEB not in job.tools:
        return " `--tool web` grants the web."
    if _TOOLS.search(lacking):
        return " `--tool NAME` grants a tool server, and `crows tools` lists them."
    return ""
