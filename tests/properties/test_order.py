"""The same guarantees when every list is a chain, and that no item flies before its prerequisite."""

import os
import re

from hypothesis import settings
from hypothesis.stateful import invariant
from msgspec.structs import replace

from tests.properties import test_guarantees


class Chains(test_guarantees.AnyOrder):
    def send_list(self, order, pace):
        first, *rest = re.split(r"(?m)(?<=\n)(?=- )", order.text.replace("- ", "- [ ] "))
        linked = (each.replace("hush", "hush (after: the previous item)", 1) for each in rest[1:])
        super().send_list(replace(order, text="".join([first, *rest[:1], *linked])), pace)

    @invariant()
    def no_item_flies_before_its_prerequisites_are_accepted(self):
        for job in self.flock.jobs.values():
            assert job.awaits <= self.flock.jobs.keys()
            for id in job.after if job.round else ():
                assert id not in self.flock.jobs
            if job.round and job.after:
                assert job.prerequisites and not any(each.unmet for each in job.prerequisites)


TestChains = Chains.TestCase
TestChains.settings = settings(
    test_guarantees.TestAnyOrder.settings, max_examples=int(os.environ.get("HYPOTHESIS_EXAMPLES", 20))
)
