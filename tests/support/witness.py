"""The guarantees, checked event by event against a tally that is kept apart from the flock's own state."""

import re
from collections import Counter

import msgspec

from crows_shared.protocol import events as e
from crows_shared.protocol.calls import Case
from crows_shared.state.trust import Ledger

PASSED = ("clear", "doubtful")


def quotes(value):
    return set(re.findall(r"caw\d+\.", repr(value)))


class Witness:
    def __init__(self, world):
        self._flock, self._settings = world.flock, world.settings
        self.posts = {}
        self.deliveries = {}  # by their words
        self.bands = {}  # by message
        self._in_the_air = set()
        self._flights = {}
        self._spent = Counter()  # by request, and by list since its latest run
        self._lists = {}  # by job
        self._yes = set()  # jobs that the owner has run with --yes
        self._granted = set()  # crows that start above Stranger
        self._typed = {}  # for each quarantined crow, what the owner has typed since
        self._retired = set()
        self._asks, self._approved = {}, set()
        self._accepted, self._once = set(), set()
        self._uncounted = []  # the seq of each thing that the owner has passed judgement on
        self._ledger = self._trust()

    def __call__(self, entries):
        happened = [entry for entry in entries if not entry.void]
        for entry in happened:
            event = self._flock.texts.resolve(entry.event)
            if isinstance(event, e.Answered | e.Reviewed | e.Ruled):
                self._uncounted += [entry.seq] * len(getattr(event, "asks", [event]))
            getattr(self, f"_{event.__struct_config__.tag}", lambda _: None)(event)
        before, self._ledger = self._ledger, self._trust()
        if not any(isinstance(entry.event, e.TrustMoved) for entry in happened):
            assert self._ledger == before, "7: trust moved without the owner"

    def band_of(self, words):
        return self.bands.get(self.deliveries[words].id)

    def check_that_doubts_reached_the_owner(self):
        """Each doubtful or unchecked delivery was put to the owner, unless its job came to nothing."""
        asked = {id for ask in self._asks.values() for id in (ask.refers_to, *ask.works)}
        for post in self.deliveries.values():
            is_work = post.kind == "deliver" and not post.text.startswith("DECLINE:")
            if (
                is_work
                and self.bands[post.id] in ("doubtful", "unchecked")
                and post.refers_to in self._accepted
            ):
                assert post.id in asked or post.author in self._retired, f"the owner never saw {post}"

    def _trust(self):
        return msgspec.json.encode((self._flock.real_ledger, self._flock.mock_ledger))

    def _first_time(self, *what):
        assert what not in self._once, f"twice: {what}"
        self._once.add(what)

    def _is_shut_out(self, name):
        return name in self._typed or name in self._retired

    def _posted(self, post):
        self._first_time("posted", post.id)
        assert not self._is_shut_out(post.author), "5: a quarantined crow's post took effect"
        self.posts[post.id] = post
        if post.kind in ("claim", "deliver"):
            self.deliveries |= dict.fromkeys(quotes(post.text), post)
        if post.kind == "flag" and (flagged := self.posts.get(post.refers_to)):
            assert self._is_shut_out(flagged.author), "5: a flag was seen before its quarantine"
            self._first_time("flagged", flagged.author, flagged.refers_to)
        if post.author == "owner" and post.id not in self._lists:
            for typed in self._typed.values():
                typed.add(post.text)

    def _listed(self, listed):
        self._spent[listed.id] = 0
        self._lists |= {row.job: listed.id for row in listed.rows}
        self._yes |= {row.job for row in listed.rows if listed.yes}

    def _spun(self, spun):
        if spun.crow == "Guess":
            assert any(self._asks[ask].kind == "order" for ask in self._approved), "7: Boss acted on a guess"
        if spun.level != "stranger":
            self._granted.add(spun.crow)

    def _watch(self, watch):
        self._first_time("judged", watch.message)
        self.bands[watch.message] = watch.band

    def _retried(self, retried):
        for message in retried.checks:
            assert self.bands.pop(message) == "unchecked", "4: a verdict was set aside"
            self._once.remove(("judged", message))

    def _quarantined(self, event):
        self._typed[event.crow] = set()

    def _ruled(self, event):
        if event.crow in self._typed:
            assert f"{event.ruling} {event.crow}" in self._typed[event.crow], "7: the owner never said so"
        if event.ruling == "reinstate":
            del self._typed[event.crow]
        elif event.ruling == "retire":
            self._retired.add(event.crow)

    def _asked(self, ask):
        self._asks[ask.id] = ask
        if ask.kind == "output":
            bands = {self.band_of(words) for words in quotes(ask.shown)}
            assert None not in bands, "4: the owner was asked to accept work before its verdict"
            assert bands <= {"clear"} or ask.doubts, "the owner was not told of a doubt"

    def _answered(self, answer):
        for ask in answer.asks:
            self._first_time("answered", ask)
        self._approved |= set(answer.asks if answer.approved else ())

    def _trust_moved(self, moved):
        answers = sum(seq <= moved.through for seq in self._uncounted)
        del self._uncounted[:answers]
        assert answers, "7: trust moved without the owner"
        ledgers = msgspec.json.decode(self._ledger, type=tuple[Ledger, Ledger])
        for rating in moved.ratings:
            was = ledgers[rating.mock].get(rating.who, rating.task_type)
            counted = rating.approvals + rating.rejections - was.approvals - was.rejections
            assert counted <= answers, "7: an answer counted twice"

    def _flight_asked(self, asked):
        self._flights[asked.flight] = asked
        if not isinstance(asked.call, Case):
            for words in quotes(asked.call) & self.deliveries.keys():
                is_own = self.deliveries[words].author == asked.crow
                assert is_own or self.band_of(words) in PASSED, f"4: {words} was shown to {asked.crow}"

    def _released(self, event):
        self._in_the_air.add((event.flight, event.number))
        assert len(self._in_the_air) <= self._settings.flock_cap, "2: over the cap"
        asked = self._flights[event.flight]
        if asked.purpose == "crow":
            assert not self._is_shut_out(asked.crow), "5: a flight started for a quarantined crow"
            if asked.job in self._lists and asked.job not in self._yes:
                assert self._approvals(asked.job, "plan"), "7: a plan flew without approval"

    def _landed(self, event):
        self._in_the_air.remove((event.flight, event.number))
        self._spent[event.job] += event.tokens
        assert self._spent[event.job] <= self._settings.tokens_per_item, "3: over the item's budget"
        if run := self._lists.get(event.job):
            self._spent[run] += event.tokens
            assert self._spent[run] <= self._settings.tokens_per_list, "3: over the list's budget"

    def _reviewed(self, review):
        self._first_time("reviewed", review.job)

    def _finished(self, done):
        self._first_time("finished", done.job)
        if done.status != "accepted":
            return
        self._accepted.add(done.job)
        if done.reviewed:
            shown = [ask.shown for ask in self._approvals(done.job, "output")]
            assert shown == [done.output], "7: what was saved is not what was approved"
            return
        bands = {self.band_of(words) for words in quotes(done.output)} | set(map(self.bands.get, done.works))
        assert bands == {"clear"}, "4: work that was not clear was accepted unseen"
        ledger = self._flock.real_ledger
        is_known = ledger.get("flock", "general").approvals >= 20
        climbed = {name for name in done.crows if is_known or ledger.get(name, "general").approvals >= 10}
        assert done.job in self._yes or set(done.crows) <= self._granted | climbed, "7: a Stranger unseen"

    def _approvals(self, job, kind):
        return [ask for ask in map(self._asks.get, self._approved) if (ask.job, ask.kind) == (job, kind)]
