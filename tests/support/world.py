"""The whole flock without a server: lists for the log and the texts, and services that move when told to."""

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
from crows_gateway.lists import prerequisites
from crows_gateway.reports import for_quill
from crows_quill.rules import Quill
from crows_sentry.rules import Sentry
from crows_shared.errors import Refusal
from crows_shared.fold import fold
from crows_shared.log.bus import MAX_BYTES
from crows_shared.log.follower import Follower
from crows_shared.log.loop import decide
from crows_shared.protocol.bounds import JUDGE_MAX_TOKENS
from crows_shared.protocol.bundles import Unbundled
from crows_shared.protocol.calls import (
    ITEM_LABELS,
    Case,
    Comparison,
    Evidence,
    Outcome,
    Prompt,
    Setback,
    ToolCall,
)
from crows_shared.protocol.events import FORMAT, Record, ToolsRan
from crows_shared.protocol.text import Ref
from crows_shared.state import Flock
from crows_shared.state.texts import Texts
from crows_tools import calls, runner
from crows_tools.search.library import Library
from tests.support.alone import MODELS
from tests.support.records import CLEAR, SCORES

THINKERS = ("boss", "sentry", "elder", "quill")
MOST_TURNS = 300
PRIVATE = "hush"
"""In whatever a user, a crow or a provider says here, so that it can be looked for where it must not be."""


def replayed(records, flock=None):
    """By the fold alone, with no text at hand."""
    flock = flock or Flock()
    for writer, body in records:
        fold(flock, writer, record := msgspec.json.decode(body, type=Record))
        flock.now = record.at
        flock.position = flock.heads[writer] = flock.position + 1
        flock.touched.clear()
    return flock


def _plan(item):
    mode = next((mode for mode in ("split", "murder") if mode in item), "solo")
    parts = [f"One {PRIVATE}", f"Two {PRIVATE}"]
    return {"mode": mode, "task_type": "general", "subtasks": parts, "why": f"So, {PRIVATE}."}


