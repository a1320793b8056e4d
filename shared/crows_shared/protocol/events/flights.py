"""Model calls, and how their providers are doing."""

from collections.abc import Collection
from typing import Literal

from msgspec import field

from crows_shared.protocol.calls import Case, Comparison, Models, Outcome, Prompt
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.text import Text

Purpose = Literal["check", "compare", "merge", "errand", "crow", "triage"]
"""`errand` is the public name of a flight for one of the owner's commands."""
Availability = Literal["up", "slow", "down"]
StoredCall = Prompt[Text] | Case[Text] | Comparison[Text]


class Equipped(Event, frozen=True, tag="equipped"):
    """The runners' brain or judge changed."""

    models: Models = field(name="minds")


class FlightAsked(Event, frozen=True, tag="flight_asked"):
    """A service wants a model call. It is paid from the budget of `job`, a request or other message."""

    flight: str
    job: str
    purpose: Purpose
    call: StoredCall
    crow: str = ""
    # For a triage of several jobs, `job` first: how many parts of its cost each pays.
    shares: dict[str, int] = field(default_factory=dict)

    @property
    def jobs(self) -> Collection[str]:
        return self.shares or (self.job,)

    def split(self, tokens: int) -> dict[str, int]:
        """By budget. Dealt out in turn, so that fewer tokens in all are never more for anybody."""
        if not self.shares:
            return {self.job: tokens}
        rounds, rest = divmod(tokens, sum(self.shares.values()))
        dealt = {}
        for job, parts in self.shares.items():
            dealt[job], rest = rounds * parts + min(rest, parts), max(0, rest - parts)
        return dealt


class Released(Event, frozen=True, tag="released"):
    """Boss gave a flight one of the slots, a runner and its reservation. Each try has a higher `number`."""

    flight: str
    number: int
    runner: str
    reserved: int
    dollars: float = 0  # the most that those tokens can cost


class Landed(Event, frozen=True, tag="landed"):
    """A flight ended, and is charged `tokens`. If it was `lost` or met a setback, it queues again."""

    flight: str
    number: int
    job: str
    purpose: Purpose
    outcome: Outcome[Text]
    tokens: int = 0
    crow: str = ""
    lost: bool = False
    dollars: float = 0
    shares: dict[str, int] = field(default_factory=dict)  # of `tokens`, if several jobs pay

    @property
    def charges(self) -> dict[str, int]:
        return self.shares or {self.job: self.tokens}


class Grounded(Event, frozen=True, tag="grounded"):
    """Boss will not release a flight: it does not fit the budget, or has had its tries."""

    flight: str
    why: Text


class Paced(Event, frozen=True, tag="paced"):
    """Boss found a provider or an outside crow up, slow or down. It gets no work for `wait` seconds."""

    who: str
    state: Availability
    wait: float = 0
    gap: float = 0  # seconds between two calls, to stay under a rate limit
    lasting: bool = False  # long enough to be worth a notification


class ClockSetBack(Event, frozen=True, tag="clock_set_back"):
    """The clock is behind the log's. Every timer that starts in the future starts now instead."""
