"""What a grant of tools lets a job's crows do, and which of their calls ask the owner first."""

from crows_shared.protocol.servers import WEB, Offer, Tool
from crows_shared.protocol.text import Text, join
from crows_shared.protocol.web import SEARCH_DOLLARS
from crows_shared.state import Flock, Job

ASKS = {
    "never": "never",
    "after_private": "after private material",
    "always": "always",
    "permitted": "never, by your permission",
}
"""When a tool's calls ask the owner, in a few words."""
_PUBLIC = ("calculation", "web")
"""Kinds of receipt that hold nothing of the owner's."""


def asks_first(tool: Tool[Text] | Tool[str], private: bool) -> bool:
    """Even a read sends its arguments somewhere, and they may hold whatever its crow has seen."""
    return not tool.read_only or (tool.reaches_outside and private)


def has_seen_private(flock: Flock, job: Job, tool: str = "") -> bool:
    """Documents, earlier results or words on them, or what any tool but `tool` has answered."""
    earlier = job.thread or job.versions or job.feedback or any(each.kind == "result" for each in job.context)
    if job.sources or earlier or job.from_files:
        return True
    steps = (step.asked for attempt in job.attempts for step in attempt.tools if step.results)
    called = {flock.read(call.name) for step in steps for call in step.calls}  # an error is an answer too
    if any(name != tool and flock.servers.find(name, job.tools) for name in called):
        return True
    if any(action.tool != tool for action in job.started_actions):
        return True
    return any(
        each.kind not in _PUBLIC and flock.read(each.document) != (tool or None) for each in job.numbered
    )


def may_fetch(flock: Flock, job: Job) -> bool:
    """An address can carry words out. Tools cannot change mid-conversation, so a server rules it out too."""
    return job.tools == (WEB,) and not has_seen_private(flock, job)


def tools_of(flock: Flock, job: Job, may_act: bool = True) -> tuple[Tool[Text], ...]:
    offered = (tool for offer in flock.servers.granted(job.tools) for tool in offer.tools)
    return tuple(tool for tool in offered if may_act or tool.read_only)


def troubles(flock: Flock, job: Job) -> list[Text]:
    offers = flock.servers.granted(job.tools)
    return [join(f"The tool server {each.server}: ", each.error) for each in offers if each.error]


def may_use(flock: Flock, job: Job) -> Text:
    """What a yes to the plan allows."""
    if not job.tools:
        return ""
    private = has_seen_private(flock, job)
    named = [_in_short(flock, offer, private) for offer in flock.servers.granted(job.tools) if offer.tools]
    if WEB in job.tools:
        named.append(f"web search (${SEARCH_DOLLARS} each)" + " and fetch" * may_fetch(flock, job))
    return join(f"May use {'; '.join(named)}." if named else "", *troubles(flock, job), between=" ")


def _in_short(flock: Flock, offer: Offer[Text], private: bool) -> str:
    asking = [tool for tool in offer.tools if asks_first(tool, private)]
    permitted = sum(flock.servers.permits(tool.name, offer.identity) for tool in asking)
    counts = {
        "read-only": len(offer.tools) - len(asking),
        "with your standing permission": permitted,
        "only if you approve each call": len(asking) - permitted,
    }
    told = (f"{count} tool{'s' * (count > 1)} {how}" for how, count in counts.items() if count)
    return f"{offer.server} ({', '.join(told)})"
