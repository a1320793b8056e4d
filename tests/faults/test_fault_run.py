"""A short fault run, and proof that its checker can fail. bench/faults.py makes the long ones."""

import pytest

from tests.faults import checker, sabotage
from tests.faults.run import DECK, run, schedule

pytestmark = pytest.mark.timeout(400)


def test_a_seed_fixes_the_schedule_and_each_harm_meets_each_target():
    faults = schedule(7, len(DECK))
    assert faults == schedule(7, len(DECK)) != schedule(8, len(DECK))
    assert sorted((fault.harm, fault.target) for fault in faults) == sorted(DECK)


async def test_the_guarantees_hold_through_every_kind_of_fault(tmp_path):
    evidence = await run(tmp_path, seed=1, faults=schedule(1, len(DECK), gap=1))
    assert checker.violations(evidence) == []
    # There was something to check.
    assert any(ending["status"] == "accepted" for ending in evidence.log.of("finished"))
    assert any(sent.status == 201 for sent in evidence.sent("note"))
    assert evidence.log.of("answered")
    assert evidence.log.quarantines()


async def test_the_checker_catches_a_flock_that_breaks_each_guarantee(tmp_path):
    evidence = await run(tmp_path, seed=1, faults=[], launcher=[sabotage.__file__])
    assert {number for number, _ in checker.violations(evidence)} == {1, 2, 3, 4, 5, 6, 7}
