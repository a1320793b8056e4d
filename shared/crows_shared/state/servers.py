"""The tool servers as last listed, and how far the owner has come to trust each tool."""

from msgspec import Struct

from crows_shared.protocol.events import ServersAsked
from crows_shared.protocol.servers import Offer, Tool
from crows_shared.protocol.text import Text


class Permission(Struct, frozen=True):
    identity: str  # of the server for which it was given
    at: float


class Servers(Struct, omit_defaults=True):
    wanted: dict[str, ServersAsked] = {}  # until the tool-runner answers
    known: tuple[str, ...] = ()
    error: Text = ""
    offers: dict[str, Offer[Text]] = {}
    last_good: dict[str, Offer[Text]] = {}  # so that one failed listing takes no tool from work under way
    approvals: dict[str, int] = {}  # in a row, by tool
    permissions: dict[str, Permission] = {}  # by tool

    def granted(self, servers: tuple[str, ...]) -> list[Offer[Text]]:
        return [self.offers[name] for name in servers if name in self.offers]

    def find(self, name: str, servers: tuple[str, ...]) -> tuple[Offer[Text], Tool[Text]] | None:
        """A tool, if one of `servers` has it."""
        offers = filter(None, map(self.last_good.get, servers))
        found = ((offer, tool) for offer in offers for tool in offer.tools if tool.name == name)
        return next(found, None)

    def permits(self, tool: str, identity: str) -> bool:
        return tool in self.permissions and self.permissions[tool].identity == identity
