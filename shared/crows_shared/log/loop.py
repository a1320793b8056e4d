"""The loop that Boss, the Sentry, the Elder and Quill all run: look at the state, decide, record.

A service never reacts to a message as such. It decides what the state now calls for, and waits until
its own record has been folded before it decides again. So nothing is redelivered, a restart picks up
where the state says, and whatever piled up meanwhile shares one synced write.
"""

import asyncio
import logging
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import ClassVar, get_args

import msgspec

from crows_shared.errors import Refusal
from crows_shared.fold import Entry
from crows_shared.log import text_store
from crows_shared.log.bus import MAX_BYTES, Bus, Overtaken, Unavailable
from crows_shared.log.faults import Faults
from crows_shared.log.follower import Follower
from crows_shared.log.pulse import Pulse
from crows_shared.protocol import subjects
from crows_shared.protocol.bundles import Bundle, Unbundled, size_of
from crows_shared.protocol.events import FORMAT, Decision, Record
from crows_shared.protocol.text import Ref
from crows_shared.state import Flock, Job
from crows_shared.state.jobs import Stage

log = logging.getLogger(__name__)
_encode = msgspec.json.Encoder().encode


class TooLarge(Refusal):
    def __init__(self, decision: Decision, size: int) -> None:
        super().__init__(f"That comes to {size:,} bytes when stored; the limit is {MAX_BYTES:,}.", 413)
        self.decision = decision


class Rules:
    """What a service decides. Rules do no I/O and never change the flock.

    They read text through `flock.texts`. One that is not at hand ends that step, which is taken again
    once the text has been fetched. So a step reads what it needs before it notes anything down.
    """

    stages: ClassVar[Container[Stage]] = frozenset(get_args(Stage))
    """At which `for_job` is asked about a job."""

    def __init__(self) -> None:
        self.faults = Faults()
        self.due_at: float | None = None  # when the last turn's rules want another, if nothing comes first

    def for_job(self, flock: Flock, job: Job, now: float) -> Decision:
        """The next step for a job that has changed."""
        return []

    def for_flock(self, flock: Flock, now: float) -> Iterable[Decision]:
        """Everything else. Called last in each turn, and at least once a second."""
        return ()

    def give_up(self, job: Job, why: str) -> Decision:
        """What to record in place of a step of `job` that cannot be taken."""
        return []


