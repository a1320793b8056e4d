"""The witness's books: the cap, the budgets and the day's money, raised only by what the owner read."""

from collections import Counter
from datetime import date

from pytest import approx

from tests.support.offers import offer_in

DAY = "the day"
ROUNDING = 1e-9


def offer(ask):
    return offer_in(f"{ask.text}\n{ask.shown}")


class Accounts:
    """An account is a request's, a list's since its latest run, or the day's."""

    def __init__(self, world):
        self._world = world
        self._changes = []  # (the length of the log, a changed limit)
        self._spent, self._granted = Counter(), Counter()  # by account
        self._lists = {}  # by job
        self._all = {}  # by list, whether it was last sent with `all`
        self._flights, self._in_the_air = {}, {}  # by flight
        self._day = ""
        self._asks = {}
        self._with_owner = set()  # jobs whose result is
        self._refused = set()  # (account, job), until the owner asks for that job again
        # Since anything last flew or changed: budget asks, the accounts granted, and those asked about again.
        self._asked_since_change, self._just_granted, self._asked_in_vain = set(), set(), set()
        self._refused_today = False

    def note(self, event):
        tag = event.__struct_config__.tag
        if tag in ("released", "limited", "listed", "note_added", "day_begun"):
            self._asked_since_change, self._just_granted, self._asked_in_vain = set(), set(), set()
        getattr(self, f"_on_{tag}", lambda _: None)(event)

    def check(self):
        flock = self._world.flock
        granted = {id: each.granted for id, each in (flock.budgets | flock.runs).items()}
        for account, amount in (granted | {DAY: flock.today.granted}).items():
            if account in flock.jobs or account not in flock.budgets:
                assert amount == approx(self._granted[account]), f"3: {account} was not raised as shown"
        asked = self._asked_about()
        assert len(asked) == len(set(asked)), "one budget is asked about twice at once"
        assert not self._asked_in_vain, "the owner is asked again, and their yes did nothing"

    def check_that_no_job_waits_unasked(self):
        """Once the services are silent, work that is short waits on an open ask, or on the owner's no."""
        asked = set(self._asked_about())
        for job in self._world.flock.jobs.values():
            if job.lacks == "money":
                assert DAY in asked or self._refused_today, f"{job.id} waits for money, and nobody is asked"
            elif job.lacks == "budget" and not asked & {job.id, job.nest}:
                assert self._refused & {(job.id, job.id), (job.nest, job.id)}, f"{job.id} waits unasked"
                assert not job.before, "a refusal keeps a finished result from the owner"

    def _asked_about(self):
        asks = map(self._asks.get, self._world.flock.asks)
        return [self._account(ask) for ask in asks if ask.kind == "budget"]

    def _limit(self, name):
        """As Boss last knew it. A change cannot call back what had already been decided."""
        known = self._world.read_up_to["boss"]
        changes = [each.value for at, each in self._changes if each.name == name and at <= known]
        return changes[-1] if changes else getattr(self._world.settings, name)

    def _account(self, ask):
        return DAY if not ask.job else ask.job if offer(ask).item else ask.nest

    def _on_limited(self, event):
        self._changes.append((len(self._world.log), event))

    def _on_day_begun(self, event):
        today = date.fromtimestamp(self._world.now).isoformat()
        assert self._day < event.day <= today, "3: the day's money was counted afresh on the same day"
        self._day, self._refused_today = event.day, False
        self._spent[DAY] = self._granted[DAY] = 0

    def _on_list_sent(self, sent):
        self._all[sent.id] = sent.all

    def _on_listed(self, listed):
        self._lists |= {row.job: listed.id for row in listed.rows}
        self._spent[listed.id] = 0
        self._granted[listed.id] = self._all[listed.id] * len(listed.rows) * self._limit("tokens_per_item")
        self._forget_refusals({row.job for row in listed.rows})

    def _forget_refusals(self, jobs):
        self._refused = {(account, job) for account, job in self._refused if job not in jobs}

    def _on_asked(self, ask):
        self._asks[ask.id] = ask
        if ask.kind == "output":
            self._with_owner.add(ask.job)
            self._forget_refusals({ask.job})
        elif ask.kind == "budget" and not ask.job:
            left = self._limit("dollars_per_day") + self._granted[DAY] - self._spent[DAY]
            assert left + offer(ask).dollars > 0, "the owner is asked for less than the day is overdrawn"
        elif ask.kind == "budget":
            account = self._account(ask)
            assert (account, ask.job) not in self._refused, "the owner is asked again after a no"
            self._asked_since_change.add(ask.id)
            if account in self._just_granted:
                self._asked_in_vain.add(account)

    def _on_contested(self, event):
        self._with_owner.discard(event.job)

    _on_retried = _on_contested

    def _on_answered(self, answer):
        for ask in map(self._asks.get, answer.asks):
            if ask.kind == "output":
                self._with_owner.discard(ask.job)
            elif ask.kind in ("plan", "budget") and answer.approved and not answer.solo:
                self._grant(ask)
            elif ask.kind == "budget":
                self._refuse(self._account(ask))

    def _grant(self, ask):
        item, run, dollars = offer(ask)
        self._granted[ask.job] = max(self._granted[ask.job], item)
        self._granted[ask.nest] += run
        self._granted[DAY] += dollars
        if ask.id in self._asked_since_change:
            self._just_granted.add(self._account(ask))

    def _refuse(self, account):
        if account == DAY:
            self._refused_today = True
            return
        jobs = {job for job, run in self._lists.items() if run == account} - self._with_owner
        self._refused |= {(account, job) for job in jobs or [account]}

    def _on_flight_asked(self, asked):
        self._flights[asked.flight] = asked

    def _on_released(self, event):
        """Each flight is counted at its most until it lands, and never lands for more."""
        shares = (asked := self._flights[event.flight]).split(event.reserved)
        assert sum(shares.values()) == event.reserved
        held = shares | {DAY: event.dollars}
        limits = {job: max(self._limit("tokens_per_item"), self._granted[job]) for job in shares}
        limits[DAY] = self._limit("dollars_per_day") + self._granted[DAY]
        if run := self._lists.get(asked.job):
            held[run], limits[run] = event.reserved, self._limit("tokens_per_list") + self._granted[run]
        self._in_the_air[event.flight, event.number] = held
        assert len(self._in_the_air) <= self._limit("flock_cap"), "2: over the cap"
        for account, limit in limits.items():
            most = self._spent[account] + sum(each.get(account, 0) for each in self._in_the_air.values())
            assert not held[account] or most <= limit + ROUNDING, f"3: {account} may pass its budget"

    def _on_landed(self, event):
        assert sum(event.charges.values()) == event.tokens
        for account, held in self._in_the_air.pop((event.flight, event.number)).items():
            cost = event.dollars if account == DAY else event.charges.get(account, event.tokens)
            assert cost <= held + ROUNDING, f"3: a flight cost {account} more than was held for it"
            self._spent[account] += cost
