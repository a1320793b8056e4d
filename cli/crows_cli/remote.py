"""A flock in another process, over its HTTP API. `RemoteOwner` mirrors the gateway's `Owner`."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from copy import copy
from io import BytesIO
from typing import Self, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec

from crows_shared.errors import Refusal
from crows_shared.protocol import agent_views as a
from crows_shared.protocol import views as v
from crows_shared.protocol.coding import AgentRun

T = TypeVar("T")

_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=90)
_WHILE_IT_READS = aiohttp.ClientTimeout(sock_connect=10, sock_read=3600)
IDLE_SECONDS = 2
"""The gateway closes a connection that has been idle for five, and a request sent just then is lost."""


class Unreachable(Refusal):
    pass


class Gone(Unreachable):
    """Nothing answers for the flock, as while it restarts."""


def is_outage(refusal: Refusal) -> bool:
    return isinstance(refusal, Unreachable) or refusal.status >= 500


class Remote:
    """Whoever holds `token`. A flock that can come back at another address needs `locate` to give it."""

    def __init__(self, url: str, token: str, locate: Callable[[], str] | None = None) -> None:
        if not (token.isascii() and token.isprintable()):
            raise Refusal("CROWS_TOKEN holds a line break or a non-ASCII character. Paste it again.")
        self.url = url.rstrip("/")
        self._locate = locate
        self._write_headers: dict[str, str] = {}
        self._session = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {token}"},
            connector=aiohttp.TCPConnector(keepalive_timeout=IDLE_SECONDS),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    def keyed(self, key: str) -> Self:
        """The same connection, on which a write that is repeated is applied once."""
        keyed = copy(self)
        keyed._write_headers = {"Idempotency-Key": key}
        return keyed

    async def get(self, path: str, reply: type[T], **query: str | float | None) -> T:
        async with self._request("GET", path, None, query) as response:
            return self._decode(await response.read(), reply)

    async def send(self, path: str, body: object, reply: type[T]) -> T:
        async with self._request("POST", path, msgspec.json.encode(body), {}) as response:
            return self._decode(await response.read(), reply)

    async def events(self, after: int | None = None) -> AsyncIterator[tuple[int, str, bytes]]:
        """The seq, name and JSON of each event, until the stream drops."""
        async with self._request("GET", "/events", None, {"after": after}) as response:
            pending = b""
            async for chunk in response.content.iter_any():
                *frames, pending = (pending + chunk).split(b"\n\n")
                for frame in frames:
                    fields = dict(line.partition(b": ")[::2] for line in frame.split(b"\n"))
                    if b"data" in fields:
                        yield int(fields[b"id"]), fields[b"event"].decode(), fields[b"data"]

    @asynccontextmanager
    async def _request(
        self,
        method: str,
        path: str,
        body: bytes | aiohttp.MultipartWriter | None,
        query: dict[str, str | float | None],
        timeout: aiohttp.ClientTimeout = _TIMEOUT,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        params = {name: value for name, value in query.items() if value is not None}
        if self._locate:
            self.url = self._locate()
        url, headers = f"{self.url}/api{path}", self._write_headers if method == "POST" else None
        try:
            async with self._session.request(
                method, url, data=body, params=params, headers=headers, allow_redirects=False, timeout=timeout
            ) as reply:
                if reply.status >= 300:
                    raise self._refusal(await reply.read(), reply.status)
                yield reply
        except (aiohttp.ClientError, TimeoutError) as error:
            nobody = isinstance(error, aiohttp.ClientConnectorError)
            if isinstance(error, aiohttp.ClientSSLError):
                raise Unreachable(f"TLS to the flock at {self.url} failed: {error.os_error}") from None
            advice = "" if self._locate else ". Start it, or change CROWS_URL"
            cause = f"nothing answers there{advice}" if nobody else "it stopped answering"
            raise Gone(f"The flock at {self.url} cannot be reached: {cause}.") from None

    def _refusal(self, body: bytes, status: int) -> Refusal:
        try:
            return Refusal(self._decode(body, v.Problem).message, status)
        except Unreachable:
            if status < 500:
                raise
            # From a proxy in front of the gateway, or from a gateway that is shutting down.
            return Gone(f"The flock at {self.url} cannot be reached: the answer is HTTP {status}.")

    def _decode(self, body: bytes, reply: type[T]) -> T:
        try:
            return msgspec.json.decode(body, type=reply)
        except (msgspec.DecodeError, UnicodeError):
            raise Unreachable(f"What answers at {self.url} is not a flock of this release.") from None


def segment(name: str) -> str:
    return quote(name, safe="")


class RemoteOwner(Remote):
    in_process = False

    async def post(self, nest: str, post: v.Post) -> v.Message:
        return await self.send(f"/nests/{segment(nest)}/messages", post, v.Message)

    async def messages(
        self, nest: str, after: int = 0, limit: int = 100, before: int | None = None
    ) -> v.Messages:
        return await self.get(
            f"/nests/{segment(nest)}/messages", v.Messages, after=after, limit=limit, before=before
        )

    async def nests(self) -> v.Nests:
        return await self.get("/nests", v.Nests)

    async def store_files(self, files: list[v.File]) -> v.StoredFiles:
        form = aiohttp.MultipartWriter("form-data")
        for file in files:
            name = file.name.replace('"', "%22")  # as browsers do. aiohttp's own quoting would change more
            form.append(
                BytesIO(file.data), {"Content-Disposition": f'form-data; name="file"; filename="{name}"'}
            )
        async with self._request("POST", "/documents/batch", form, {}, _WHILE_IT_READS) as response:
            return self._decode(await response.read(), v.StoredFiles)

    async def known_files(self, digests: v.FileDigests) -> v.StoredFiles:
        return await self.send("/documents/known", digests, v.StoredFiles)

    async def documents(self, unused: bool = False, limit: int = 100) -> v.Documents:
        return await self.get("/documents", v.Documents, unused=str(unused).lower(), limit=limit)

    async def preview(self, order: v.ListOrder) -> v.ListPreview:
        return await self.send("/lists/preview", order, v.ListPreview)

    async def list_text(self, id: str) -> v.ListText:
        return await self.get(f"/lists/{segment(id)}/text", v.ListText)

    async def run_list(self, order: v.ListOrder) -> v.ListId:
        return await self.send("/lists", order, v.ListId)

    async def report(self, id: str) -> v.ListReport:
        return await self.get(f"/lists/{segment(id)}", v.ListReport)

    async def progress(self, id: str, after: int = 0, wait: float = 0) -> v.Progress:
        return await self.get(f"/lists/{segment(id)}/progress", v.Progress, after=after, wait=wait)

    async def lists(self, limit: int = 50) -> v.Lists:
        return await self.get("/lists", v.Lists, limit=limit)

    async def list_keys(self) -> v.ListKeys:
        return await self.get("/list-keys", v.ListKeys)

    async def cancel(self, id: str) -> v.Done:
        return await self.send(f"/lists/{segment(id)}/cancel", {}, v.Done)

    async def thread(self, id: str, after: int = 0, wait: float = 0) -> v.Thread:
        return await self.get(f"/threads/{segment(id)}", v.Thread, after=after, wait=wait)

    async def revise(self, id: str, wish: v.Wish) -> v.Message:
        return await self.send(f"/requests/{segment(id)}/revise", wish, v.Message)

    async def briefs(self, id: str) -> v.Briefs:
        return await self.get(f"/requests/{segment(id)}/briefs", v.Briefs)

    async def receipts(self, id: str) -> v.Receipts:
        return await self.get(f"/requests/{segment(id)}/receipts", v.Receipts)

    async def notes(self) -> v.Notes:
        return await self.get("/notes", v.Notes)

    async def add_note(self, note: v.NewNote) -> v.NoteView:
        return await self.send("/notes", note, v.NoteView)

    async def remove_note(self, id: str) -> v.Done:
        return await self.send(f"/notes/{segment(id)}/remove", {}, v.Done)

    async def tools(self) -> v.Tools:
        async with self._request("GET", "/tools", None, {}, _WHILE_IT_READS) as response:
            return self._decode(await response.read(), v.Tools)

    async def revoke_permission(self, tool: str) -> v.Done:
        return await self.send("/tools/revoke", v.Revocation(tool), v.Done)

    async def limits(self) -> v.Limits:
        return await self.get("/limits", v.Limits)

    async def set_limits(self, changes: dict[str, int | float | str | None]) -> v.Limits:
        return await self.send("/limits", changes, v.Limits)

    async def asks(self) -> v.Asks:
        return await self.get("/asks", v.Asks)

    async def reviews(self, limit: int = 50) -> v.Reviews:
        return await self.get("/reviews", v.Reviews, limit=limit)

    async def answer(self, answers: v.Answers) -> v.Done:
        return await self.send("/asks", answers, v.Done)

    async def undone(self, limit: int = 50) -> v.Undone:
        return await self.get("/undone", v.Undone, limit=limit)

    async def dismiss(self, wish: v.Dismissal) -> v.Done:
        return await self.send("/undone/dismiss", wish, v.Done)

    async def enrol(self, wish: v.Enrolment) -> v.CrowToken:
        return await self.send("/crows", wish, v.CrowToken)

    async def rotate(self, name: str) -> v.CrowToken:
        return await self.send(f"/crows/{segment(name)}/token", {}, v.CrowToken)

    async def revoke(self, name: str) -> v.Done:
        return await self.send(f"/crows/{segment(name)}/revoke", {}, v.Done)

    async def join(self, name: str, joining: a.Joining) -> v.Done:
        return await self.send(f"/crows/{segment(name)}/join", joining, v.Done)

    async def record_run(self, name: str, id: str, run: AgentRun[str]) -> v.Done:
        return await self.send(f"/crows/{segment(name)}/runs/{segment(id)}", run, v.Done)

    async def landings(self, after: int = 0, wait: float = 0) -> a.Landings:
        return await self.get("/landings", a.Landings, after=after, wait=wait)

    async def end_landing(self, id: str, result: a.LandingResult) -> v.Done:
        return await self.send(f"/landings/{segment(id)}", result, v.Done)

    async def pause(self, switch: v.Switch) -> v.Switch:
        return await self.send("/pause", switch, v.Switch)

    async def find(self, search: v.Search) -> v.Things:
        return await self.send("/forget/find", search, v.Things)

    async def preview_forget(self, wish: v.Forget) -> v.ForgetPlan:
        return await self.send("/forget/preview", wish, v.ForgetPlan)

    async def forget(self, wish: v.Forget) -> v.Forgot:
        return await self.send("/forget", wish, v.Forgot)

    async def crows(self) -> v.Crows:
        return await self.get("/crows", v.Crows)

    async def trust(self) -> v.Trust:
        return await self.get("/trust", v.Trust)

    async def search(self, q: str, nest: str = "", before: int | None = None, limit: int = 20) -> v.Matches:
        return await self.get("/find", v.Matches, q=q, nest=nest, before=before, limit=limit)

    async def around(self, seq: int, n: int = 5) -> v.Messages:
        return await self.get(f"/messages/{seq}/around", v.Messages, n=n)

    async def log(self, n: int = 20) -> v.Log:
        return await self.get("/log", v.Log, n=n)

    async def budget(self) -> v.Budget:
        return await self.get("/budget", v.Budget)

    async def status(self) -> v.FlockStatus:
        return await self.get("/status", v.FlockStatus)

    async def rulings(self) -> v.Rulings:
        return await self.get("/rulings", v.Rulings)

    async def debate(self, id: str) -> v.Message:
        return await self.send(f"/requests/{segment(id)}/debate", {}, v.Message)

    async def recheck(self, id: str) -> v.Done:
        return await self.send(f"/requests/{segment(id)}/recheck", {}, v.Done)

    async def digest(self, hours: float = 24) -> v.Digest:
        return await self.get("/digest", v.Digest, hours=hours)

    async def replay(self, threshold: float) -> v.Replay:
        return await self.get("/replay", v.Replay, threshold=threshold)
