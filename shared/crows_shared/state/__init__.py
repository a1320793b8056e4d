"""What is live in the flock. Only `crows_shared.state.fold` changes it; services read it and decide.

It holds the roster and whatever is open. What has closed is dropped, and lives on in the gateway's archive.
"""

from crows_shared.state.conditions import Condition
from crows_shared.state.flights import Flight, JobBudget, Run
from crows_shared.state.flock import Flock, OpenAsk, OwnerCommand, Unjudged
from crows_shared.state.jobs import Job, Seat, Work
from crows_shared.state.roster import Crow, Nest, Requester

__all__ = [
    "Condition",
    "Crow",
    "Flight",
    "Flock",
    "Job",
    "JobBudget",
    "Nest",
    "OpenAsk",
    "OwnerCommand",
    "Requester",
    "Run",
    "Seat",
    "Unjudged",
    "Work",
]
