"""Flights, and the budgets that they are paid from."""

from msgspec import Struct
from msgspec.structs import replace

from crows_shared.protocol.bands import is_sound
from crows_shared.protocol.calls import Case, Models, Outcome, Price, Prompt
from crows_shared.protocol.events import FlightAsked, Landed, Purpose, StoredCall
from crows_shared.protocol.text import Text
from crows_shared.protocol.web import SEARCH_DOLLARS

RANKS: dict[Purpose, int] = {"check": 0, "errand": 1, "compare": 2, "merge": 2, "crow": 4, "triage": 5}
STARTED_CROW_RANK = 3
"""Flights wait by rank, and in order of asking within one. Begun work goes before new work."""

MOST_TOKENS = 10**8
LONGEST_REPLY = 100_000
MOST_CALLS = 20
LONGEST_CALL, LONGEST_GRANTED_CALL = 16_000, 100_000
LONGEST_VERBATIM = 700_000
"""Bytes. It holds the thinking of the highest effort, and fits one message of the text store."""


class Flight(Struct, omit_defaults=True):
    asked: FlightAsked
    rank: int
    number: int = 0  # of its latest try
    losses: int = 0  # tries that took off and were never heard of again
    breaks: int = 0  # tries that timed out or broke off while its provider was answering
    last_error: Text = ""
    released: int = 0  # the seq of its latest release
    runner: str = ""  # while in the air
    reserved: int = 0
    dollars: float = 0
    outcome: Outcome[Text] | None = None  # once landed, until whoever asked has used it
    abandoned: bool = False  # in the air, but nobody wants the result
    saw_forgotten: bool = False  # and its call held a text that has been forgotten since

    def land(self, models: Models | None, outcome: Outcome, lost: bool = False) -> Landed:
        """The event that ends this try. What the provider did not meter is charged in full."""
        asked, outcome = self.asked, _vetted(self.asked.call, outcome)
        if models and not outcome.model:
            outcome = replace(
                outcome, model=models.model if isinstance(asked.call, Prompt) else models.judge_model
            )
        tokens, dollars = self.reserved, self.dollars
        if not outcome.unmetered:
            tokens = outcome.input_tokens + outcome.output_tokens
            dollars = self.price(models).of_call(outcome) + outcome.searches * SEARCH_DOLLARS
        landed = Landed(
            asked.flight, self.number, asked.job, asked.purpose, outcome, tokens, asked.crow, lost, dollars
        )
        return replace(landed, shares=asked.split(tokens)) if asked.shares else landed

    def price(self, models: Models | None) -> Price:
        if models is None:
            return Price()
        if not isinstance(call := self.asked.call, Prompt):
            return models.judge_price
        return models.small_price if call.purpose in ("triage", "order") else models.price

    def lose(self, models: Models | None, why: str, took_off: bool = True) -> Landed:
        return self.land(models, Outcome(error=why, unmetered=took_off), lost=True)


def _vetted(call: StoredCall, outcome: Outcome) -> Outcome:
    """Nonsense from any brain or judge is a failure, and stays out of the log.

    The log would otherwise store NaN as null, which reads as an abstention.
    """
    if not all(0 <= tokens < MOST_TOKENS for tokens in (outcome.input_tokens, outcome.output_tokens)):
        outcome = replace(outcome, input_tokens=0, output_tokens=0, unmetered=True)
    if outcome.cached_tokens + outcome.stored_tokens > outcome.input_tokens:
        outcome = replace(outcome, cached_tokens=0, stored_tokens=0)
    if len(outcome.text) > LONGEST_REPLY:
        outcome = replace(outcome, text="", error=f"The reply ran past {LONGEST_REPLY:,} characters.")
    if (outcome.calls or outcome.paused) and not outcome.error:
        if not (fault := _fault_in_calls(call, outcome)):
            return outcome
        outcome = replace(outcome, text="", cut_off=False, error=fault)
    if outcome.calls or outcome.verbatim:
        outcome = replace(outcome, calls=(), verbatim="", paused=False)
    if outcome.error:
        return outcome
    if isinstance(call, Prompt) and not outcome.text.strip():
        return replace(outcome, error="The reply was empty.")
    if (isinstance(call, Case) and not is_sound(outcome.scores or {})) or not 0 <= (
        outcome.divergence or 0
    ) <= 1:
        return replace(outcome, scores=None, divergence=None, error="The judge's verdict was incomplete.")
    return outcome


def _fault_in_calls(call: StoredCall, outcome: Outcome) -> str:
    """Why none of a reply's tool calls may run. The text before a call is no answer, so the flight fails."""
    if not isinstance(call, Prompt) or not (call.tools or call.granted or call.web) or call.last:
        return "The model called a tool when it had to answer."
    if outcome.cut_off:
        return "The reply was cut off in a tool call."
    if len(outcome.calls) > MOST_CALLS:
        return f"The model made {len(outcome.calls):,} tool calls at once, and the most is {MOST_CALLS}."
    longest = LONGEST_GRANTED_CALL if call.granted else LONGEST_CALL
    if any(len(each.id + each.name + each.arguments) > longest for each in outcome.calls):
        return f"A tool call ran past {longest:,} characters."
    if len(outcome.verbatim.encode()) > LONGEST_VERBATIM:
        if outcome.browsing:
            return f"What it read on the web ran past {LONGEST_VERBATIM:,} bytes. Attach a long PDF instead."
        return f"The thinking before a tool call ran past {LONGEST_VERBATIM:,} bytes. Lower CROWS_EFFORT."
    return ""


class JobBudget(Struct, omit_defaults=True, gc=False):
    """One request's tokens. It lasts while its job, a flight or an unjudged message uses it."""

    run: str = ""
    spent: int = 0
    reserved: int = 0  # by flights in the air
    hold: int = 0  # what the round under way may bring `spent` up to
    granted: int = 0  # the owner has raised its limit to this
    woken: int = 0  # the seq at which the owner last asked for this work
    users: set[str] = set()

    @property
    def committed(self) -> int:
        return max(self.hold, self.spent + self.reserved)
