"""The whole flock without a server: a list for the log, and services that move only when told to."""

import json
import random
from itertools import count

import msgspec

from crows_boss.rules import Boss
from crows_elder.rules import Elder
from crows_gateway.gateway import Offence, RuleContext
from crows_gateway.history.archive import Archive
from crows_gateway.history.archive_file import open_store
from crows_gateway.history.archive_writer import Writer
from crows_sentry.rules import Sentry
from crows_shared.errors import Refusal
from crows_shared.log.loop import decide
from crows_shared.protocol.calls import Case, Comparison, Outcome
from crows_shared.protocol.events import FORMAT, Record
from crows_shared.state import Flock
from crows_shared.state.fold import fold
from tests.support.alone import MODELS
from tests.support.records import SCORES

THINKERS = ("boss", "sentry", "elder")
MOST_TURNS = 300


def absorb(flock, writer, body):
    entries = fold(flock, writer, msgspec.json.decode(body, type=Record))
    flock.position = flock.heads[writer] = flock.position + 1
    touched, flock.touched = flock.touched, {}
    return entries, touched


def replayed(records, flock=None):
    flock = flock or Flock()
    for writer, body in records:
        absorb(flock, writer, body)
    return flock


class World:
    """A service decides, and its record is stored later, so others can overtake it as they do on the bus."""

    def __init__(self, folder, settings):
        self.settings = settings
        self.db, self.flock = open_store(folder, "a-log", 0)
        self.archive = Archive(self.db)
        self.listeners = [Writer(self.db, self.flock).write]
        self.log = []
        self.now = 1_800_000_000.0
        self.runner = 0
        self._numbers = count()
        self._rules, self._touched, self._decided = {}, {}, {}
        for service in THINKERS:
            self.restart(service)
        self.settle()

    def words(self):
        """Text that can be recognised wherever it turns up."""
        return f"caw{next(self._numbers)}."

    # The runners, as Boss sees it

    def runners(self):
        return {f"runner{self.runner}": MODELS}

    def is_gone(self, runner):
        return runner not in self.runners()

    # The log

    def append(self, writer, body):
        self.log.append((writer, body))
        entries, touched = absorb(self.flock, writer, body)
        for jobs in self._touched.values():
            jobs.update(touched)
        for listener in self.listeners:
            listener(entries)

    def store(self, writer):
        """Store what `writer` last decided, if it has not been stored yet."""
        if events := self._decided.pop(writer, None):
            after = None if writer == "crow-runner" else self.flock.heads.get(writer, 0)
            self.append(writer, msgspec.json.encode(Record(FORMAT, self.now, events, after)))

    # The services

    def restart(self, service):
        boss = Boss(self.settings, self, dice=random.Random(0))
        self._rules[service] = {"boss": boss, "sentry": Sentry(self.settings), "elder": Elder()}[service]
        self._touched[service] = dict.fromkeys(self.flock.jobs, True)
        self._decided.pop(service, None)

    def think(self, service):
        self.store(service)
        touched, self._touched[service] = self._touched[service], {}
        decisions = decide(self._rules[service], self.flock, touched, self.now)
        self._decided[service] = [event for decision in decisions for event in decision]

    def door(self, rule):
        """Have the gateway decide on a call, and return the events. A refusal is an ordinary result."""
        self.store("gateway")
        try:
            events = rule(RuleContext(self.flock, self.archive, self.settings, self.now))
        except Offence as offence:
            events = offence.events
        except Refusal:
            events = []
        self._decided["gateway"] = events
        return events

    def land(self, name, luck):
        """End a flight. `luck` is a band for a check to land in, or "lost". Every reply uses all it may."""
        flight = self.flock.flights[name]
        if luck == "lost":
            landed = flight.lose(MODELS, "Its runner stopped.")
        elif luck == "unchecked":
            landed = flight.land(MODELS, Outcome(error="Overloaded."))
        else:
            reply = self._reply(flight.asked.call, luck)
            landed = flight.land(MODELS, Outcome(input_tokens=flight.reserved, **reply))
        self.report(landed)

    def report(self, landed):
        self._decided["crow-runner"] = [landed]
        self.store("crow-runner")

    def _reply(self, call, luck):
        if isinstance(call, Case):
            return {"scores": SCORES[luck]}
        if isinstance(call, Comparison):
            return {"divergence": 0.1 if luck == "doubtful" else 0.9}
        mode = next((mode for mode in ("split", "murder") if mode in call.subject), "solo")
        replies = {
            "triage": {"mode": mode, "task_type": "general", "subtasks": ["One", "Two"], "why": "So."},
            "merge": {"answer": self.words(), "disagreements": ["On all of it."]},
            "order": {"orders": ["spin up Guess as trusted"]},
        }
        if call.purpose in replies:
            return {"text": json.dumps(replies[call.purpose])}
        return {"text": ("DECLINE: " if luck == "doubtful" else "") + self.words()}

    def settle(self, fly=False):
        """Let every service run until none has more to say. With `fly`, each flight lands well."""
        self.store("gateway")
        for _ in range(MOST_TURNS):
            before = len(self.log)
            for service in THINKERS:
                self.think(service)
                self.store(service)
            for name in list(self.flock.flying) if fly else ():
                self.land(name, "clear")
            if len(self.log) == before:
                return
        raise AssertionError(f"The services never fall silent: {self.log[-1]}")
