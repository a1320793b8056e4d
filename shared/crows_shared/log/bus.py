"""One service's connection to NATS, and the few JetStream calls that the flock makes."""

import asyncio
import logging
import re
import secrets
import ssl
import time
from base64 import b32decode, b64decode, b64encode
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import nats.errors
from nats.aio.client import Client

from crows_shared.errors import Refusal
from crows_shared.log.nats_version import NEEDED, OLDEST
from crows_shared.protocol import subjects
from crows_shared.protocol.subjects import SNAPSHOTS, STREAM, TEXTS, Service
from crows_shared.settings import Settings

log = logging.getLogger(__name__)
T = TypeVar("T")

MAX_BYTES = 1_000_000
"""The largest payload we send. NATS allows 1 MiB with headers, and hangs up for good on more."""

_ANSWER_WITHIN = 3
_READ_AHEAD = 32
_DENIED = re.compile(r'permissions violation for publish to "(.+?)"', re.IGNORECASE)
_NOT_FOUND = (10037, 10059)
_ALREADY_DELETED = (10043, 10057)
_WRONG_LAST_SEQUENCE = (10071, 10164)
_AT_ITS_LIMIT = (10002, 10023, 10047)
_REFUSAL_STANDS = 60

_MAKE_ROOM = "Free some space and, if that is not enough, restart NATS."
STORAGE_DOWN = f"The log is not taking writes. Is its disk full? {_MAKE_ROOM}"


class Unavailable(Refusal):
    def __init__(self, why: str) -> None:
        super().__init__(why, 503, retry_after=1)


class DiskFull(Unavailable):
    def __init__(self) -> None:
        super().__init__(f"The log's disk is full. Nothing acknowledged is lost. {_MAKE_ROOM}")


class Forbidden(Unavailable):
    def __init__(self, service: Service, subject: str) -> None:
        super().__init__(
            f"NATS does not let {service} publish to {subject}. docs/deploy.md lists what it needs."
        )


class _Unanswered(Unavailable):
    """The request went out, and nothing came back."""


class Overtaken(Exception):
    """Another copy of this service wrote first."""


class Stored(NamedTuple):
    position: int
    subject: str
    data: bytes


