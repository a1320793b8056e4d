"""A long fault run, with its figures: `python -m bench.faults --seed 1 --faults 200 [--cluster]`.

It exits with 1 if a guarantee was violated, and then keeps every process's log and the store.
"""

import argparse
import asyncio
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from crows_cli import nats_binary
from crows_shared import settings
from tests.support.faults import checker, sabotage
from tests.support.faults.evidence import CAP, ITEM_BUDGET, LIST_BUDGET
from tests.support.faults.run import AN_OUTAGE, run, schedule


def tally(things):
    return ", ".join(f"{count:,} {name}" for name, count in sorted(Counter(things).items())) or "none"


def figures(evidence):
    log, calls, trips = evidence.log, evidence.calls, evidence.log.trips()
    items, lists = evidence.billed()
    posts = evidence.sent("note", "request", "delivery")
    lost = [trip.landed for trip in trips if trip.landed.get("lost")]
    charged = sum(trip.landed.get("tokens", 0) for trip in trips)
    return {
        "Faults": tally(fault.harm for _, fault in evidence.struck),
        "Records in the log": f"{log.length:,}",
        "Texts named, and unreadable": f"{len(log.named):,}, {len(log.unreadable)}",
        "Collections, and records too late for one": f"{len(log.of('forgotten'))}, {log.too_late}",
        "Posts acknowledged": f"{len({sent.reply['id'] for sent in posts if sent.status == 201}):,}",
        "Lists, jobs": f"{len(log.of('listed'))}, {len(log.items())}",
        "Jobs closed": tally(ending["status"] for ending in log.of("finished")),
        "Their modes": tally(ending["mode"] or "unplanned" for ending in log.of("finished")),
        "Times that a provider was found slow or down": sum(e["state"] != "up" for e in log.of("paced")),
        "Answers stored": len(log.of("answered")),
        "Actions asked, and run": f"{len(log.grouped('action_asked', 'id'))}, {len(evidence.mailed)}",
        "Their endings": tally(found[0]["state"] for found in log.grouped("action_ended", "id").values()),
        "Quarantines": len(log.quarantines()),
        "Posts tried from quarantine": len(evidence.sent("probe")),
        "Model calls": f"{len(calls):,}",
        "Flights": f"{len(trips):,}, of which {len(lost)} were lost or handed back",
        f"Most calls at once (cap {CAP})": max(len(checker.within_reach(evidence, call)) for call in calls),
        "With those a frozen runner left open": max(len(call.alongside) + 1 for call in calls),
        f"Most billed to an item ({ITEM_BUDGET:,} and grants)": f"{max(items.values()):,}",
        f"Most billed to a list ({LIST_BUDGET:,} and grants)": f"{max(lists.values()):,}",
        "Grants": sum(any(offer) for _, offer in evidence.grants()),
        "Tokens billed, charged": f"{sum(items.values()):,}, {charged:,}",
        "From killing NATS to the next record": _outages(evidence),
        "Processes that exited by themselves": len(evidence.exits),
    }


def _outages(evidence):
    kills = [when for when, fault in evidence.struck if (fault.harm, fault.target) == ("kill", "nats")]
    stored = [event.stored for event in evidence.log.events]
    waits = [next((at for at in stored if at > kill + 0.1), stored[-1]) - kill for kill in kills]
    return (
        f"median {statistics.median(waits):.1f} s, most {max(waits):.1f} s, of {len(waits)}" if waits else "-"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--cluster", action="store_true", help="three NATS nodes; faults hit the leader")
    parser.add_argument("--sabotage", action="store_true", help="break every guarantee on purpose")
    args = parser.parse_args()
    os.environ["CROWS_NATS_SERVER"] = str(nats_binary.find(settings.load()))
    folder, began = Path(tempfile.mkdtemp(prefix="crows-faults-")), time.monotonic()
    print(f"Logs are in {folder}.", file=sys.stderr)

    def report(line):
        print(f"{time.monotonic() - began:5.0f} s  fault {line}", file=sys.stderr)

    options = {"launcher": [sabotage.__file__]} if args.sabotage else {}
    faults = schedule(args.seed, args.faults, args.cluster) + [AN_OUTAGE] * args.sabotage
    evidence = asyncio.run(run(folder, args.seed, faults, args.cluster, report=report, **options))
    found = checker.violations(evidence)
    for life, last_words in evidence.exits:
        print(f"{life} exited: {last_words}", file=sys.stderr)
    for number, violation in found:
        print(f"Guarantee {number}: {violation}")
    summary = {"Seconds": round(time.monotonic() - began), "Violations": len(found)}
    for name, value in (figures(evidence) | summary).items():
        print(f"| {name} | {value} |")
    if not found:
        shutil.rmtree(folder)
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
