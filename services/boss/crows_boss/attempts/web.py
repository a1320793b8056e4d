"""Boss's side of the web: how much of it a flight gets, and its citations as numbered receipts."""

from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from crows_boss.attempts import material
from crows_boss.budgets import costs
from crows_shared import receipts
from crows_shared.policy import grants
from crows_shared.prose.citations import citations, cited
from crows_shared.protocol.bounds import JUDGE_READS
from crows_shared.protocol.calls import Outcome, Prompt
from crows_shared.protocol.events import Receipt
from crows_shared.protocol.servers import WEB
from crows_shared.protocol.text import Text
from crows_shared.protocol.web import OVER_THE_LIMIT, Uses
from crows_shared.state import Attempt, Flight, Flock, Job

MOST_USES = 8
WORST_FLIGHT = 1_000_000
"""Tokens: a model's whole context. Flights on the web share a budget only if it has this much for each."""
DEED_TOKENS = 150


def with_web(
    flock: Flock, job: Job, prompt: Prompt[Text], fits: Callable[[Prompt[Text]], bool]
) -> Prompt[Text]:
    """With as many uses as fit. If none does it gets one, and the owner is asked for the tokens."""
    may_fetch, has_link = grants.may_fetch(flock, job), "://" in flock.read(job.text) + flock.read(job.notes)
    for total in range(MOST_USES, 0, -1):
        fetches = (total + 1) // 2 if has_link else (total + 1) // 3 * (total > 2)
        fetches *= may_fetch
        if fits(prompt := replace(prompt, web=Uses(total - fetches, fetches))):
            break
    return prompt


def with_citations(flock: Flock, job: Job, attempt: Attempt, flight: str) -> Outcome:
    """A reply with [n] where its provider cites a page. The model never saw those numbers.

    So any that it wrote for pages itself are left out: they would point at the wrong receipts.
    """
    prompt, stored = flock.flights[flight].asked.call, flock.flights[flight].outcome
    assert isinstance(prompt, Prompt) and stored
    outcome: Outcome = flock.texts.resolve(replace(stored, browsing=None, verbatim=""))
    text, unshown = outcome.text, [each for each in attempt.receipts if each.kind == "web"]
    if not (prompt.web and unshown):
        return outcome
    found, marks = attempt.found_by(flight), defaultdict[int, set[int]](set)
    for end, place in stored.browsing.cites if stored.browsing else ():
        marks[min(end, len(text))].add(found[place].n)
    shown = {each.n for each in (*receipts.at_start(job, attempt), *attempt.receipts) if each not in unshown}
    own = (each for each in citations(text) if shown.isdisjoint(each.numbers))
    blank = list(text)
    for start, end, _ in (each for each in own if not text[each.start - 1 : each.start].isalnum()):
        start -= text[start - 1 : start] == " "
        blank[start:end] = [""] * (end - start)
    for end, numbers in sorted(marks.items(), reverse=True):
        blank.insert(end, f" [{', '.join(map(str, sorted(numbers)))}]" + " " * text.startswith("(", end))
    return replace(outcome, text="".join(blank) + "\n\n" * outcome.paused)


def to_show(attempt: Attempt) -> list[Receipt]:
    """For going on with an answer that was cut off: what it has found, as far as the flock can read it."""
    found = (each for step in attempt.tools if step.asked.calls for each in step.receipts)
    return [each for each in found if each.url or each.kind != "web"]


def check_needs(flock: Flock, job: Job, attempt: Attempt, text: Text) -> int:
    """Tokens. A flight on the web may have used up those that were set aside for its check."""
    if not (job.visits and (check := costs.check_bound(flock, job, attempt.subtask, material.launched(job)))):
        return 0
    numbers = cited(flock.read(text))
    sizes = {each.n: costs.size(flock, each.text) + costs.RECEIPT_FRAME for each in attempt.receipts}
    reads = max(min(JUDGE_READS, sum(sizes.values())), sum(sizes.get(n, 0) for n in numbers))
    more = max(0, reads - costs.TOOL_RESULTS * costs.TOOL_STEPS) + DEED_TOKENS * (len(job.visits) + 1)
    return check + more + costs.size(flock, text)


def is_on_the_web(flight: Flight) -> bool:
    return isinstance(flight.asked.call, Prompt) and flight.asked.call.web is not None


def summary(job: Job) -> str:
    """By the flock's own record."""
    if not job.visits:
        return "It did not use the web." * (WEB in job.tools)
    done = [each.tool for each in job.visits if not each.error]
    searches, pages = done.count("web_search"), done.count("web_fetch")
    errors = [each.error for each in job.visits if each.error not in ("", OVER_THE_LIMIT)]
    parts = (
        f"{searches} search{'es' * (searches != 1)}",
        f"{pages} page{'s' * (pages != 1)} fetched" * bool(pages),
        f"{len(errors)} failed ({', '.join(dict.fromkeys(errors))})" * bool(errors),
    )
    wanted_more = any(each.error == OVER_THE_LIMIT for each in job.visits)
    way_on = " It wanted more: raise `crows limit tokens_per_item` and revise it." * wanted_more
    return f"Web: {', '.join(filter(None, parts))}.{way_on}"