class Bus:
    def __init__(self, service: Service, client: Client) -> None:
        self.service = service
        self.client = client
        self._leader = ""
        self._denied: set[str] = set()  # in lower case. NATS reports a refused subject apart from the request
        self._refused_at: float | None = None  # when the log turned down our last write, if it did
        self._stuck_on: tuple[int, str] | None = None  # the `_server` that has stopped taking writes

    @classmethod
    async def connect(cls, service: Service, settings: Settings, patience: float = 30) -> "Bus":
        """Connect as `service`, and from then on reconnect for as long as it takes."""
        client, last_error = Client(), "no answer"
        bus = cls(service, client)

        async def on_error(error: Exception) -> None:
            nonlocal last_error
            last_error, repeated = str(error) or type(error).__name__, last_error
            bus._denied.update(_DENIED.findall(last_error.lower()))
            if last_error != repeated:
                log.info("NATS: %s", last_error)

        try:
            async with asyncio.timeout(patience):
                await client.connect(
                    [url.strip() for url in settings.nats_url.split(",")],
                    name=service,
                    user=settings.nats_user or (service if settings.nats_password else None),
                    password=settings.nats_password or None,
                    tls=_tls(settings),
                    **_credentials(settings.nats_creds),
                    inbox_prefix=subjects.inbox(service),
                    error_cb=on_error,
                    max_reconnect_attempts=-1,
                    reconnect_time_wait=0.2,  # type: ignore[arg-type]
                    ping_interval=2,  # a frozen server is left for another after three
                )
        except (OSError, nats.errors.Error) as error:
            raise Unavailable(f"{service} cannot connect to NATS: {str(error) or last_error}.") from None
        version = client.connected_server_version
        if (version.major, version.minor) < OLDEST:
            await client.close()
            raise Refusal(f"The NATS server is version {version.major}.{version.minor}; it must be {NEEDED}.")
        return bus

    @property
    def reconnects(self) -> int:
        return int(self.client.stats["reconnects"])

    @property
    def _server(self) -> tuple[int, str]:
        """Changes when NATS restarts, or a cluster elects another leader for the log."""
        return self.reconnects, self._leader

    @property
    def is_stuck(self) -> bool:
        """Whether the log has stopped taking writes in a way that only a restart of NATS ends.

        A server sets its storage limit as it starts. And after one disk error, newer servers leave
        every write unanswered, even once there is room, while they go on answering reads.
        """
        return self._stuck_on == self._server

    @property
    def cannot_write(self) -> bool:
        lately = self._refused_at is not None and time.monotonic() - self._refused_at < _REFUSAL_STANDS
        return lately or self.is_stuck

    def log_grew(self) -> None:
        """Somebody's write was stored, so the log is not stuck."""
        self._stuck_on = None

    async def close(self) -> None:
        with suppress(OSError, nats.errors.Error):
            await self.client.close()

    async def publish(self, subject: str, body: bytes) -> None:
        """Say something that is only worth hearing now, so that nothing piles up while offline."""
        if self.client.is_connected:
            with suppress(OSError, nats.errors.Error):
                await _promptly(self.client.publish(subject, body))

    async def store(
        self,
        subject: str,
        body: bytes,
        after: int | None = None,
        patience: float = 8,
        stream: str = STREAM,
        before_each_try: Callable[[], Awaitable[None]] | None = None,
    ) -> int:
        """Append to a stream and return the position, provided the subject's last message is at `after`.

        A try that gets no answer may still be stored. With `after`, only one of the tries can be.
        """
        headers = None if after is None else {"Nats-Expected-Last-Subject-Sequence": str(after)}
        deadline, unanswered = time.monotonic() + patience, False
        while True:
            try:
                if before_each_try:
                    await before_each_try()
                reply = await self._write(subject, body, headers)
                if not (error := reply.get("error")):
                    return int(reply["seq"])
                if error.get("err_code") not in _WRONG_LAST_SEQUENCE:
                    break
                if not unanswered:
                    raise Overtaken
                return await self._find(stream, subject, body, after or 0)
            except Forbidden:
                raise
            except Unavailable as silence:
                unanswered = True
                if time.monotonic() > deadline:
                    advice = f" Is its disk full? {_MAKE_ROOM}" if self.is_stuck else ""
                    raise Unavailable(
                        f"{silence} The write may or may not have been stored.{advice}"
                    ) from None
                await asyncio.sleep(0.1)
        raise _refused(error)

    async def _write(self, subject: str, body: bytes, headers: dict[str, str] | None) -> dict[str, Any]:
        """One try, and what it shows of the log's health. The snapshot's stream fails apart from the log."""
        if subject.startswith(subjects.SNAPSHOT):
            return await self._request(subject, body, headers)
        server = self._server
        try:
            reply = await self._request(subject, body, headers)
        except _Unanswered:
            self._stuck_on = server
            raise
        if not (error := reply.get("error")):
            self._refused_at = self._stuck_on = None
        elif error.get("err_code") in _AT_ITS_LIMIT:
            self._stuck_on = server
        elif error.get("err_code") in _WRONG_LAST_SEQUENCE:
            self.log_grew()
        else:
            self._refused_at = time.monotonic()
        return reply

    async def _find(self, stream: str, subject: str, body: bytes, after: int) -> int:
        """The position of an earlier try at `body`, unless it was another copy's write that got in."""
        found = await self.get(stream, seq=after + 1, next_by_subj=subject)
        if found is None:
            raise Unavailable("NATS has not settled an earlier write yet.")
        if found.data != body:
            raise Overtaken
        return found.position

    async def stream_info(self, stream: str = STREAM, *, gaps: bool = False) -> dict[str, Any] | None:
        """With `gaps`, its state lists the `deleted` positions after the first message, if there are any."""
        info = await self._api(f"STREAM.INFO.{stream}", {"deleted_details": True} if gaps else None)
        if info and is_replicated(info) and stream == STREAM:
            self._leader = info.get("cluster", {}).get("leader", "")
            if not self._leader:
                raise Unavailable("The log has no leader yet.")  # so this is some replica's old view
        return info

    async def read(self, position: int) -> Stored | None:
        return await self.get(STREAM, seq=position)

    async def read_all(self, first: int, last: int, stream: str = STREAM) -> AsyncIterator[Stored]:
        for start in range(first, last + 1, _READ_AHEAD):
            wanted = range(start, min(start + _READ_AHEAD, last + 1))
            found = await asyncio.gather(*(self.get(stream, seq=position) for position in wanted))
            for position, stored in zip(wanted, found, strict=True):
                if stored is None:
                    raise Unavailable(f"NATS could not find record {position} of {stream}.")
                yield stored

    async def delete_stream(self, stream: str) -> None:
        await self._api(f"STREAM.DELETE.{stream}")

    async def create_streams(self, replicas: int, origin: str = "") -> None:
        """A log with an `origin` is filled before anybody reads it: see `readiness`."""
        if await self.stream_info():
            return
        all_three = {"storage": "file", "num_replicas": replicas}
        snapshots = {"name": SNAPSHOTS, "subjects": [f"{subjects.SNAPSHOT}.*"], "max_msgs_per_subject": 1}
        texts = {"name": TEXTS, "subjects": [f"{subjects.TEXT}.>"], "deny_purge": True}
        the_log = {
            "name": STREAM,
            "subjects": [f"{subjects.LOG}.>"],
            "republish": {"src": f"{subjects.LOG}.>", "dest": f"{subjects.FEED}.>"},
            # It tells this log from any other, also after a restore.
            "description": f"{secrets.token_hex(8)} {origin}".strip(),
            "deny_delete": True,
            "deny_purge": True,
        }
        for config in (snapshots, texts, the_log):  # the log last: once it exists, so do the others
            await self._api(f"STREAM.CREATE.{config['name']}", all_three | config)

    async def overwrite(self, stream: str, position: int) -> None:
        """Delete a message, if it is still there, and have NATS write over its bytes."""
        await self.delete(stream, position, no_erase=False)

    async def delete(self, stream: str, position: int, *, no_erase: bool = True) -> None:
        request = msgspec.json.encode({"seq": position, "no_erase": no_erase})
        error = (await self._request(f"$JS.API.STREAM.MSG.DELETE.{stream}", request)).get("error")
        if error and (error.get("err_code") not in _ALREADY_DELETED or await self.get(stream, seq=position)):
            raise _refused(error)

    async def get(self, stream: str, **which: object) -> Stored | None:
        if reply := await self._api(f"STREAM.MSG.GET.{stream}", which):
            message = reply["message"]
            return Stored(message["seq"], message["subject"], b64decode(message.get("data", "")))
        return None

    async def _api(self, call: str, body: dict[str, Any] | None = None) -> dict[str, Any] | None:
        reply = await self._request(f"$JS.API.{call}", msgspec.json.encode(body) if body else b"")
        if error := reply.get("error"):
            if error.get("err_code") in _NOT_FOUND:
                return None
            raise _refused(error)
        return reply

    async def _request(
        self, subject: str, body: bytes, headers: dict[str, str] | None = None
    ) -> dict[str, Any]:
        if self.client.is_closed:
            raise ConnectionError(f"NATS closed the connection of {self.service}: {self.client.last_error}")
        if not self.client.is_connected:
            raise Unavailable("NATS cannot be reached.")
        try:
            reply = await _promptly(self.client.request(subject, body, _ANSWER_WITHIN, headers=headers))
        except nats.errors.NoRespondersError:
            raise Unavailable("JetStream is not answering: it is starting, or its disk is full.") from None
        except (OSError, nats.errors.Error):
            if subject.lower() in self._denied:
                raise Forbidden(self.service, subject) from None
            raise _Unanswered("NATS did not answer in time.") from None
        self._denied.discard(subject.lower())
        return msgspec.json.decode(reply.data, type=dict[str, Any])


