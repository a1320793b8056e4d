"""Offering a standing permission for a tool whose calls the owner keeps approving."""

from crows_shared.protocol.events import Asked, Decision
from crows_shared.protocol.names import BOSS, LOBBY
from crows_shared.protocol.servers import Offer
from crows_shared.protocol.text import Text, join
from crows_shared.state import Flock

APPROVALS_FOR_AN_OFFER = 10


def offer(flock: Flock) -> Decision:
    servers = flock.servers
    asks: Decision = []
    for name, count in servers.approvals.items():
        if count < APPROVALS_FOR_AN_OFFER or not (found := servers.find(name, servers.known)):
            continue
        server, tool = found
        if not (tool.destructive or servers.permits(name, server.identity) or _is_on_offer(flock, name)):
            asks.append(_ask(f"permission-{flock.seq}-{len(asks)}", server, name, count))
    return asks


def _is_on_offer(flock: Flock, tool: str) -> bool:
    return any(each.asked.kind == "permission" and each.asked.tool == tool for each in flock.asks.values())


def _ask(id: str, server: Offer[Text], tool: str, count: int) -> Asked:
    question = join(
        f"You have approved {tool} {count} times in a row. Let crows run it unasked? Answer y or n."
    )
    terms = (
        "It would run with any arguments, whatever its crow has read, wherever you grant "
        f"{server.server}. `crows tools` lists and revokes permissions."
    )
    return Asked(
        id, LOBBY, BOSS, "permission", join(question), join(terms), tool=tool, identity=server.identity
    )
