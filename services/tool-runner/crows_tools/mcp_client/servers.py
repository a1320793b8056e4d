"""The owner's MCP servers. Each starts when it is first needed, and afresh after any trouble."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from crows_shared.errors import Refusal
from crows_shared.protocol.servers import Offer
from crows_tools.mcp_client.replies import Reply
from crows_tools.mcp_client.secrets import Mask
from crows_tools.mcp_client.servers_file import Server, ServersFile

if TYPE_CHECKING:
    from crows_tools.mcp_client.connection import Connection
    from crows_tools.mcp_client.declarations import Declarations

__all__ = ["Reply", "Servers"]


class Servers:
    """The file is read for every use, so that a change to it needs no restart."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._file: ServersFile | None = None
        self._current: dict[str, Connection] = {}
        self._open: set[Connection] = set()
        self._imported = False
        self._closed = False

    def names(self) -> tuple[str, ...]:
        return ServersFile(self._path).names

    async def offer(self, server: str) -> Offer[str]:
        """What the server offers now. Trouble is in `error`."""
        mask = Mask(())
        try:
            file = self._read(afresh=True)
            mask, entry = file.mask, file.server(server)
            async with self._ready(entry, mask, afresh=True) as (_, declared):
                tools = tuple(tool for tool, _ in declared.tools.values())
                why = declared.left_out or ("" if tools else f"The server {server} offers no tools.")
                return Offer(server, entry.identity, tools, why)
        except Refusal as refusal:
            return Offer(server, error=Reply("failed", refusal.message).fit_to_keep(mask).text)

    async def call(self, server: str, identity: str, tool: str, arguments: str, *, only_reads: bool) -> Reply:
        """Send one call, at most once. `identity` and `only_reads` are what it was allowed on."""
        mask = Mask(())
        try:
            file = self._read(afresh=not only_reads)
            mask, entry = file.mask, file.server(server)
            if entry.identity != identity:
                raise Refusal(
                    f"The entry for the server {server} has changed since it was granted. Grant it again."
                )
            parsed = _arguments(arguments)
            async with self._ready(entry, mask, afresh=not only_reads) as (connection, declared):
                if tool not in declared.tools:
                    raise Refusal(f"The server {server} offers no tool {tool}.")
                marks, own_name = declared.tools[tool]
                if only_reads and not marks.read_only:
                    raise Refusal(
                        f"{tool} is no longer marked read-only, so it was not called. Grant it again."
                    )
                reply = await connection.call(own_name, parsed)
        except Refusal as refusal:
            reply = Reply("failed", refusal.message)
        return reply.fit_to_keep(mask)

    async def aclose(self) -> None:
        self._closed = True
        for connection in self._open:
            connection.stop()
        if self._open:
            await asyncio.wait([connection.task for connection in self._open])

    def _read(self, *, afresh: bool) -> ServersFile:
        """Otherwise its variables are not filled in again, which would cost a read a third of its time."""
        if afresh or not (self._file and self._file.is_unchanged()):
            self._file = ServersFile(self._path)
        return self._file

    @asynccontextmanager
    async def _ready(
        self, server: Server, mask: Mask, *, afresh: bool
    ) -> AsyncIterator[tuple["Connection", "Declarations"]]:
        """A session that has gone bad since its last use is replaced here, before anything is sent."""
        if not self._imported:  # it takes a second, which the other services in this process cannot spare
            await asyncio.to_thread(import_module, "crows_tools.mcp_client.connection")
            self._imported = True
        while True:
            connection = self._connection(server, mask)
            async with connection.used(), connection.turn():
                worked = connection.has_listed
                if worked and connection.retired.is_set():
                    continue
                try:
                    declared = await connection.tools(afresh=afresh)
                except Refusal:
                    if worked:
                        continue
                    raise
                yield connection, declared
                return

    def _connection(self, server: Server, mask: Mask) -> "Connection":
        from crows_tools.mcp_client.connection import Connection

        if self._closed:
            raise Refusal("The flock is stopping.")
        kept = self._current.get(server.name)
        if kept and kept.server == server and not kept.retired.is_set():
            kept.mask = mask
            return kept
        if kept:
            kept.retired.set()
        fresh = self._current[server.name] = Connection(server, mask)
        self._open.add(fresh)
        fresh.task.add_done_callback(lambda _: self._open.discard(fresh))
        return fresh


def _arguments(text: str) -> dict[str, Any]:
    try:
        parsed = json.loads(text or "{}")
        json.dumps(parsed, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise Refusal("The arguments must be a JSON object.")
    return parsed