async def patiently(step: Callable[[], Awaitable[T]], patience: float = 60) -> T:
    """For start-up: services start in any order, and a cluster takes a while to elect its leaders."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return await step()
        except Unavailable as error:
            if isinstance(error, DiskFull | Forbidden) or time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.25)


def is_replicated(info: dict[str, Any]) -> bool:
    return bool(info["config"]["num_replicas"] > 1)


def _refused(error: dict[str, Any]) -> Unavailable:
    cause = str(error.get("description"))
    if error.get("err_code") in _AT_ITS_LIMIT or "no space left" in cause:
        return DiskFull()
    return Unavailable(f"JetStream refused: {cause}.")


async def _promptly(call: Awaitable[T]) -> T:
    """nats-py can swallow a cancellation, which would leave a loop running that was told to stop."""
    task = asyncio.current_task()
    assert task
    cancellations = task.cancelling()
    try:
        return await call
    finally:
        if task.cancelling() > cancellations:
            raise asyncio.CancelledError


def _credentials(path: str) -> dict[str, Any]:
    """A .creds file holds a JWT and an Ed25519 seed. nats-py's own reader needs a package with no wheel."""
    if not path:
        return {}
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    try:
        jwt, seed = re.findall(r"BEGIN [A-Z ]+-+\s+(\S+)", Path(path).read_text())
        key = Ed25519PrivateKey.from_private_bytes(b32decode(f"{seed}======")[2:34])
    except (OSError, ValueError):
        raise Refusal(f"CROWS_NATS_CREDS names {path}, which cannot be read as a .creds file.") from None
    return {"user_jwt_cb": jwt.encode, "signature_cb": lambda nonce: b64encode(key.sign(nonce.encode()))}


def _tls(settings: Settings) -> ssl.SSLContext | None:
    if not (settings.nats_ca or settings.nats_cert):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.nats_ca or None)
        if settings.nats_cert:
            context.load_cert_chain(settings.nats_cert, settings.nats_key or None)
    except OSError as error:
        raise Refusal(
            f"Cannot use CROWS_NATS_CA, CROWS_NATS_CERT or CROWS_NATS_KEY: {error.strerror}."
        ) from None
    return context
