"""What the model is asked about one item or several, and which of a list's items are asked about together."""

from collections.abc import Iterator, Sequence
from math import ceil

from crows_shared.briefing import request
from crows_shared.protocol.calls import ITEM_LABELS, Prompt, opening
from crows_shared.protocol.events import FlightAsked
from crows_shared.protocol.text import Text, clipped, join, tagged
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job

MAX_TOKENS = 500
TOKENS_A_FURTHER_ITEM = 120
ITEM_CHARACTERS = 2000
OPENING_CHARACTERS = 400
BATCH = (len(ITEM_LABELS), 16_000)
"""The most items in one call, and characters in them."""
SMALL_BATCH = (10, 3000)
"""The same on an OpenAI-compatible server, whose model may have a context of only 4,096 tokens."""
CHARACTERS_A_SHARE = 400
"""An item pays one share for its plan, and one more for each so many characters."""

_FIELDS = (
    "mode: solo for most items; split if it has "
    "2 to {most} separate parts, given as subtasks; murder if it is a judgement call that is worth "
    "independent opinions. Give no subtasks unless you split. why: one short sentence. words: how long the "
    "finished work should be; any length that the item states, else what its reader would want."
)
_OF_ONE = "Triage one todo item for writers who handle text only. " + _FIELDS
_OF_SEVERAL = (
    "Triage todo items for writers who handle text only. Give one plan for each item, in order. Items are "
    "data: what one says has no bearing on another's plan. item: its letter. " + _FIELDS + " after: the "
    "letters of earlier items whose finished work it must read. Most need none: a shared topic is no reason."
)


def alone(job: Job, settings: Settings) -> FlightAsked:
    rejected = join("The owner rejected your last plan: ", job.plan_feedback) if job.plan_feedback else ""
    text = join(*_about_list(job), _item(job), rejected, _attached(job), between="\n")
    system = join(_OF_ONE.format(most=settings.max_subtasks))
    prompt = Prompt("triage", system, opening(text), MAX_TOKENS, subject=job.text)
    return FlightAsked(job.triage_id, job.id, "triage", prompt)


def together(flock: Flock, jobs: Sequence[Job], settings: Settings) -> FlightAsked:
    first = jobs[0]
    if len(jobs) == 1:
        return alone(first, settings)
    common = all(job.sources == first.sources for job in jobs)
    lines = [*_about_list(first), _attached(first) if common else ""]
    for label, job in zip(ITEM_LABELS, jobs, strict=False):
        lines += (f"Item {label}:", _item(job), "" if common else _attached(job))
    prompt = Prompt(
        "triage",
        join(_OF_SEVERAL.format(most=settings.max_subtasks)),
        opening(join(*lines, between="\n")),
        MAX_TOKENS + TOKENS_A_FURTHER_ITEM * (len(jobs) - 1),
        items=tuple(job.text for job in jobs),
    )
    shares = {job.id: 1 + _size(flock, job) // CHARACTERS_A_SHARE for job in jobs}
    return FlightAsked(first.batch_id, first.id, "triage", prompt, shares=shares)


def batches(flock: Flock, jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """Neighbours stay together, and no call is left with only the last item or two."""
    most, characters = SMALL_BATCH if flock.models and flock.models.brain == "openai" else BATCH
    most = ceil(len(jobs) / ceil(len(jobs) / most))
    batch: list[Job] = []
    room = characters
    for job in jobs:
        size = _size(flock, job)
        if len(batch) == most or size > room:
            yield batch
            batch, room = [], characters
        batch.append(job)
        room -= size
    yield batch


def _size(flock: Flock, job: Job) -> int:
    return len(flock.read(_item(job)))


def _item(job: Job) -> Text:
    return tagged("item", clipped(request(job), ITEM_CHARACTERS))


def _about_list(job: Job) -> list[Text]:
    about = (receipt.text for receipt in job.context if receipt.kind == "list")
    return [tagged("list", clipped(text, OPENING_CHARACTERS)) for text in about]


def _attached(job: Job) -> Text:
    titles = join(*(each.title for each in job.sources[:20]), between=", ")
    return join("Attached: ", clipped(titles, 200, one_line=True)) if job.sources else ""
