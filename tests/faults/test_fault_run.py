"""A short fault run, and proof that its checker can fail. bench/faults.py makes the long ones."""

from copy import deepcopy

import pytest

from tests.support.faults import checker, sabotage
from tests.support.faults.evidence import CAP, Event
from tests.support.faults.provider import SECRET
from tests.support.faults.run import AN_OUTAGE, DECK, run, schedule

pytestmark = pytest.mark.timeout(400)


def test_a_seed_fixes_the_schedule_and_each_harm_meets_each_target():
    faults = schedule(7, len(DECK))
    assert faults == schedule(7, len(DECK)) != schedule(8, len(DECK))
    assert sorted((fault.harm, fault.target) for fault in faults) == sorted(DECK)


def brisk(fault):
    """Only a runner's freeze has to outlast Boss's patience."""
    if fault.harm == "freeze":
        return fault._replace(seconds={"crow-runner": 11, "nats": 6}.get(fault.target, 2))
    return fault._replace(seconds=fault.seconds / 2)


def lose_a_post(evidence):
    acknowledged = next(sent for sent in evidence.sent("note") if sent.status == 201)
    evidence.log.events = [e for e in evidence.log.events if e.get("id") != acknowledged.reply["id"]]


def accept_twice(evidence):
    events = evidence.log.events
    events.append(Event(evidence.log.of("finished")[0], len(events), events[-1].stored, "boss"))


def forget_a_quarantine(evidence):
    for crow in evidence.views[-1]["crows"]["crows"]:
        crow["quarantined"] = False


def send_a_file_again(evidence):
    runs = next(runs for runs in evidence.log.grouped("listed", "id").values() if len(runs) > 1)
    for call in evidence.calls[-CAP - 1 :]:
        call.secrets, call.began = SECRET.findall(repr(runs[0])), runs[1].stored + 1


def name_a_stray_bundle(evidence):
    record = {"events": [], "names": {(10**9, 0)}, "lacks": set()}
    evidence.log.extend([(evidence.log.length + 1, 0, "boss", record)])


def spend_ungranted(evidence):
    granted = tuple(ask["id"] for ask, _ in evidence.grants())
    evidence.diary.sent = [sent for sent in evidence.diary.sent if not sent.path.endswith(granted)]


def grant_more_than_was_shown(evidence):
    next(ask for ask, offer in evidence.grants() if offer.run)["grant"]["run"] += 1


def act_twice(evidence):
    evidence.mailed.append(evidence.mailed[0])


TAMPERINGS = {
    act_twice: "ran 2 times",
    spend_ungranted: "of 20,000 tokens",
    grant_more_than_was_shown: "and granted",
    name_a_stray_bundle: "which no record has brought",
    send_a_file_again: "after a run that did not attach it",
    lose_a_post: "was acknowledged, and is lost",
    accept_twice: "ended 2 times",
    forget_a_quarantine: "in quarantine, and a gateway []",
}


async def test_the_guarantees_hold_through_every_kind_of_fault(tmp_path):
    evidence = await run(tmp_path, seed=1, faults=map(brisk, schedule(1, len(DECK), gap=1)))
    assert checker.violations(evidence) == []
    # There was something to check.
    assert any(ending["status"] == "accepted" for ending in evidence.log.of("finished"))
    assert any(sent.status == 201 for sent in evidence.sent("note"))
    assert evidence.log.of("answered")
    assert evidence.log.quarantines()
    assert any(offer.dollars for _, offer in evidence.grants())
    # And the checker would have seen it go wrong.
    spend_ungranted(tampered := deepcopy(evidence))
    assert list(checker.the_days_money_holds(tampered))
    for tamper, complaint in TAMPERINGS.items():
        tamper(tampered := deepcopy(evidence))
        assert any(complaint in found for _, found in checker.violations(tampered))


async def test_the_checker_catches_a_flock_that_breaks_each_guarantee(tmp_path):
    evidence = await run(tmp_path, seed=1, faults=[AN_OUTAGE], launcher=[sabotage.__file__])
    found = checker.violations(evidence)
    assert {number for number, _ in found} == {1, 2, 3, 4, 5, 6, 7, 9, 10, 11}
    for complaint in ("is stored 2 times", "which cannot be read", "of 20,000 tokens"):  # not just its number
        assert any(complaint in violation for _, violation in found)
