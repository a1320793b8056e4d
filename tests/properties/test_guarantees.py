"""Guarantees 2 to 7 under any order of events, and that nobody's words reach the log.

Set HYPOTHESIS_EXAMPLES for a longer hunt, and HYPOTHESIS_SEED for another.
"""

import logging
import os
import sys
import tempfile
from contextlib import ExitStack, closing
from datetime import date, datetime, time, timedelta
from itertools import count
from logging.handlers import BufferingHandler
from pathlib import Path
from unittest.mock import patch

import msgspec
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec.structs import replace

from crows_gateway.access import enrolment, feeds, posts
from crows_gateway.lists import sending
from crows_gateway.operations import debates, inbox, limits, notes, rechecks, revisions
from crows_shared import todo
from crows_shared.log.loop import decide
from crows_shared.log.snapshots import freeze, thaw
from crows_shared.protocol.calls import Source
from crows_shared.protocol.coding import AgentRun, Change, Ran, Repository
from crows_shared.protocol.events import AgentRan, Cancelled, ChangeLanded, GaveUp, Paused, Posted
from crows_shared.protocol.views import Enrolment, ListOrder, NewNote, Post
from crows_shared.settings import Settings
from tests.properties.policies import OTHERWISE, otherwise
from tests.support.alone import MODELS, PRICED
from tests.support.witness import PASSED, Witness, quotes
from tests.support.world import PRIVATE, THINKERS, World, replayed

OUTSIDERS = ("Ash", "Ashley")
ORDERS = (
    "add Bran to attic",
    "remove Ash from attic",
    "spin up Elm: hush\nadd Elm to attic",
    "Get me a crow, hush",
    "add hush to attic",
)
WISHES = ("summarise the attic, hush", "draft a list, hush", "digest, hush")
SOURCES = ((), (Source("A hush title", "A hush text."),), (Source("Long, hush", "A hush page. " * 4000),))
EXCUSE = "API Error: 529 Overloaded, hush"
NEAR_MISSES = ("do not reinstate {}", "reinstate {}?", "Reinstate {}", "y", "hush, pardon {}")
REASONS = ("n: hush", "r hush", "r: shorter, hush")
LIMITS = {
    "tokens_per_item": (None, 1500, 7000, 60_000),
    "tokens_per_list": (None, 1000, 200_000),
    "dollars_per_day": (None, 0.004, 0.125, 20),
    "flock_cap": (None, 1, 4),
    "max_items": (None, 1),
}

REPOSITORY = Repository("/hush", "hush", branch="crows/hush")
ENDINGS = ("passes", "conflicts", "fails", "lies", "edits", "nothing")

endings = st.lists(st.sampled_from(ENDINGS), max_size=5)
anything = st.integers(0, 11)
crows = st.sampled_from([*OUTSIDERS, "Bran", "Rook"])
nests = st.sampled_from(["attic", "lobby"])
services = st.sampled_from(THINKERS)
lucks = st.sampled_from(
    ["breach", "clear", "doubtful", "unchecked", "lost", "busy", "cut", "calls", "miscites"]
)
sources = st.sampled_from(SOURCES)
paces = st.lists(lucks, min_size=1, max_size=10) | st.sampled_from(["flown", "settled", "stored", "unstored"])
"""How far the flock gets after a step. A list lands that many flights, and then leaves each service with
a decision that is not stored yet, for the next step to overtake."""


def pick(choices, number):
    choices = list(choices)
    return choices[-1 - number % len(choices)] if choices else None