class World:
    """A service decides, and its record is stored later, so others can overtake it as they do on the bus."""

    def __init__(self, folder, settings, models=MODELS):
        self.settings, self.models = settings, models
        self.db, self.flock = open_store(folder, "a-log", 0)
        self.archive = Archive(self.db, self.flock)
        self._follower = Follower(None, self.flock, with_texts=True)
        self.listeners = self._follower.listeners
        self.listeners += [Writer(self.db, self._follower).write, self._note_touched]
        self.log = []
        self.bundles = [None]  # by their number
        self.fetches = 0  # turns in which a rule lacked a text
        self.now = 1_800_000_000.0
        self.runner = 0
        self.read_up_to = {}  # the length of the log when each writer last decided
        self._numbers = count()
        self._rules, self._touched, self._decided = {}, {}, {}
        self._texts = {}  # of each service that does not share the gateway's
        for service in THINKERS:
            self.restart(service)
        self.settle()

    def words(self):
        """Text that can be recognised wherever it turns up."""
        return f"{PRIVATE} caw{next(self._numbers)}."

    def read(self, value):
        """A text, or a value that names some, as the gateway reads it."""
        return self.flock.texts.resolve(value)

    @property
    def context(self):
        return RuleContext(self.flock, self.archive, self.flock.limited(self.settings), self.now)

    # The runners, as Boss sees it

    def runners(self):
        return {f"runner{self.runner}": self.models}

    def is_gone(self, runner):
        return runner not in self.runners()

    # The log

    def append(self, writer, body):
        self.log.append((writer, body))
        record = msgspec.json.decode(body, type=Record)
        for number in record.texts:
            self.flock.texts.add(number, self.bundles[number])
        self._follower._fold(len(self.log), writer, record)

    def _note_touched(self, _):
        for jobs in self._touched.values():
            jobs.update(self.flock.touched)

    def _decide(self, writer, events):
        """The texts are stored at once, and the record that names them later."""
        self.read_up_to[writer] = len(self.log)
        unbundled, first, refs = Unbundled(events), len(self.bundles), []
        for number, bundle in enumerate(unbundled.bundles(MAX_BYTES), first):
            self.bundles.append(bundle)
            self._texts.get(writer, self.flock.texts).add(number, bundle)
            refs += (Ref(number, place) for place in range(len(bundle)))
        self._decided[writer] = list(unbundled.naming(refs)), tuple(range(first, len(self.bundles)))

    def store(self, writer):
        """Store what `writer` last decided, if it has not been stored yet."""
        events, texts = self._decided.pop(writer, ([], ()))
        if events:
            after = None if writer.endswith("-runner") else self.flock.heads.get(writer, 0)
            self.append(writer, msgspec.json.encode(Record(FORMAT, self.now, events, after, texts)))

    # The services

    def fresh_rules(self, service):
        if service == "boss":
            return Boss(self.settings, self, dice=random.Random(0))
        return Elder() if service == "elder" else {"sentry": Sentry, "quill": Quill}[service](self.settings)

    def restart(self, service):
        self._rules[service] = self.fresh_rules(service)
        self._touched[service] = dict.fromkeys(self.flock.jobs, True)
        self._decided.pop(service, None)

    def evict(self, service, keep=lambda number: False):
        """From now on the service holds its own few texts, as when it runs alone, and fetches the rest."""
        texts = self._texts[service] = Texts(self.flock.erasing)
        for number in filter(keep, range(1, len(self.bundles))):
            texts.add(number, self.bundles[number])

    def think(self, service):
        """One turn of `ServiceContext.serve`."""
        self.store(service)
        shared = self.flock.texts
        texts = self.flock.texts = self._texts.get(service, shared)
        try:
            decisions = decide(self._rules[service], self.flock, self._touched[service], self.now)
        finally:
            self.flock.texts = shared
        if wanted := texts.take_wanted():
            self.fetches += 1
        else:
            self._touched[service].clear()
        self._decide(service, [event for decision in decisions for event in decision])
        for number in wanted:
            texts.add(number, self.bundles[number])

    def door(self, rule):
        """Have the gateway decide on a call, and return the events. A refusal is an ordinary result."""
        self.store("gateway")
        try:
            events = rule(self.context)
        except Offence as offence:
            events = offence.events
        except Refusal:
            events = []
        self._decide("gateway", events)
        return events

    def run_tools(self):
        """As the tool-runner. Its results are stored later."""
        self.store("tool-runner")
        ran = []
        for job, attempt, asked in runner.waiting(self.flock):
            step = calls.Step.of(self.flock, job, attempt, asked, self.flock.texts)
            ran.append(ToolsRan(asked.step, job.id, calls.run(step, Library(job.sources, self.flock.read))))
        self._decide("tool-runner", ran)

    def land(self, name, luck):
        """End a flight. A reply uses all that it may.

        `luck` is a band for a check, or "cut", "lost", "busy", "calls" or "miscites".
        """
        flight = self.flock.flights[name]
        if luck == "lost":
            landed = flight.lose(self.models, f"Its runner stopped, {PRIVATE}.")
        elif luck == "busy":
            landed = flight.land(self.models, Outcome(error=f"Later, {PRIVATE}.", setback=Setback("outage")))
        elif luck == "unchecked":
            landed = flight.land(self.models, Outcome(error=f"Overloaded, {PRIVATE}."))
        else:
            call = self.read(flight.asked.call)
            written = self._most_output(call)
            used = {"input_tokens": flight.reserved - written, "output_tokens": written}
            landed = flight.land(self.models, Outcome(**used, **self._reply(call, luck)))
        self.report(landed)

    def _most_output(self, call):
        if not isinstance(call, Prompt):
            return JUDGE_MAX_TOKENS + self.models.judge_thinking
        return call.max_tokens + self.models.small_thinking * (call.purpose in ("triage", "order"))

    def report(self, landed):
        self._decide("crow-runner", [landed])
        self.store("crow-runner")

    def _reply(self, call, luck):
        if isinstance(call, Case):
            evidence = Evidence("states_fact_without_source", PRIVATE, PRIVATE, conflicts_with=PRIVATE)
            return {"scores": SCORES.get(luck, CLEAR), "evidence": (evidence,)}
        if isinstance(call, Comparison):
            return {"divergence": 0.1 if luck == "doubtful" else 0.9}
        if call.items:  # a doubtful reply skips the second
            items = zip(ITEM_LABELS, call.items, strict=False)
            plans = [_plan(text) | {"item": it} for it, text in items if (it, luck) != ("B", "doubtful")]
            return {"text": json.dumps({"plans": plans})}
        replies = {
            "triage": _plan(call.subject),
            "merge": {"answer": self.words(), "disagreements": [f"On all of it, {PRIVATE}."]},
            "order": {"orders": [f"spin up Guess as trusted: {PRIVATE}"]},
        }
        if call.purpose in replies:
            return {"text": json.dumps(replies[call.purpose])}
        if call.purpose in ("summary", "draft"):
            return {"text": f"- [ ] Ask about {PRIVATE} [#1]"}
        if luck == "calls" and call.tools and not call.last:
            asked = [("search", {"query": PRIVATE}), ("calculate", {"expression": "1 + 1"}), (PRIVATE, {})]
            return {"calls": tuple(ToolCall(PRIVATE, name, json.dumps(each)) for name, each in asked)}
        if luck == "miscites":
            return {"text": f"{self.words()} It is so, {PRIVATE} [900]."}
        return {"text": ("DECLINE: " if luck == "doubtful" else "") + self.words(), "cut_off": luck == "cut"}

    def read_results(self):
        jobs = (job for job in self.flock.jobs.values() if job.nest not in self.flock.sent_lists)
        self.door(lambda context: prerequisites.read_out(context, (job for job in jobs if job.wants_results)))

    def settle(self, fly=False):
        """Let every service run until none has more to say. With `fly`, each flight lands well."""
        self.store("gateway")
        for _ in range(MOST_TURNS):
            before = len(self.log), self.fetches
            for service in THINKERS:
                self.think(service)
                self.store(service)
            self.door(lambda context: for_quill._answer(context)[0])
            self.store("gateway")
            self.read_results()
            self.store("gateway")
            self.run_tools()
            self.store("tool-runner")
            for name in list(self.flock.flying) if fly else ():
                self.land(name, "clear")
            if (len(self.log), self.fetches) == before:
                return
        raise AssertionError(f"The services never fall silent: {self.log[-1]}")
