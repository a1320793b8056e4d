"""Whether tools may be granted."""

from collections.abc import Iterable

from crows_shared.errors import Refusal
from crows_shared.protocol.names import quoted
from crows_shared.protocol.servers import WEB
from crows_shared.state import Flock


def checked(flock: Flock, tools: Iterable[str], named: Iterable[str], nest: str) -> tuple[str, ...]:
    """The grant, for work that goes to the crows that are `named`, or else to some of a nest's.

    An outside crow that a run only named beside others would still get its results in the next run.
    """
    if not (granted := tuple(sorted(set(tools)))):
        return ()
    crows = list(filter(None, map(flock.crow, named)))
    if any(crow.outside for crow in crows) or all(crow.outside for crow in crows or flock.members(nest)):
        raise Refusal("Only built-in crows can be granted tools. An outside crow brings its own.", 409)
    if WEB in granted and not (flock.models and flock.models.brain == "claude"):
        raise Refusal(
            "`web` is Claude's own search, and this flock's brain is not Claude. A search server over MCP "
            "does the same job: add one to CROWS_TOOLS and grant that. docs/tools.md shows one.",
            409,
        )
    servers = flock.servers
    if (unknown := next((name for name in granted if name not in (WEB, *servers.known)), None)) is not None:
        there = f"There are: {', '.join(servers.known)}." if servers.known else _NONE
        raise Refusal(f"There is no tool server {quoted(unknown)}. {flock.read(servers.error) or there}", 404)
    return granted


_NONE = "Set CROWS_TOOLS to the path of an mcpServers file that names it, where the flock runs."