class ServiceContext:
    """A service's place in the flock: its connection, the state, its pulse, and its part of the log."""

    def __init__(self, bus: Bus, follower: Follower) -> None:
        self.bus = bus
        self.follower = follower
        self.flock = follower.flock
        self.changed = asyncio.Event()
        self.pulse = Pulse(bus, self.changed.set)
        self._complaint = ""
        follower.listeners.append(lambda _: self.changed.set())
        follower.listeners.append(lambda _: bus.log_grew())

    async def record(self, decisions: list[Decision], exclusive: bool = True) -> None:
        """Store decisions made on the state as it is now, texts first, and return once they are folded.

        It raises `Overtaken` if the texts were collected before their record got in or, for an
        `exclusive` write, if another copy of the service has written since.
        """
        after, now, written = self.flock.heads.get(self.bus.service, 0), time.time(), []
        if not self.follower.is_sure:
            await self.follower.catch_up()
        connection = self.bus.reconnects
        stored, bundles = await self._store_texts(decisions)

        async def check_server() -> None:
            """One that has come back may hold another store, in which these numbers mean other texts."""
            if self.bus.reconnects != connection:
                await self.follower.catch_up()
                for number, bundle in bundles.items():
                    await text_store.confirm(self.bus, number, bundle)

        subject = f"{subjects.LOG}.{self.bus.service}"
        for events in list(_pack(stored, decisions)):
            expected = after if exclusive else None
            body = _encode(Record(FORMAT, now, events, expected, tuple(bundles)))  # type: ignore[arg-type]
            written.append(
                after := await self.bus.store(subject, body, expected, before_each_try=check_server)
            )
        self._complaint = ""
        if not await self.follower.until(lambda: self.flock.position >= after, timeout=0.05):
            await self.follower.reach(after)
        if self.follower.too_late.intersection(written):
            raise Overtaken

    async def _store_texts(self, decisions: list[Decision]) -> tuple[list[Decision], dict[int, Bundle]]:
        """The same decisions, naming their texts in the store, and the bundles that hold those."""
        unbundled = Unbundled([event for decision in decisions for event in decision])
        if not unbundled.texts:
            return decisions, {}
        if max(map(size_of, unbundled.texts)) > MAX_BYTES:
            for decision in decisions:
                if (size := max(map(size_of, Unbundled(decision).texts), default=0)) > MAX_BYTES:
                    raise TooLarge(decision, size)
        bundles, refs = {}, list[Ref]()
        for bundle in unbundled.bundles(MAX_BYTES):
            number = await text_store.store(self.bus, bundle)
            bundles[number] = bundle
            self.flock.texts.add(number, bundle)
            refs += (Ref(number, place) for place in range(len(bundle)))
        events = unbundled.naming(refs)
        return [[next(events) for _ in decision] for decision in decisions], bundles

    async def serve(self, rules: Rules) -> None:
        touched = dict.fromkeys(self.flock.jobs, True)
        fetched: set[int] = set()  # for steps that have yet to be taken

        def collect(_: list[Entry]) -> None:
            touched.update(self.flock.touched)

        self.follower.listeners += [collect, rules.faults.count_voids]
        self.pulse.faults = rules.faults.recent
        while True:
            self.changed.clear()
            decisions = decide(rules, self.flock, touched, time.time())
            if not (wanted := self.flock.texts.take_wanted()):
                touched.clear()
            try:
                recorded = await self._record_what_fits(rules, decisions)
                fetched = fetched | wanted if wanted and not recorded else wanted
                if wanted:
                    self.changed.set()
                    await text_store.load(self.bus, self.flock.texts, wanted, keep=fetched)
                elif not recorded:
                    await self._rest(rules.due_at)
            except (Overtaken, Unavailable) as error:
                await self.recover(error)
                touched.update(dict.fromkeys(self.flock.jobs, True))

    async def _rest(self, until: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(None if until is None else until - time.time()):
                await self.changed.wait()

    async def _record_what_fits(self, rules: Rules, decisions: list[Decision]) -> bool:
        """Whether anything was recorded. Failing on a step that is too large would fail on every restart."""
        while decisions:
            try:
                await self.record(decisions)
                return True
            except TooLarge as error:
                decisions = [each for each in decisions if each is not error.decision]
                job = self.flock.jobs.get(getattr(error.decision[0], "job", ""))
                self._complain(f"A step of {job.id if job else 'the flock'} is left out. {error}")
                why = f"Its result cannot be kept. {error}"
                if job and (instead := rules.give_up(job, why)) not in ([], error.decision):
                    decisions.append(instead)
        return False

    def _complain(self, trouble: str) -> None:
        if trouble != self._complaint:
            self._complaint = trouble
            log.warning("%s", trouble)

    async def recover(self, error: Exception) -> None:
        """Wait out a failed write, until the log can be read to its end."""
        while True:
            if isinstance(error, Unavailable):
                lost = isinstance(error, text_store.MissingText)
                self._complain(error.message + " If that lasts, restore it from a backup." * lost)
                await asyncio.sleep(0.5)
            try:
                return await self.follower.catch_up()
            except Unavailable as again:
                error = again


def decide(rules: Rules, flock: Flock, touched: Iterable[str], now: float) -> list[Decision]:
    """One turn. A bug ends the one thing that tripped it, and holds up nothing else."""
    faults = rules.faults
    made = [
        faults.attempt(f"Job {job.id}", partial(rules.for_job, flock, job, now), partial(rules.give_up, job))
        for job in map(flock.jobs.get, touched)
        if job and job.stage in rules.stages
    ]

    def the_rest() -> Decision:
        made.extend(rules.for_flock(flock, now))
        return []

    faults.attempt("A turn", the_rest)
    return [sound for decision in made if decision and (sound := _unless_repeated(rules, flock, decision))]


def _unless_repeated(rules: Rules, flock: Flock, decision: Decision) -> Decision:
    if (repeated := rules.faults.always_void(decision)) is None:
        return decision
    job = flock.jobs.get(getattr(repeated, "job", ""))
    instead = rules.give_up(job, "A bug in the flock kept this from going on.") if job else []
    return [] if rules.faults.always_void(instead) else instead


def _pack(decisions: list[Decision], as_made: list[Decision]) -> Iterator[msgspec.Raw]:
    """The events of as few records as will hold `decisions`. Those that depend on each other share one."""
    body = _encode([event for decision in decisions for event in decision])
    if len(body) <= MAX_BYTES:
        yield msgspec.Raw(body)
    elif half := len(decisions) // 2:
        yield from _pack(decisions[:half], as_made[:half])
        yield from _pack(decisions[half:], as_made[half:])
    else:
        raise TooLarge(as_made[0], len(body))
