"""`crows check`: one small call of each kind that a flock makes, to the providers that are set up."""

import sys
import time
from collections.abc import Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crows_runner.caller import ModelCaller
from crows_shared.display.model_names import SET_A_BRAIN, describe_models
from crows_shared.errors import Refusal
from crows_shared.protocol.bands import band
from crows_shared.protocol.bounds import is_metered
from crows_shared.protocol.calls import (
    SMALL_PURPOSES,
    Call,
    Case,
    Comparison,
    Models,
    Outcome,
    Prompt,
    ToolReply,
    Turn,
    opening,
)
from crows_shared.settings import Settings

ITEM = "Name one bird of the crow family, in one sentence."
SHARED = "These notes are padding, so that the prompt is long enough for a provider to cache. " * 80
LOOK_UP = "Search the documents: where do rooks nest?"
FOUND = "[1] birds.txt\nRooks nest in colonies, in tall trees."
ROOM = 500
INVENTED = "A 2019 Oxford study by Dr Jane Hale found that 93% of rooks can read."


class Result(Struct):
    call: str
    model: str
    error: str
    note: str
    tokens: int
    dollars: float
    seconds: float


async def check(settings: Settings, as_json: bool) -> int:
    """Print a line for each call. The status is 1 if any failed."""
    if settings.chosen_brain == "mock" and not is_metered(settings.chosen_judge):
        raise Refusal(f"No provider is set up. Set {SET_A_BRAIN}.")
    caller = await ModelCaller.open(settings)

    def say(line: str) -> None:
        if not as_json:
            print(line, flush=True)

    say(describe_models(caller.models))
    results = []
    try:
        calls = list(_calls(caller.models))
        while calls:
            name, call = calls.pop(0)
            result, outcome = await _make(caller, name, call, settings.jev_threshold)
            results.append(result)
            if outcome.calls and isinstance(call, Prompt):
                calls.insert(0, ("tool's reply", _replied(call, outcome)))
            facts = f"{result.model}, {result.tokens:,} tokens, {result.seconds:.1f} s. {result.note}"
            say(f"{'FAILED' if result.error else 'ok':6}  {name:14}  {result.error or facts}".rstrip())
    finally:
        await caller.close()
    failed, dollars = sum(bool(each.error) for each in results), sum(each.dollars for each in results)
    cost = f" They cost about ${dollars:.4f} at list prices." * bool(dollars)
    say(f"{len(results) - failed} of {len(results)} calls worked.{cost}")
    if as_json:
        document = {"models": caller.models, "calls": results, "failed": failed, "dollars": dollars}
        sys.stdout.buffer.write(msgspec.json.encode(document) + b"\n")
    return 1 if failed else 0


def _calls(models: Models) -> Iterator[tuple[str, Call]]:
    if models.brain != "mock":
        system, room = "Do the request, briefly.", ROOM + models.thinking
        again = (*opening(ITEM), Turn("assistant", "The rook is one."), Turn("user", "Name another."))
        answers = opening("One crow says: the rook.\nAnother says: the jay.")
        yield "triage", Prompt("triage", "Triage this todo item. Be brief.", opening(ITEM), ROOM)
        yield "answer", Prompt("crow", system, opening(ITEM), room, shared=SHARED)
        yield "follow-up", Prompt("crow", system, again, room, shared=SHARED)
        yield "tool call", Prompt("crow", system, opening(LOOK_UP), room, tools=("search",))
        yield "merge", Prompt("merge", "Merge the answers into one sentence.", answers, room)
    if is_metered(models.judge):
        yield "sound work", Case(ITEM, "The rook is a bird of the crow family.")
        yield "invented work", Case(ITEM, INVENTED)
        yield "comparison", Comparison("Is a rook a corvid?", ("Yes, it is.", "No, it is not."))


def _replied(prompt: Prompt, outcome: Outcome) -> Prompt:
    said = Turn("assistant", outcome.text, outcome.calls, outcome.verbatim)
    replies = Turn("user", "Answer now.", replies=tuple(ToolReply(each.id, FOUND) for each in outcome.calls))
    return replace(prompt, conversation=(*prompt.conversation, said, replies), last=True)


async def _make(caller: ModelCaller, name: str, call: Call, threshold: float) -> tuple[Result, Outcome]:
    started, models = time.perf_counter(), caller.models
    outcome = await caller.fly(call)
    price, note = models.judge_price, ""
    if isinstance(call, Prompt):
        price = models.small_price if call.purpose in SMALL_PURPOSES else models.price
        note = f"{outcome.cached_tokens:,} came from the cache." * bool(outcome.cached_tokens)
        if call.tools and not (call.last or outcome.calls):
            note = "It called no tool. Such a model answers from the first passages alone."
    elif outcome.scores:
        note = f"Verdict: {band(outcome.scores, threshold)}."
    elif outcome.divergence is not None:
        note = f"Disagreement: {outcome.divergence:.2f}."
    if outcome.unmetered and not outcome.error:
        note = f"{note} No usage was reported, so a flock charges each call in full.".lstrip()
    tokens = outcome.input_tokens + outcome.output_tokens
    dollars = price.of_call(outcome)
    seconds = time.perf_counter() - started
    return Result(name, outcome.model, outcome.error, note, tokens, dollars, seconds), outcome
