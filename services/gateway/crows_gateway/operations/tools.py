"""Listing tools and revoking permissions. Only the tool-runner knows the servers, so it is asked."""

from crows_gateway.gateway import Gateway, RuleContext, new_id
from crows_gateway.history.journal import moment
from crows_shared.errors import Refusal
from crows_shared.log.bus import Unavailable
from crows_shared.policy.grants import asks_first
from crows_shared.protocol import views as v
from crows_shared.protocol.events import Decision, PermissionRevoked, ServersAsked
from crows_shared.protocol.names import quoted
from crows_shared.protocol.servers import WEB, Offer, Tool
from crows_shared.state import Flock

MOST_GRANTED = 20
FIRST_WAIT, TO_START = 3, 120
"""Seconds to wait for a tool-runner that has not been heard, and for one that is starting servers."""


async def ask_about(gateway: Gateway, granted: tuple[str, ...]) -> None:
    """Before a grant is taken, so that crows are told what its servers offer today."""
    if len(granted) > MOST_GRANTED or any(len(name) > 200 for name in granted):
        raise Refusal(f"At most {MOST_GRANTED} tool servers can be granted at once, each by its name.", 413)
    if servers := tuple(name for name in granted if name != WEB):
        await _ask(gateway, servers)


async def _ask(gateway: Gateway, servers: tuple[str, ...]) -> None:
    id = await gateway.commit(lambda _: ([asked := ServersAsked(new_id(), servers)], asked.id))

    def is_answered() -> bool:
        return id not in gateway.flock.servers.wanted

    if await gateway.follower.until(is_answered, FIRST_WAIT):
        return
    if not gateway.service.pulse.alive("tool-runner"):
        raise Unavailable("No tool-runner is up, so no tool can be listed or granted. See `crows status`.")
    if not await gateway.follower.until(is_answered, TO_START):
        raise Unavailable("The tool servers have not answered yet. Try again.")


async def listing(gateway: Gateway) -> v.Tools:
    await _ask(gateway, ())
    return as_known(gateway.flock)


def as_known(flock: Flock) -> v.Tools:
    """As last listed, which starts no server."""
    servers = flock.servers
    offers = (flock.texts.resolve(servers.offers.get(name, Offer(name))) for name in servers.known)
    return v.Tools(
        [v.ServerView(o.server, [_view(flock, o, tool) for tool in o.tools], o.error) for o in offers],
        [v.PermissionView(tool, moment(each.at)) for tool, each in servers.permissions.items()],
        web=WEB in grantable(flock),
        error=flock.read(servers.error),
    )


def grantable(flock: Flock) -> list[str]:
    return [*flock.servers.known, *[WEB] * bool(flock.models and flock.models.brain == "claude")]


def _view(flock: Flock, offer: Offer[str], tool: Tool[str]) -> v.ToolView:
    view = v.ToolView(tool.name, tool.description, "always", tool.destructive and not tool.read_only)
    if not asks_first(tool, private=True):
        view.asks = "never"
    elif flock.servers.permits(tool.name, offer.identity) and not tool.destructive:
        view.asks = "permitted"
    elif not asks_first(tool, private=False):
        view.asks = "after_private"
    return view


def revoke(context: RuleContext, tool: str) -> tuple[Decision, str]:
    if tool not in context.flock.servers.permissions:
        raise Refusal(f"There is no standing permission for {quoted(tool)}. `crows tools` lists them.", 404)
    return [PermissionRevoked(tool)], f"Revoked. Each call of {tool} asks again."
