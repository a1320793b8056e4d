"""The services' policy, set otherwise than it is released."""

import sys
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from crows_sentry.watch import Watcher
from crows_shared.policy.ladder import Ladder

OTHERWISE = {
    "streak_to_rise": lambda ladder, who: 1,
    "MOST_HITS": 1,
    "HIT_WINDOW": 0,
    "MOST_LOSSES": 1,
    "MOST_BREAKS": 1,
    "MOST_REVISIONS": 0,
    "DIVERGENT": 0.95,
    "HISTORY_CHARACTERS": 0,
    "EARLIER_LINES": 1,
    "is_from_files": lambda flock, job, shown: False,
    "_is_from_files": lambda *_: False,
    "DISPENSABLE": (),
}


@contextmanager
def otherwise(*names):
    """As if the source had been edited: in every module that has the name, imported or its own."""
    modules = [module for name, module in sys.modules.items() if name.startswith("crows_")]
    with ExitStack() as stack:
        for name in names:
            holders = [each for each in (Ladder, Watcher, *modules) if name in vars(each)]
            assert holders, f"{name} is gone"
            for holder in holders:
                stack.enter_context(patch.object(holder, name, OTHERWISE[name]))
        yield
