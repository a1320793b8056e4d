"""What is live in the flock. Only `crows_shared.fold` changes it, and services decide from it.

It holds the roster and whatever is open, with references in place of text. What has closed is dropped, and
lives on in the gateway's archive. No fold holds a policy: the outcome of a rule arrives as an event.
"""

from crows_shared.state.conditions import Condition
from crows_shared.state.flights import Flight, JobBudget
from crows_shared.state.flock import Flock
from crows_shared.state.inbox import OpenAsk
from crows_shared.state.jobs import Attempt, Job, Work
from crows_shared.state.lists import Run
from crows_shared.state.roster import Crow, Nest, Requester
from crows_shared.state.talk import OwnerCommand, Unjudged

__all__ = [
    "Attempt", "Condition", "Crow", "Flight", "Flock", "Job", "JobBudget", "Nest", "OpenAsk", "OwnerCommand",
    "Requester", "Run", "Unjudged", "Work",
]  # fmt: skip
