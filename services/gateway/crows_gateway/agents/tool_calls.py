"""An outside crow's `search`, `read` and `calculate`. The tool-runner runs them, as for any crow."""

import msgspec
from msgspec import Struct

from crows_gateway.gateway import Gateway, new_id
from crows_gateway.history.journal import receipt_view
from crows_shared.errors import Refusal
from crows_shared.protocol.agent_views import Found, Operation
from crows_shared.protocol.calls import ToolCall
from crows_shared.protocol.events import ToolsAsked
from crows_shared.protocol.text import join
from crows_shared.protocol.tools import TOOLS, declaration
from crows_shared.state import Attempt, Job
from crows_shared.state.flights import LONGEST_CALL
from crows_shared.state.jobs import ToolStep

MOST_CALLS = 60
"""For one attempt. Each is two synced writes, and its delivery is verified against all that they found."""
ROOM = 40_000
"""Tokens for one call's passages: the crow pays for its own reading, so this only has to hold them all."""
LONGEST_RUN, FIRST_WAIT = 45, 3
"""Seconds to wait for a tool-runner that may be indexing, and for one that has not been heard."""
MCP_NAMES = {"read": "read_document"}
"""Over MCP, `read` reads a nest."""
_NAMES = {arguments: name for name, arguments in TOOLS.items()}


def operations(id: str, job: Job) -> list[Operation]:
    return [
        Operation(
            MCP_NAMES.get(name, name),
            f"/api/work/{id}/{name}",
            description,
            {field: each["type"] for field, each in schema["properties"].items()},
        )
        for name, description, schema in map(declaration, _usable(job))
    ]


def ask(id: str, job: Job, attempt: Attempt, arguments: Struct) -> ToolsAsked:
    name, encoded = _NAMES[type(arguments)], msgspec.json.encode(arguments).decode()
    if name not in _usable(job):
        raise Refusal(f"This work has no documents to {name}.", 409)
    if len(encoded) > LONGEST_CALL:
        raise Refusal(f"The arguments are too long: the limit is {LONGEST_CALL:,} characters.", 413)
    if _calls_left(attempt) <= 0:
        raise Refusal(
            f"This work has had its {MOST_CALLS} tool calls. Deliver what you have, and say what you could "
            "not find.",
            409,
        )
    return ToolsAsked(f"{id}-{new_id()}", job.id, id, ROOM, (ToolCall("", join(name), encoded),))


async def found(gateway: Gateway, attempt: Attempt, step_id: str) -> Found | None:
    """None if the attempt has started over or ended meanwhile."""

    def step() -> ToolStep | None:
        return next((each for each in attempt.tools if each.asked.step == step_id), None)

    def is_settled() -> bool:
        job = gateway.flock.jobs.get(waiting.asked.job) if (waiting := step()) else None
        return not (job and job.stage == "flying" and waiting and waiting.results is None)

    until = gateway.follower.until
    if not await until(is_settled, FIRST_WAIT):
        if not gateway.service.pulse.alive("tool-runner"):
            raise Refusal("No tool-runner is up, so the call has not run. Try again, or tell the owner.", 503)
        if not await until(is_settled, LONGEST_RUN):
            raise Refusal("The tool-runner has not answered yet: it may still be indexing. Try again.", 503)
    if not ((done := step()) and done.results):
        return None
    texts, (result,) = gateway.flock.texts, done.results
    if result.failed:
        raise Refusal(texts.read(result.note))
    receipts = [receipt_view(texts, receipt) for receipt in result.receipts]
    return Found(receipts, texts.read(result.note), _calls_left(attempt))


def _usable(job: Job) -> tuple[str, ...]:
    return tuple(TOOLS) if job.sources else ("calculate",)


def _calls_left(attempt: Attempt) -> int:
    return MOST_CALLS - sum(len(step.asked.calls) for step in attempt.tools)