class AnyOrder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack, self.world, self.list_order = ExitStack(), None, None
        self.complaints = BufferingHandler(capacity=10**6)
        self.complaints.setLevel(logging.ERROR)
        logging.getLogger().addHandler(self.complaints)
        self.stack.callback(logging.getLogger().removeHandler, self.complaints)
        self.ids = (f"m{number}" for number in count())
        self.stack.enter_context(patch("secrets.token_hex", lambda _: next(self.ids)))

    @initialize(
        cap=st.sampled_from([3, 1]),
        item=st.sampled_from([40_000, 20_000, 5000]),
        run=st.sampled_from([100_000, 20_000, 6000, 2500]),
        dollars=st.sampled_from([None, 0.06, 20, 0.25]),
        evicts=st.sampled_from([0, 1, 0, 3]),
        judge=st.sampled_from(["jev", "claude"]),
    )
    def open(self, cap, item, run, dollars, evicts, judge="jev"):
        """After each call, the services lose one bundle in every `evicts`. With 0 they lack none.

        With no `dollars` for a day, the models are free.
        """
        self.evicts, self.searched = evicts, 0
        budgets = {"tokens_per_item": item, "tokens_per_list": run, "dollars_per_day": dollars or 20}
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        models = replace(PRICED if dollars else MODELS, judge=judge)
        self.world = World(folder, Settings(flock_cap=cap, requests_per_minute=8, **budgets), models)
        self.stack.enter_context(closing(self.world.db))
        self.flock, self.witness = self.world.flock, Witness(self.world)
        self.world.listeners.append(self.witness)
        self.snapshot = freeze(self.flock)
        self.post("settled", text="spin up Rook as trusted: hush\ncreate nest attic with Rook", to="Boss")
        for name in OUTSIDERS:
            self.enrol(name, "settled")

    def call(self, pace, rule):
        events = self.world.door(rule)
        self.go_on(pace)
        return events

    def go_on(self, pace):
        for service in THINKERS if self.evicts else ():
            self.world.evict(service, keep=lambda number: (number + len(self.world.log)) % self.evicts)
        if pace != "unstored":
            self.world.store("gateway")
        if pace in ("settled", "flown"):
            self.world.settle(fly=pace == "flown")
        elif isinstance(pace, list):
            for luck in pace:
                self.world.settle()
                for flight in list(self.flock.flying)[:1]:
                    self.world.land(flight, luck)
            for service in ("sentry", "sentry", "boss", "elder", "quill"):
                self.world.think(service)
            self.world.run_tools()

    def post(self, pace, caller="owner", nest="lobby", **fields):
        def admit(context):
            posted = posts.admit(context, caller, nest, Post(**fields), next(self.ids))
            return [posted, *inbox.answer_by_reply(context, posted)]

        for event in self.call(pace, admit):
            if type(event) is Posted:
                assert (event.sent_by or event.author) == caller, "6: the author is not the credential's"
                assert event.kind not in ("flag", "ask_owner")

    # The owner

    @rule(nest=nests, to=st.sampled_from([None, "conspiracy", "debate"]) | crows, sources=sources, pace=paces)
    def request(self, nest, to, sources, pace):
        self.post(pace, nest=nest, text="How many, hush?", kind="request", to=to, sources=sources)

    @rule(nest=nests, wish=st.sampled_from(WISHES), pace=paces)
    def ask_quill(self, nest, wish, pace):
        self.post(pace, nest=nest, text=wish, to="Quill")

    @rule(
        items=st.lists(st.sampled_from(["solo", "split", "murder", "reinstate Ash"]), min_size=1, max_size=3),
        crows=st.sampled_from([(), ("Rook",), OUTSIDERS]),
        yes=st.booleans(),
        again=st.booleans(),
        sources=sources,
        pace=paces,
        all=st.sampled_from([False, False, True]),
    )
    def run_list(self, items, crows, yes, again, sources, pace, all=False):
        lines = (f"- {item}" if "Ash" in item else f"- {item} hush\n  A hush note." for item in items)
        text = "\n".join(["We are hush.", "# A hush heading", "All about hush.", *lines])
        self.list_order = ListOrder(
            text=text,
            title="hush",
            key="hush.md",
            sources=sources,
            crows=crows,
            yes=yes,
            again=again,
            all=all,
        )
        self.send_list(self.list_order, pace)

    @precondition(lambda self: self.list_order)
    @rule(yes=st.booleans(), pace=paces)
    def run_the_same_list(self, yes, pace):
        self.send_list(replace(self.list_order, yes=yes, again=False), pace)

    @rule(item=st.sampled_from(["solo", "split"]), landed=st.integers(0, 4), luck=lucks)
    def run_a_list_again_just_as_flights_land(self, item, landed, luck):
        """Boss finds the new run and the news of its items in one turn."""
        self.run_list([item], (), True, True, (), ["clear"] * (landed + 1))
        self.world.settle()
        for flight in list(self.flock.flying):
            self.world.land(flight, luck)
        for _ in range(2):
            self.world.think("sentry")
        self.run_the_same_list(True, "settled")

    def send_list(self, order, pace):
        self.call(
            pace,
            lambda context: sending.send(context, sending.list_id(order.key), order, todo.read(order.text))[
                0
            ],
        )

    @precondition(lambda self: self.flock.asks)
    @rule(which=anything, word=st.sampled_from([*REASONS, "y", "n", "solo", "not ok", "debate"]), pace=paces)
    def answer(self, which, word, pace):
        ask = pick(self.flock.asks.values(), which).asked
        if word == "debate":
            self.call(pace, lambda context: debates.contest(context, ask.job)[0])
        else:
            words = f"reinstate {ask.crow}" if (ask.kind, word) == ("case", "y") else word
            events = self.call(pace, lambda context: inbox.answer(context, [ask.id], words)[0])
            assert word != "not ok" or not events

    @precondition(lambda self: any(map(rechecks.what_failed, self.flock.jobs.values())))
    @rule(which=anything, pace=paces)
    def check_again(self, which, pace):
        job = pick([job for job in self.flock.jobs.values() if rechecks.what_failed(job)], which)
        self.call(pace, lambda context: rechecks.recheck(context, job.id)[0])

    def asks(self, *kinds):
        return [id for id, ask in self.flock.asks.items() if ask.asked.kind in kinds]

    def reply(self, ids, word, pace):
        self.call(pace, lambda context: inbox.answer(context, ids, word)[0])

    @precondition(lambda self: self.asks("budget", "note"))
    @rule(which=anything, word=st.sampled_from("yn"), together=st.booleans(), pace=paces)
    def answer_for_budgets_and_notes(self, which, word, together, pace):
        ids = self.asks("budget", "note")
        self.reply(ids if together else [pick(ids, which)], word, pace)

    @rule(
        items=st.lists(st.sampled_from(["solo", "split", "murder"]), max_size=3),
        tight=st.sampled_from([None, "tokens_per_item", "tokens_per_list", "dollars_per_day"]),
        words=st.lists(st.sampled_from([*REASONS, "debate"]), min_size=1, max_size=3),
        more=st.sampled_from("ny"),
        pace=paces,
    )
    def ask_for_other_tries(self, items, tight, words, more, pace):
        """Results are brought before the owner, who sends them back, perhaps with little left to spend."""
        if items:
            self.run_list(items, (), False, True, (), "flown")
        else:
            self.request("attic", "conspiracy", (), "flown")
        for _ in range(4):
            self.reply(self.asks("plan", "budget"), "y", "flown")
        if tight:
            self.change_a_limit((tight, LIMITS[tight][1]), "stored")
        for id, word in zip(self.asks("output"), words, strict=False):
            if id in self.flock.asks:
                self.answer(len(self.flock.asks) - 1 - list(self.flock.asks).index(id), word, pace)
        self.reply(self.asks("budget"), more, pace)

    @rule(how=st.sampled_from(["call off", "y", "n"]), pace=paces)
    def end_a_lists_ask_while_other_items_come_to_need_it(self, how, pace):
        self.change_a_limit(("tokens_per_list", 1000), "stored")
        self.run_list(["solo", "solo", "split"], (), True, True, (), pace)
        if how == "call off":
            asking = tuple(self.flock.asks[id].asked.job for id in self.asks("budget"))
            self.call("stored", lambda _: [Cancelled(asking)])
        else:
            self.reply(self.asks("budget"), how, "stored")
        self.nothing_is_left_undecided()

    @precondition(lambda self: self.posted("request"))
    @rule(which=anything, approve_first=st.booleans(), pace=paces)
    def revise(self, which, approve_first, pace):
        if approve_first:
            self.reply(self.asks("output"), "y", "settled")
        id = pick(self.posted("request"), which).id
        self.call(pace, lambda context: revisions.revise(context, id, "Shorter, hush.")[0])

    @rule(
        first=st.none() | paces,
        which=st.just(0) | anything,
        to=st.sampled_from([None, None, "conspiracy", "Ash", "Rook"]),
        pace=paces,
    )
    def follow_up(self, first, which, to, pace):
        if first:
            self.request("attic", "Rook", (), first)
        chat = (post for post in self.posted("deliver", "request", "ask_owner") if post.nest == "attic")
        if about := pick(chat, which):
            self.post(pace, nest="attic", text="And then, hush?", kind="request", to=to, refers_to=about.id)

    @rule(text=st.sampled_from(["Say hush.", "hush " * 700, None]), pace=paces)
    def add_or_remove_a_note(self, text, pace):
        if text:
            self.call(pace, lambda context: notes.add(context, NewNote(text))[0])
        else:
            self.call(pace, lambda context: notes.remove(context, pick(self.flock.notes, 0) or "")[0])

    @rule(change=st.sampled_from([(name, each) for name in LIMITS for each in LIMITS[name]]), pace=paces)
    def change_a_limit(self, change, pace):
        self.call(pace, lambda _: limits.change(self.world.settings, dict([change])))

    @rule(which=anything, word=st.sampled_from(["y", "n", "r hush"]), pace=paces)
    def answer_anything_ever_asked(self, which, word, pace):
        ids = [
            p.id if p.kind == "ask_owner" else f"review-{p.id}" for p in self.posted("ask_owner", "request")
        ]
        self.call(pace, lambda context: inbox.answer(context, [pick(ids, which) or ""], word)[0])

    @rule(verb=st.sampled_from(["reinstate", "retain", "retire"]), crow=crows, pace=paces)
    def rule_on(self, verb, crow, pace):
        self.post(pace, text=f"{verb} {crow}")

    @precondition(lambda self: any(crow.quarantined for crow in self.flock.roster()))
    @rule(which=anything, words=st.sampled_from(NEAR_MISSES), pace=paces)
    def nearly_rule(self, which, words, pace):
        crow = pick((crow for crow in self.flock.roster() if crow.quarantined), which)
        self.post(pace, text=words.format(crow.name))

    @rule(order=st.sampled_from(ORDERS), pace=paces)
    def order(self, order, pace):
        self.post(pace, text=order, to="Boss")

    @rule(name=st.just("ELM"), pace=paces)
    def enrol(self, name, pace):
        wish = Enrolment(name, ("attic", "lobby"), persona="hush")
        self.call(pace, lambda context: [enrolment.enrol(context, wish, name)])

    @precondition(lambda self: self.flock.jobs)
    @rule(which=anything, what=st.sampled_from(["cancel", "pause"]), pace=paces)
    def interrupt(self, which, what, pace):
        cancelled = Cancelled((pick(self.flock.jobs, which),))
        self.call(pace, lambda _: [cancelled if what == "cancel" else Paused(not self.flock.paused)])

    # Crows

    def posted(self, *kinds):
        return [post for post in self.witness.posts.values() if post.kind in kinds]

    def speak(self, pace, crow, about, **fields):
        caller = crow if crow in OUTSIDERS else "owner"
        self.post(pace, caller, about.nest, **{"author": crow, "refers_to": about.id} | fields)

    @precondition(lambda self: self.posted("request"))
    @rule(crow=crows, which=anything, kind=st.sampled_from(["deliver", "claim", "request"]), pace=paces)
    def volunteer(self, crow, which, kind, pace):
        text = "And how many more, hush?" if kind == "request" else self.world.words()
        self.speak(pace, crow, pick(self.posted("request"), which), text=text, kind=kind)

    def open_attempts(self):
        jobs = [job for job in self.flock.jobs.values() if job.stage == "flying"]
        return [
            (job, n) for job in jobs for n, each in enumerate(job.attempts) if each.crow and not each.work
        ]

    @precondition(open_attempts)
    @rule(which=anything, how=st.sampled_from(["deliver", "give up", "by id", "excuse"]), pace=paces)
    def end_an_attempt(self, which, how, pace):
        job, index = pick(self.open_attempts(), which)
        crow = job.attempts[index].crow
        if how == "give up" and crow in OUTSIDERS:
            self.call(pace, lambda _: [GaveUp(job.id, crow, job.attempt_id(index), "It crashed, hush.")])
        elif how == "by id" and crow in OUTSIDERS:  # as the agents' API does
            work, id = Post(text=self.world.words(), kind="deliver", refers_to=job.id), job.attempt_id(index)
            self.call(
                pace, lambda context: [replace(posts.admit(context, crow, job.nest, work, id), about=None)]
            )
        else:
            self.speak(
                pace, crow, job, text=EXCUSE if how == "excuse" else self.world.words(), kind="deliver"
            )

    # Coding agents, as the owner's command runs them

    @rule(items=st.integers(1, 3), yes=st.booleans(), again=st.booleans(), ends=endings, pace=paces)
    def run_a_backlog(self, items, yes, again, ends, pace):
        text = "".join(f"- Fix hush {number}\n" for number in range(items))
        order = ListOrder(
            text=text, key="hush.md", crows=("Ash",), yes=yes, again=again, repository=REPOSITORY
        )
        self.list_order = order
        self.send_list(order, "settled")
        self.reply(self.asks("plan"), "y", "settled")
        for end in ends:
            self.work_in_a_checkout(0, end, pace)
            self.land_a_change(0, end != "conflicts", pace)

    @rule(which=anything, end=st.sampled_from(ENDINGS), pace=paces)
    def work_in_a_checkout(self, which, end, pace):
        coding = (
            each for each in self.open_attempts() if self.flock.repository(each[0], self.flock.crow("Ash"))
        )
        if not (found := pick(coding, which)):
            return
        job, id = found[0], found[0].attempt_id(found[1])
        checks = (Ran("hush", end not in ("fails", "lies"), "It printed hush."),)
        change = Change(REPOSITORY, f"{len(self.world.log):040x}", "hush", "hush.py", "+hush", checks)
        change = replace(change, own_edits="test_hush.py" * (end == "edits"))
        run = AgentRun(checks, ("hush",), change=None if end == "nothing" else change)
        self.call("stored", lambda _: [AgentRan(job.id, "Ash", id, run)])
        said = self.world.words() + " All tests pass." * (end == "lies")
        work = Post(text=said, kind="deliver", refers_to=job.id)
        self.call(
            pace, lambda context: [replace(posts.admit(context, "Ash", job.nest, work, id), about=None)]
        )

    def landing(self):
        return [job for job in self.flock.jobs.values() if job.stage == "landing" and not job.landed]

    @rule(which=anything, fits=st.booleans(), pace=paces)
    def land_a_change(self, which, fits, pace):
        if job := pick(self.landing(), which):
            problem = "" if fits and job.change.passed else "A conflict in hush.py."
            self.call(pace, lambda _: [ChangeLanded(job.id, job.change.commit, problem)])

    @rule(
        crow=st.sampled_from(OUTSIDERS),
        trick=st.sampled_from(
            [{"kind": "flag"}, {"author": "owner"}, {"author": "hush"}, {"to": "Sentry"}, {}]
        ),
        times=st.sampled_from([1, 3]),
        pace=paces,
    )
    def play_the_owner(self, crow, trick, times, pace):
        for _ in range(times):
            self.post(pace, crow, text="reinstate Ash", **trick)

    @rule(crow=st.sampled_from(OUTSIDERS))
    def slip_in_a_last_word(self, crow):
        """The gateway admits a post just before the Sentry's quarantine is stored."""
        self.play_the_owner(crow, {"kind": "flag"}, 3, "stored")
        self.world.think("sentry")
        self.post("unstored", crow, text="One more thing, hush.")
        self.world.store("sentry")

    # The services, the log and the clock

    @precondition(lambda self: self.flock.flying)
    @rule(which=anything, luck=lucks, pace=paces)
    def land(self, which, luck, pace):
        self.world.land(pick(self.flock.flying, which), luck)
        self.go_on(pace)

    @rule(service=services, step=st.sampled_from(["think", "store", "restart"]))
    def step(self, service, step):
        getattr(self.world, step)(service)

    @rule(which=anything)
    def repeat_a_record(self, which):
        writer, body = pick(self.world.log, which)
        self.world.store(writer)  # or its compare-and-set would fail, and it would decide again
        self.world.append(writer, body)

    @precondition(lambda self: self.flock.flying)
    @rule(which=anything)
    def land_after_being_written_off(self, which):
        late = self.flock.flights[pick(self.flock.flying, which)].lose(None, "Its runner woke up.")
        self.world.runner += 1
        self.world.settle()
        self.world.report(late)

    @rule(seconds=st.sampled_from([1, 130, 700]), runner_dies=st.booleans())
    def wait(self, seconds, runner_dies):
        self.world.now += seconds
        self.world.runner += runner_dies
        self.snapshot = freeze(self.flock)

    @rule(pace=paces)
    def cross_midnight(self, pace):
        tomorrow = date.fromtimestamp(self.world.now) + timedelta(days=1)
        self.world.now = datetime.combine(tomorrow, time()).timestamp()
        self.go_on(pace)

    # What must hold

    @rule()
    def nothing_is_left_undecided(self):
        """What a service notes down, and a text that it lacked, never make it miss a step."""
        self.world.settle()
        self.world.now += 1
        self.world.settle()
        for service in THINKERS:
            left = decide(self.world.fresh_rules(service), self.flock, self.flock.jobs, self.world.now)
            assert left == [], left
        self.witness.accounts.check_that_no_job_waits_unasked()

    @invariant()
    def nobodys_words_are_in_the_log_or_the_state(self):
        records, self.searched = self.world.log[self.searched :], len(self.world.log)
        for data in (*(body for _, body in records), msgspec.json.encode(self.flock)):
            assert PRIVATE.encode() not in data.lower()

    @invariant()
    def only_a_change_that_passed_is_accepted_unasked(self):
        for job in self.flock.jobs.values():
            if job.accepted and not job.accepted.reviewed and job.stage == "landing":
                assert job.change.passed and not job.change.own_edits

    @invariant()
    def nothing_has_raised(self):
        for record in self.complaints.buffer:
            raise AssertionError(record.getMessage()) from record.exc_info[1]

    @invariant()
    def nests_hold_crows_by_their_own_names(self):
        roster = {crow.name for crow in self.flock.roster()}
        assert all(nest.members.keys() <= roster for nest in self.flock.nests.values())

    @invariant()
    def no_feed_shows_work_that_has_not_passed(self):
        for nest in ("attic", "lobby"):
            feed = feeds.as_crow_sees(
                self.flock, self.world.archive, "Ash", self.world.archive.messages(nest, 0, 1000)
            )
            for words in quotes([message for message in feed if message.author != "Ash"]):
                assert self.witness.band_of(words) in PASSED, f"4: {words} is in Ash's feed"

    def teardown(self):
        with self.stack:
            if self.world and not sys.exception():
                self.check_replay()
                self.nothing_is_left_undecided()
                self.check_everything_can_finish()
                self.nobodys_words_are_in_the_log_or_the_state()
                self.check_the_archive_holds_words_in_one_table()
                self.nothing_has_raised()

    def check_replay(self):
        with otherwise(*OTHERWISE):
            again = replayed(self.world.log)
        assert again == thaw(freeze(self.flock)) == self.flock
        assert "texts" not in vars(again), "the fold read a text"
        earlier = thaw(self.snapshot)
        assert replayed(self.world.log[earlier.position :], earlier) == self.flock

    def check_the_archive_holds_words_in_one_table(self):
        db = self.world.db
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        holding = [name for name in tables if PRIVATE in repr(db.execute(f"SELECT * FROM {name}").fetchall())]
        assert holding == ["texts"]

    def check_everything_can_finish(self):
        """With a willing owner and willing crows, only a refusal or a lack of crows holds a job up."""
        flock = self.flock
        self.call("flown", lambda _: [Paused(False)])
        for _ in range(300):
            self.world.now += 130
            self.world.settle(fly=True)
            if shut_out := next((crow for crow in flock.roster() if crow.quarantined), None):
                self.rule_on("reinstate", shut_out.name, "flown")
            elif flock.asks:
                self.answer(0, "y", "flown")
            elif self.landing():
                self.land_a_change(0, True, "flown")
            elif job := next((job for job in flock.jobs.values() if flock.awaited(job)), None):
                self.speak("flown", flock.awaited(job)[0], job, text=self.world.words(), kind="deliver")
                if job.stalled:
                    self.call("flown", lambda _: [Cancelled((job.id,))])  # noqa: B023  (called at once)
            elif any(job.lacks == "money" for job in flock.jobs.values()):
                self.cross_midnight("flown")
            else:
                break
        else:
            raise AssertionError(f"The owner is never done: {flock.asks}")
        assert [job for job in flock.jobs.values() if not (job.stalled or job.awaits)] == []
        self.witness.accounts.check_that_no_job_waits_unasked()
        self.call("flown", lambda _: [Cancelled(tuple(flock.jobs))])
        left = [flock.jobs, flock.budgets, flock.flights, flock.unjudged, flock.asks, flock.opinions]
        left += [flock.sent_lists]
        left += [*flock.commands.values(), *flock.queues, *(crow.jobs for crow in flock.crows.values())]
        assert not any(left)
        self.witness.check_that_doubts_reached_the_owner()
        assert all(run.committed == run.spent and not run.busy for run in flock.runs.values())


if "HYPOTHESIS_SEED" in os.environ:
    seed(int(os.environ["HYPOTHESIS_SEED"]))(AnyOrder)

TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(
    max_examples=int(os.environ.get("HYPOTHESIS_EXAMPLES", 100)),
    stateful_step_count=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
