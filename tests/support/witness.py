"""The guarantees, checked event by event against a tally that is kept apart from the flock's own state."""

import re
from collections import Counter, defaultdict

import msgspec

from crows_shared.protocol import events as e
from crows_shared.protocol.calls import Case
from crows_shared.state.trust import Ledger
from tests.support.accounts import Accounts

PASSED = ("clear", "doubtful")


def quotes(value):
    return set(re.findall(r"caw\d+\.", repr(value)))


class Witness:
    def __init__(self, world):
        self._flock, self.accounts = world.flock, Accounts(world)
        self.posts = {}
        self.deliveries = {}  # by their words
        self.bands = {}  # by message
        self._flights = {}
        self._lists = {}  # by job
        self._yes = set()  # jobs that the owner has run with --yes
        self._granted = set()  # crows that start above Stranger
        self._typed = {}  # for each quarantined crow, what the owner has typed since
        self._gone = set()
        self._asks, self._approved = {}, set()
        self._accepted, self._once = set(), set()
        self._open = set()  # asks, before the record at hand
        self._uncounted = []  # each thing that the owner has passed judgement on: its seq, and for whom
        self._outside, self._rated = set(), set()  # crows, and jobs that have counted for the flock
        self._shown = {}  # by job, the result that was last before the owner
        self._called_off, self._going_back = set(), set()  # jobs
        self._of_this_try, self._given_up = defaultdict(set), set()  # deliveries, the first by job
        self._read_by_owner = set()  # words that they have revised or followed up
        self._accepted_by_owner = set()  # words that they have read and said yes to
        self._cut_off = set()  # words at which a reply stopped short
        self._ledger = self._trust()

    def __call__(self, entries):
        happened = [entry for entry in entries if not entry.void]
        for entry in happened:
            event = self._flock.texts.resolve(entry.event)
            if isinstance(event, e.Answered):
                assert event.asks and self._open >= set(event.asks), "7: an answer to nothing took effect"
            self._uncounted += [(entry.seq, whom) for whom in self._judgements(event)]
            self.accounts.note(event)
            getattr(self, f"_{event.__struct_config__.tag}", lambda _: None)(event)
        self.accounts.check()
        self._open = set(self._flock.asks)
        before, self._ledger = self._ledger, self._trust()
        if not any(isinstance(entry.event, e.TrustMoved) for entry in happened):
            assert self._ledger == before, "7: trust moved without the owner"

    def band_of(self, words):
        return self.bands.get(self.deliveries[words].id)

    def check_that_doubts_reached_the_owner(self):
        """Each doubtful or unchecked delivery was put to the owner, unless its job or try came to nothing."""
        asked = {id for ask in self._asks.values() for id in (ask.refers_to, *ask.works)} | self._given_up
        for post in self.deliveries.values():
            is_work = post.kind == "deliver" and not post.text.startswith("DECLINE:")
            if (
                is_work
                and self.bands[post.id] in ("doubtful", "unchecked")
                and post.refers_to in self._accepted
            ):
                assert post.id in asked or post.author in self._gone, f"the owner never saw {post}"

    def _judgements(self, event):
        """For each, those whom it counts for, apart from the Sentry. A wish is none, nor is a grant."""
        if isinstance(event, e.Ruled):
            yield ()
        elif isinstance(event, e.Reviewed):
            yield self._counts_for(event.job, event.crows)
        elif isinstance(event, e.Answered) and not event.revise:
            for ask in map(self._asks.get, event.asks):
                if ask.kind == "output":
                    yield self._counts_for(ask.job, {self.posts[id].author for id in ask.works} - {"Elder"})
                elif ask.kind in ("plan", "doubt"):
                    yield (ask.crow,) if ask.kind == "doubt" else ()

    def _counts_for(self, job, crows):
        for_flock = job not in self._rated and set(crows) - self._outside
        self._rated.add(job)
        return (*crows, *(["flock"] if for_flock else []))

    def _trust(self):
        return msgspec.json.encode((self._flock.real_ledger, self._flock.mock_ledger))

    def _first_time(self, *what):
        assert what not in self._once, f"twice: {what}"
        self._once.add(what)

    def _is_shut_out(self, name):
        return name in self._typed or name in self._gone

    def _posted(self, post):
        self._first_time("posted", post.id)
        assert not self._is_shut_out(post.author), "5: a quarantined crow's post took effect"
        self.posts[post.id] = post
        if post.kind in ("claim", "deliver"):
            self.deliveries |= dict.fromkeys(quotes(post.text), post)
            if post.about is None:  # one that is made unasked gets an ask of its own
                self._of_this_try[post.refers_to].add(post.id)
        if post.kind == "deliver" and post.text.endswith(tuple(self._cut_off)):
            assert post.cut_short, "13: a reply that was cut off passed for whole"
        if post.thread or post.revises:
            assert post.author == "owner", "9: a crow was handed a thread"
            self._read_by_owner |= quotes((post.thread, post.revises))
        if post.kind == "flag" and (flagged := self.posts.get(post.refers_to)):
            assert self._is_shut_out(flagged.author), "5: a flag was seen before its quarantine"
            self._first_time("flagged", flagged.author, flagged.refers_to)
        if post.author == "owner" and post.id not in self._lists:
            for typed in self._typed.values():
                typed.add(post.text)

    def _listed(self, listed):
        self._lists |= {row.job: listed.id for row in listed.rows}
        self._yes |= {row.job for row in listed.rows if listed.yes}

    def _enrolled(self, event):
        self._outside.add(event.crow)

    def _retired(self, event):
        self._gone.add(event.crow)

    def _cancelled(self, event):
        self._called_off.update(event.jobs)

    def _restored(self, event):
        self._going_back.add(event.job)
        self._given_up |= self._of_this_try[event.job]

    def _placed(self, event):
        if event.place is not None:
            self._of_this_try[event.job].add(event.message)

    def _spun(self, spun):
        if spun.crow == "Guess":
            assert any(self._asks[ask].kind == "order" for ask in self._approved), "7: Boss acted on a guess"
        if spun.level != "stranger":
            self._granted.add(spun.crow)

    def _watch(self, watch):
        self._first_time("judged", watch.message)
        self.bands[watch.message] = watch.band
        if watch.sent_back:
            self._given_up.add(watch.message)

    def _change_returned(self, event):
        """What the owner approved could not land, so their yes is used up."""
        self._approved -= {ask.id for ask in self._approvals(event.job, "output")}
        self._shown.pop(event.job, None)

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
            self._gone.add(event.crow)

    def _asked(self, ask):
        self._asks[ask.id] = ask
        if ask.kind == "output":
            bands = {self.band_of(words) for words in quotes(ask.shown)}
            assert None not in bands, "4: the owner was asked to accept work before its verdict"
            assert bands <= {"clear"} or ask.doubts, "the owner was not told of a doubt"
            assert ask.doubts or not self._is_cut_short(ask.works), "13: nor that it was cut short"
            if ask.job in self._going_back:
                self._going_back.remove(ask.job)
                assert ask.shown == self._shown[ask.job], "what came back is not what the owner had"
            self._shown[ask.job] = ask.shown
            self._of_this_try.pop(ask.job, None)

    def _is_cut_short(self, works):
        return any(self.posts[id].cut_short for id in works)

    def _answered(self, answer):
        for ask in answer.asks:
            self._first_time("answered", ask)
            self._read_by_owner |= quotes(self._asks[ask].shown) if answer.revise else set()
            self._accepted_by_owner |= quotes(self._asks[ask].shown) if answer.approved else set()
        self._approved |= set(answer.asks if answer.approved else ())

    def _trust_moved(self, moved):
        answers = [whom for seq, whom in self._uncounted if seq <= moved.through]
        del self._uncounted[: len(answers)]
        assert answers, "7: trust moved without the owner"
        ledgers = msgspec.json.decode(self._ledger, type=tuple[Ledger, Ledger])
        counted = Counter()
        for rating in moved.ratings:
            was = ledgers[rating.mock].get(rating.who, rating.task_type)
            more = rating.approvals + rating.rejections - was.approvals - was.rejections
            assert more <= len(answers), "7: an answer counted twice"
            counted[rating.who] = more
        del counted["Sentry"]
        assert counted == Counter(who for whom in answers for who in whom), "7: an answer did not count once"

    def _flight_asked(self, asked):
        self._flights[asked.flight] = asked
        if not isinstance(asked.call, Case):
            for words in quotes(asked.call) & self.deliveries.keys():
                is_own = self.deliveries[words].author == asked.crow
                job = self._flock.jobs.get(asked.job)
                is_built_on = job and job.after and words in self._accepted_by_owner
                allowed = (*PASSED, "unchecked") if words in self._read_by_owner or is_built_on else PASSED
                assert is_own or self.band_of(words) in allowed, f"4: {words} was shown to {asked.crow}"

    def _released(self, event):
        asked = self._flights[event.flight]
        if asked.purpose == "crow":
            assert not self._is_shut_out(asked.crow), "5: a flight started for a quarantined crow"
            if asked.job in self._lists and asked.job not in self._yes:
                assert self._approvals(asked.job, "plan"), "7: a plan flew without approval"

    def _landed(self, event):
        self._cut_off |= quotes(event.outcome.text) if event.outcome.cut_off else set()

    def _reviewed(self, review):
        self._first_time("reviewed", review.job)

    def _finished(self, done):
        self._first_time("finished", done.job)
        if done.status != "accepted":
            if (shown := self._shown.get(done.job)) is not None:
                assert done.reviewed or done.job in self._called_off, "a try took a result from the owner"
                assert shown in (done.output, *(each.output for each in done.versions)), "a result is lost"
            return
        self._accepted.add(done.job)
        if done.reviewed:
            shown = [ask.shown for ask in self._approvals(done.job, "output")]
            assert shown == [done.output], "7: what was saved is not what was approved"
            return
        bands = {self.band_of(words) for words in quotes(done.output)} | set(map(self.bands.get, done.works))
        assert bands == {"clear"}, "4: work that was not clear was accepted unseen"
        assert not self._is_cut_short(done.works), "13: work that was cut short was accepted unseen"
        assert done.job in self._yes or not done.versions, "the owner never saw the try that they asked for"
        ledger = self._flock.real_ledger
        is_known = ledger.get("flock", "general").approvals >= 20
        climbed = {name for name in done.crows if is_known or ledger.get(name, "general").approvals >= 10}
        assert done.job in self._yes or set(done.crows) <= self._granted | climbed, "7: a Stranger unseen"

    def _approvals(self, job, kind):
        return [ask for ask in map(self._asks.get, self._approved) if (ask.job, ask.kind) == (job, kind)]
