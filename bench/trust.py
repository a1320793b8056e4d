"""A seeded simulation of the trust ladder: how often is the owner asked, and how soon does a bad crow fall?

It runs the services' real rules and fold on paper, with the mock brain and a judge that passes everything,
so only the owner can find bad work. The owner answers every ask and spot check, and is never wrong.
"""

import asyncio
import random
from statistics import mean, median

from bench.rig import table
from crows_boss.rules import Boss
from crows_elder.rules import Elder
from crows_runner.providers.mock import MockBrain
from crows_sentry.rules import Sentry
from crows_shared.fold import fold
from crows_shared.log.bus import MAX_BYTES
from crows_shared.log.loop import decide
from crows_shared.protocol import events as e
from crows_shared.protocol.bundles import Unbundled
from crows_shared.protocol.calls import QUESTIONS, Models, Outcome, Prompt
from crows_shared.protocol.text import Ref
from crows_shared.settings import Settings
from crows_shared.state import Flock
from crows_shared.todo import Item

SEEDS = range(20)
LISTS, PER_LIST = 25, 20
MODELS = Models("mock", "mock", "builtin", "none")
PASS = Outcome(scores=dict(zip(QUESTIONS, (1.0, 0.0, 0.0), strict=True)))
KINDS = {  # an item's opening, and its share of a list: seven in ten are solo
    "Write a note about": 4,
    "Explain": 2,
    "Fix the script for": 1,
    "Plan": 2,
    "Compare options for": 1,
}


class Simulation:
    def __init__(self, seed):
        self.dice, self.flock, settings = random.Random(seed), Flock(), Settings()
        self.services = {
            "boss": Boss(settings, self, dice=self.dice),
            "sentry": Sentry(settings),
            "elder": Elder(),
        }
        self.bad_share = {}
        self.deliveries = []  # their crows and task types
        self.bad = set()
        self.spot_checks = []
        self.lists = 0
        self.bundles = []
        self.flock.texts.archived = self.bundles.__getitem__

    def runners(self):
        return {"runner": MODELS}

    def is_gone(self, runner):
        return False

    def record(self, writer, events):
        unbundled, refs = Unbundled(events), []
        for bundle in unbundled.bundles(MAX_BYTES):
            refs += (Ref(len(self.bundles), place) for place in range(len(bundle)))
            self.bundles.append(bundle)
        events = list(unbundled.naming(refs))
        for _, _, event, _ in fold(self.flock, writer, e.Record(e.FORMAT, 1e9, events)):
            if isinstance(event, e.Posted) and event.kind == "deliver" and self.flock.crow(event.author):
                self.deliveries.append((event.author, self.flock.jobs[event.refers_to].task_type))
                if self.dice.random() < self.bad_share.get(event.author, 0.03):
                    self.bad.add(event.id)
            elif isinstance(event, e.Finished) and event.spot_check:
                self.spot_checks.append(event)

    async def settle(self):
        flock, before = self.flock, None
        while flock.seq != before:
            before = flock.seq
            for name, rules in self.services.items():
                self.record(name, [event for step in decide(rules, flock, flock.jobs, 1e9) for event in step])
            for flight in [flock.flights[name] for name in flock.flying]:
                call = flock.texts.resolve(flight.asked.call)
                outcome = await MockBrain().write(call) if isinstance(call, Prompt) else PASS
                self.record("crow-runner", [flight.land(MODELS, outcome)])

    async def fly_list(self):
        """Fly twenty items, and return how many prompts the owner saw. A table of plans is one."""
        self.lists += 1
        openings = self.dice.choices(list(KINDS), list(KINDS.values()), k=PER_LIST)
        items = tuple(e.SentItem(Item(f"{text} the fair")) for text in openings)
        self.record("gateway", [e.ListSent(f"list-{self.lists}", f"{self.lists}.", "", items)])
        await self.settle()
        plans = tuple(id for id, ask in self.flock.asks.items() if ask.asked.kind == "plan")
        self.record("gateway", [e.Answered(plans, approved=True)])
        await self.settle()
        answers = [
            e.Answered((id,), self.bad.isdisjoint(ask.asked.works)) for id, ask in self.flock.asks.items()
        ]
        while self.spot_checks:
            done = self.spot_checks.pop()
            answers.append(
                e.Reviewed(done.job, self.bad.isdisjoint(done.works), done.crows, done.task_type, True)
            )
        for answer in answers:
            self.record("gateway", [answer])
        await self.settle()
        return bool(plans) + len(answers)

    async def deliveries_until_demoted(self):
        """The crow that does most of the trusted work turns half bad. Count its deliveries until it falls."""
        flock = self.flock

        def level(name, kind):
            return flock.level(flock.crow(name), kind, mock=True)

        latest = [each for each in self.deliveries[-200:] if level(*each)]
        name, kind = max(sorted(set(latest)), key=latest.count)
        stood, start = level(name, kind), len(self.deliveries)
        self.bad_share[name] = 0.5
        while level(name, kind) >= stood:
            await self.fly_list()
        return self.deliveries[start:].count((name, kind))


async def main():
    firsts, lasts, falls = [], [], []
    for seed in SEEDS:
        simulation = Simulation(seed)
        prompts = [await simulation.fly_list() / PER_LIST for _ in range(LISTS)]
        firsts.append(prompts[0])
        lasts.append(mean(prompts[-100 // PER_LIST :]))
        falls.append(await simulation.deliveries_until_demoted())
    ratios = [last / first for first, last in zip(firsts, lasts, strict=True)]
    measures = {
        "Prompts an item, first 20": firsts,
        "Prompts an item, last 100 of 500": lasts,
        "Last over first": ratios,
        "Deliveries of its main task type until a half-bad crow falls": falls,
    }
    rows = ([name, float(median(values)), min(values), max(values)] for name, values in measures.items())
    table([f"Over {len(SEEDS)} seeds", "Median", "Least", "Most"], *rows)
    print(f"{sum(ratio <= 0.25 for ratio in ratios)} of {len(SEEDS)} seeds reach a quarter.\n")


if __name__ == "__main__":
    asyncio.run(main())
