"""Flights, and the purses that they are paid from."""

from msgspec import Struct
from msgspec.structs import replace

from crows_shared.calls import Minds, Outcome, Prompt
from crows_shared.events import FlightAsked, Landed, Purpose

RANKS: dict[Purpose, int] = {"check": 0, "compare": 1, "merge": 1, "errand": 1, "crow": 3, "triage": 4}
STARTED_CROW_RANK = 2
"""Flights are released by rank, and in order of asking within one. Begun work goes before new work."""


class Flight(Struct, omit_defaults=True):
    asked: FlightAsked
    rank: int
    attempt: int = 0
    runner: str = ""  # while in the air
    reserved: int = 0
    outcome: Outcome | None = None  # once landed, until whoever asked has used it
    abandoned: bool = False  # in the air, but nobody wants the result

    def land(self, minds: Minds | None, outcome: Outcome, lost: bool = False) -> Landed:
        """The event that ends this attempt. What the provider did not meter is charged in full."""
        asked = self.asked
        if minds and not outcome.model:
            outcome = replace(
                outcome, model=minds.model if isinstance(asked.call, Prompt) else minds.judge_model
            )
        tokens = self.reserved if outcome.unmetered else outcome.input_tokens + outcome.output_tokens
        return Landed(asked.flight, self.attempt, asked.job, asked.purpose, outcome, tokens, asked.crow, lost)

    def lose(self, minds: Minds | None, why: str, took_off: bool = True) -> Landed:
        return self.land(minds, Outcome(error=why, unmetered=took_off), lost=True)


class Purse(Struct, omit_defaults=True):
    """One request's tokens. It lasts while its job, a flight or an unjudged message uses it."""

    run: str = ""
    spent: int = 0
    reserved: int = 0  # by flights in the air
    hold: int = 0  # what the round under way may bring `spent` up to
    woken: int = 0  # the seq at which the owner last asked for this work
    users: set[str] = set()

    @property
    def committed(self) -> int:
        return max(self.hold, self.spent + self.reserved)


class Run(Struct, omit_defaults=True):
    """The latest run of a list. Its id is also the name of its nest."""

    id: str
    crows: tuple[str, ...] = ()
    spent: int = 0
    committed: int = 0  # spent, reserved or held
    jobs: set[str] = set()  # still open
    busy: set[str] = set()  # of those, the ones that can go on without the owner
    trouble: str = ""  # a provider's refusal that no retry will cure
