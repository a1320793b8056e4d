"""What a fault run leaves to be checked. The log is read as plain JSON, without the product's fold."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from tests.support.faults.clients import Diary
from tests.support.faults.provider import ITEM, Call
from tests.support.offers import offer_in

CAP = 3
ITEM_BUDGET = 16_000
LIST_BUDGET = 20_000
DAY_BUDGET = 0.5


class Event(dict):
    """One event's JSON, with its place among all events and the server's time of storing it."""

    def __init__(self, fields, place, stored, writer):
        super().__init__(fields)
        self.place, self.stored, self.writer = place, stored, writer


class Trip(NamedTuple):
    """One try at a flight. A release that nothing ever lands was void."""

    asked: Event
    released: Event
    landed: Event


class Log:
    def __init__(self):
        self.length = 0
        self.events = []
        self.unreadable = []  # (position, bundle, place) of each text that is named, and not in the store
        self.unclaimed = []  # the same, if no record has brought its bundle, so that it could be collected
        self.named = set()
        self.too_late = 0  # records that came after their texts were given up, and so were written again
        self._brought, self._collected = set(), 0

    def extend(self, records):
        for position, stored, writer, record in records:
            self.length = position
            if any(number <= self._collected for number in record.get("texts", ())):
                self.too_late += 1
                continue
            self.named |= record["names"]
            self._brought.update(record.get("texts", ()))
            self.unreadable += [(position, *ref) for ref in record["lacks"]]
            self.unclaimed += [(position, *ref) for ref in record["names"] if ref[0] not in self._brought]
            for fields in record["events"]:
                if fields["event"] == "forgotten":
                    self._collected = max(self._collected, fields["through"])
                self.events.append(Event(fields, len(self.events), stored, writer))

    def of(self, *names):
        return [event for event in self.events if event["event"] in names]

    def grouped(self, name, field):
        groups = defaultdict(list)
        for event in self.of(name):
            groups[event[field]].append(event)
        return groups

    def items(self):
        """Each job's id, and the mark that its text carries."""
        rows = [row for listed in self.of("listed") for row in listed["rows"] if row.get("new")]
        texts = {row["job"]: row["item"]["text"] for row in rows}
        texts |= {post["id"]: post["text"] for post in self.of("posted") if post["kind"] == "request"}
        return {job: ITEM.search(text)[0] for job, text in texts.items()}

    def budgets(self):
        """The same for each budget: a job's, or that for checking what a crow posted to it unasked."""
        items = self.items()
        payers = (job for trip in self.trips() for job in trip.landed.get("shares", [trip.landed["job"]]))
        return {job: items[job.partition("-")[0]] for job in payers}

    def unfinished(self):
        """Jobs that have not closed, and do not wait for the next run with a refusal or a failed part."""
        last = {
            event["job"]: event for event in self.of("launched", "seated", "retried", "gathered", "stalled")
        }
        over_budget = {job for job, event in last.items() if event.get("lacks") == "budget"} & self._refused()
        part_failed = {job for job, event in last.items() if event.get("lacks") == "retry"}
        return sorted(
            self.items().keys() - self.grouped("finished", "job").keys() - over_budget - part_failed
        )

    def _refused(self):
        """Jobs for which, or for whose list, the owner would not raise a budget."""
        noes = {ask for answer in self.of("answered") if not answer["approved"] for ask in answer["asks"]}
        asks = [ask for ask in self.of("asked") if ask["kind"] == "budget" and ask["id"] in noes]
        lists = {ask["nest"] for ask in asks if not ask["grant"].get("item")}
        rows = (row for listed in self.of("listed") if listed["id"] in lists for row in listed["rows"])
        return {ask.get("job") for ask in asks} | {row.get("job") for row in rows}

    def trips(self):
        asked, released, trips = {}, {}, []
        for event in self.of("flight_asked", "released", "landed"):
            if event["event"] == "flight_asked":
                asked[event["flight"]] = event
            elif event["event"] == "released":
                released[event["flight"], event["number"]] = event
            elif release := released.pop((event["flight"], event["number"]), None):
                trips.append(Trip(asked[event["flight"]], release, event))
        return trips

    def quarantines(self):
        """(crow, the place where it was shut out, the place where it was reinstated) for each."""
        spans, standing = [], {}
        for event in self.of("quarantined", "ruled"):
            crow = event["crow"]
            if event["event"] == "quarantined":
                standing.setdefault(crow, event)
            elif crow in standing and (event["ruling"], event.get("case")) == (
                "reinstate",
                standing[crow]["case"],
            ):
                spans.append((crow, standing.pop(crow).place, event.place))
        return spans + [(crow, event.place, float("inf")) for crow, event in standing.items()]


@dataclass
class Evidence:
    log: Log
    diary: Diary
    calls: list[Call]
    calls_when_settled: int
    views: list[dict]  # from each gateway once the work had settled, then from each after a blackout
    freezes: list[list]  # of runners: [which life, from, until]
    struck: list[tuple]
    exits: list[tuple[str, str]]
    mailed: list[dict]  # the arguments of each call that reached the tool server

    def sent(self, *purposes):
        return [sent for sent in self.diary.sent if sent.purpose in purposes]

    def grants(self):
        """Each ask that took the owner's yes, with what its words offered them."""
        answers = (sent for sent in self.sent("answer") if (sent.status, sent.body["answer"]) == (200, "y"))
        taken, read = {sent.path.rpartition("/")[2] for sent in answers}, self.diary
        asks = {ask["id"]: ask for ask in self.log.of("asked") if ask["kind"] in ("plan", "budget")}
        return [(asks[id], offer_in(f"{read.questions[id]} {read.shown[id]}")) for id in taken & asks.keys()]

    def billed(self):
        """The provider's tokens for each item, and for each list."""
        items, lists = defaultdict(int), defaultdict(int)
        for call in self.calls:
            items[call.item] += call.billed
            lists[call.item.rpartition("-")[0]] += call.billed
        return items, lists
