"""One session with one server, through the official client.

The client is given no callbacks, so it refuses a server's requests for sampling, elicitation and roots.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import httpx2
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError, types
from pydantic import ValidationError

from crows_shared.errors import Refusal
from crows_tools.mcp_client.declarations import Declarations, declare
from crows_tools.mcp_client.replies import Reply, reply_to
from crows_tools.mcp_client.secrets import Mask
from crows_tools.mcp_client.servers_file import Server
from crows_tools.mcp_client.transports import NotAdmitted, Program, Remote, Unanswered

T = TypeVar("T")

START_SECONDS = 60.0
CALL_SECONDS = 60.0
IDLE_SECONDS = 300.0
TURN_SECONDS = 1.0
STOP_SECONDS = 5.0
LISTING_SECONDS = 60.0
MOST_PAGES = 20
OUTPUT_SHOWN = 600
NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, NotAdmitted, SessionNotFoundError)

for _name in ("mcp.client", "client", "httpx2", "httpcore2"):  # they log addresses and what servers say
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class Connection:
    """A task of its own holds the session, since the client must be left by the task that entered it."""

    def __init__(self, server: Server, mask: Mask) -> None:
        self.server = server
        self.mask = mask
        self.retired = asyncio.Event()
        """It takes no more calls, and ends after those under way."""
        self._link = Program(server, self.retired) if server.command else Remote(server)
        self._client: Client | None = None
        self._failure: Exception | None = None
        self._started, self._unused = asyncio.Event(), asyncio.Event()
        self._users = 0
        self._idle: asyncio.TimerHandle | None = None
        self._turn = asyncio.Lock()
        self._declared = Declarations({}, "")
        self._listed_until = 0.0
        self.task = asyncio.create_task(self._hold())
        self.task.add_done_callback(self._on_end)

    def stop(self) -> None:
        self.retired.set()
        self._unused.set()
        if self._client is None and not self._started.is_set():
            self.task.cancel()

    @asynccontextmanager
    async def used(self) -> AsyncIterator[None]:
        self._users += 1
        self._unused.clear()
        try:
            await self._started.wait()
            yield
        finally:
            self._users -= 1
            if self._idle:
                self._idle.cancel()
            if not self._users:
                self._unused.set()
                self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire_if_idle)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """A program gets one call at a time, so that its death costs one. A slow call is not waited for."""
        taken = False
        with suppress(TimeoutError):
            async with asyncio.timeout(TURN_SECONDS):
                taken = bool(self.server.command) and await self._turn.acquire()
        try:
            yield
        finally:
            if taken:
                self._turn.release()

    @property
    def has_listed(self) -> bool:
        return self._listed_until != 0

    async def tools(self, *, afresh: bool) -> Declarations:
        """Listing also shows that the session is alive, which nothing else does over SSE."""
        if self._client is None:
            raise Refusal(
                f"The server {self.server.name} did not start. {self._why(self._failure, START_SECONDS)}"
            )
        if afresh or self.server.sse or time.monotonic() > self._listed_until:
            try:
                self._declared = declare(self.server, await self._within(_list(self._client)), self.mask)
            except Exception as error:
                self.retired.set()
                raise Refusal(
                    f"The server {self.server.name} did not list its tools. {self._why(error)}"
                ) from None
            self._listed_until = time.monotonic() + LISTING_SECONDS
        return self._declared

    async def call(self, tool: str, arguments: dict[str, Any]) -> Reply:
        """By the session, since the client's own `call_tool` may send a call again."""
        assert self._client
        name = self.server.name
        self._link.last_output = b""  # it may be about other work
        try:
            result = await self._within(
                self._client.session.call_tool(tool, arguments, allow_input_required=True)
            )
        except Exception as error:
            if _is_from_server(error):
                return Reply(
                    "failed", f"The server {name} refused the call: {error} {self._link.trouble}".strip()
                )
            self.retired.set()
            if any(isinstance(each, NOT_SENT) for each in _causes(error)):
                return Reply("failed", f"The server {name} did not take the call. {self._why(error)}")
            return Reply("unknown", f"The server {name} gave no answer to the call. {self._why(error)}")
        if isinstance(result, types.InputRequiredResult):
            return Reply("failed", f"The server {name} asked for more input, which the flock does not give.")
        return reply_to(result)

    async def _hold(self) -> None:
        try:
            async with asyncio.timeout(START_SECONDS) as limit, self._new_client() as client:
                limit.reschedule(None)
                self._client = client
                self._started.set()
                await self.retired.wait()
                await self._unused.wait()
                limit.reschedule(asyncio.get_running_loop().time() + STOP_SECONDS)
        except Exception as error:
            self._failure = error

    def _on_end(self, _: object) -> None:
        self.retired.set()
        self._started.set()

    def _new_client(self) -> Client:
        return Client(
            self._link.open(),
            client_info=types.Implementation(name="so-many-crows", version="1"),
            message_handler=self._on_message,
            validate_tool_results=False,
            cache=None,
        )

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._listed_until = -1

    def _retire_if_idle(self) -> None:
        if not self._users:
            self.retired.set()

    async def _within(self, request: Coroutine[Any, Any, T]) -> T:
        async with asyncio.timeout(CALL_SECONDS):
            return await request

    def _why(self, error: Exception | None, waited: float = 0) -> str:
        causes = list(_causes(error))
        ours = [str(each) for each in causes if isinstance(each, Refusal | Unanswered | NotAdmitted)]
        if ours:
            why = ours[0]
        elif isinstance(error, TimeoutError):
            why = f"Nothing came from it in {waited or CALL_SECONDS:g} seconds."
        elif any(isinstance(each, httpx2.ConnectError | httpx2.ConnectTimeout) for each in causes):
            why = f"It cannot be reached ({str(causes[-1]) or 'timed out'}). Check its address."
        elif any(isinstance(each, ValidationError) for each in causes):
            why = "Its answer does not follow the protocol."
        else:
            said = next((each.message for each in causes if isinstance(each, MCPError)), "")
            other = type(causes[0]).__name__ if causes else "it was stopped"
            why = self._link.trouble or f"The exchange failed: {self.mask(said)[:OUTPUT_SHOWN] or other}."
        words = self.mask(self.server.settings_mask(self._link.last_output.decode(errors="replace"))).strip()
        cut = "…" if len(words) > OUTPUT_SHOWN else ""
        return f"{why} It last printed: {cut}{words[-OUTPUT_SHOWN:]}" if words else why


async def _list(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise Refusal(f"Its list has more than {MOST_PAGES} pages.")


def _is_from_server(error: Exception) -> bool:
    """The client reports a lost or unreadable answer by errors of the same kind as a server's."""
    lost = (types.CONNECTION_CLOSED, types.PARSE_ERROR, types.REQUEST_TIMEOUT)
    ended = isinstance(error, ConnectionClosedError | SessionNotFoundError)
    return isinstance(error, MCPError) and error.code not in lost and not ended


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for each in error.exceptions:
            yield from _causes(each)
    elif error:
        yield error
        yield from _causes(error.__cause__)
