"""What every door shares: who a token belongs to, and the one way to write to the log."""

import asyncio
import hashlib
import hmac
import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crows_gateway.agents.waiting import WaitingAgents
from crows_gateway.history.archive import VOID, Archive
from crows_gateway.history.archive_file import ERASED, delete_stale, open_store
from crows_gateway.history.archive_writer import Writer
from crows_shared.errors import Refusal
from crows_shared.fold import Entry
from crows_shared.log import snapshots
from crows_shared.log.bus import Bus, Overtaken, Unavailable, patiently
from crows_shared.log.disk import has_room
from crows_shared.log.follower import Follower, Replaced
from crows_shared.log.loop import ServiceContext
from crows_shared.protocol.events import Decision, Noted
from crows_shared.protocol.names import OWNER
from crows_shared.protocol.text import FORGOTTEN
from crows_shared.settings import Settings
from crows_shared.state import Flock

log = logging.getLogger(__name__)

CHECKPOINT_EVENTS = 3000
CHECKPOINT_SECONDS = 30
UPLOADS_AT_ONCE = 2


class Offence(Refusal):
    """A refusal that goes on the record: a guardrail hit or a strike. The post itself is not stored."""

    def __init__(self, message: str, status: int, events: Decision, retry_after: int | None = None) -> None:
        super().__init__(message, status, retry_after)
        self.events = events


class Void(Refusal):
    """Another service's record got in between a rule and its events."""

    def __init__(self) -> None:
        super().__init__("The flock moved on just then, so not all of that was done. Look again.", 409)


class Once(NamedTuple):
    """An `Idempotency-Key`, scoped to its caller, and a digest of the request that it came with."""

    key: str
    fingerprint: str


class RuleContext(NamedTuple):
    """What the gateway's rules decide on."""

    flock: Flock
    archive: Archive
    settings: Settings
    now: float


Rule = Callable[[RuleContext], tuple[Decision, str]]
"""Gives the events to store, and a result for its caller."""


def new_id() -> str:
    return secrets.token_hex(6)


def hash_token(token: str) -> str:
    # Tokens are long and random, so a fast hash is enough.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Gateway:
    def __init__(self, bus: Bus, settings: Settings, folder: Path, log_id: str, length: int) -> None:
        db, self.flock = open_store(folder, log_id, length)
        self.settings = settings
        self.archive = Archive(db, self.flock)
        self.follower = Follower(bus, self.flock, with_texts=True)
        self.service = ServiceContext(bus, self.follower)
        self.waiting_agents = WaitingAgents(self.follower)
        self.private = False
        self.uploading = asyncio.Semaphore(UPLOADS_AT_ONCE)
        self._folder = folder
        self._log_id = log_id
        self.writer = Writer(db, self.follower)
        self._saved = self.flock.seq
        self._writing = asyncio.Lock()
        self.follower.listeners.insert(0, self.writer.write)

    @classmethod
    async def open(cls, bus: Bus, settings: Settings, folder: Path) -> "Gateway":
        """Load the archive in `folder`, and read whatever the log has gained since."""
        info = await patiently(bus.stream_info)
        assert info, "the log exists"
        log_id = info["config"]["description"]
        gateway = cls(bus, settings, folder, log_id, info["state"]["last_seq"])
        try:
            await gateway.follower.start()
        except Replaced:  # the archive holds a history that a restore has undone
            gateway.archive.db.close()
            gateway = cls(bus, settings, folder, log_id, length=0)
            await gateway.follower.start()
        return gateway

    @property
    def context(self) -> RuleContext:
        return RuleContext(self.flock, self.archive, self.flock.limited(self.settings), time.time())

    @property
    def mock(self) -> bool:
        """Which ledger to report. A private flock may have no runner, so its own settings say."""
        return self.settings.chosen_brain == "mock" if self.private else self.flock.mock

    def identify(self, token: str) -> str:
        """`owner`, or the name of an outside crow."""
        digest = hash_token(token)
        if self.settings.token and hmac.compare_digest(digest, hash_token(self.settings.token)):
            return OWNER
        if name := self.flock.token_holders.get(digest):
            return name
        raise Refusal("That token is not known. Send `Authorization: Bearer TOKEN`.", 401)

    async def commit(self, rule: Rule, once: Once | None = None) -> str:
        """Store what `rule` decides, and return its result.

        Rules run one at a time, and again if another gateway wrote first, so each sees all earlier ones.
        If the fold voids any of the events, the caller is refused.
        """
        # A caller that hangs up must not free the lock while its write may still land.
        return await asyncio.shield(self._commit(rule, once))

    async def _commit(self, rule: Rule, once: Once | None) -> str:
        async with self._writing:
            while True:
                try:
                    result = await self._try(rule, once)
                    break
                except Overtaken:
                    await self.follower.catch_up()
            if result == VOID:
                rule(self.context)  # which by now most likely refuses, and says why
                raise Void
            return result

    async def _try(self, rule: Rule, once: Once | None) -> str:
        if once and (receipt := self.archive.receipt(once.key)):
            if receipt[0] not in (once.fingerprint, FORGOTTEN):
                raise Refusal("That Idempotency-Key was used for a different request.", 409)
            return receipt[1]
        try:
            events, result = rule(self.context)
        except Offence as offence:
            await self.service.record([offence.events])
            raise
        if once:
            events = [*events, Noted(result, *once)]
        return VOID if events and not await self._takes_effect(events) else result

    async def _takes_effect(self, events: Decision) -> bool:
        """Store them. Unless that is overtaken, theirs is the next record of any gateway."""
        records: list[list[Entry]] = []

        def note(entries: list[Entry]) -> None:
            if self.flock.heads.get(self.service.bus.service) == self.flock.position:
                records.append(entries)

        self.follower.listeners.append(note)
        try:
            await self.service.record([events])
        finally:
            self.follower.listeners.remove(note)
        return not any(entry.void for entry in records[0])

    async def keep_checkpoints(self) -> None:
        """Save often enough that start-up is short, and seldom enough that a large state costs little."""
        flock = self.flock
        while True:
            await self.follower.until(
                lambda: flock.seq - self._saved > CHECKPOINT_EVENTS + 10 * len(flock.jobs), CHECKPOINT_SECONDS
            )
            while not has_room(self._folder):  # a save that fails would stop the gateway
                await asyncio.sleep(1)
            if snapshot := self._checkpoint():
                with suppress(Unavailable):  # until the next one, the other services replay more of the log
                    await snapshots.publish(self.service.bus, flock.position, snapshot)

    async def scrub(self) -> None:
        """Leave no erased text in this archive's files, or in those that other gateways have left behind."""
        while self.writer.has_erased:
            if not has_room(self._folder):
                await asyncio.sleep(1)
            elif self.follower.failure:
                raise self.follower.failure
            else:
                self._checkpoint()
                self.writer.scrub()
        if erased := self.archive.counts().get(ERASED):
            delete_stale(self._folder, erased)

    def close(self) -> None:
        self.follower.listeners.remove(self.writer.write)
        with suppress(Refusal):  # the next start reads the rest from the log
            self._checkpoint()
        self.archive.db.close()

    def _checkpoint(self) -> bytes | None:
        if self.flock.seq == self._saved or self.follower.failure:
            return None
        snapshot, self._saved = snapshots.freeze(self.flock), self.flock.seq
        try:
            self.writer.checkpoint(self._log_id, snapshot)
        except Refusal as refusal:
            self.follower.failure = refusal  # its rows were rolled back, so no later snapshot may be saved
            raise
        return snapshot
