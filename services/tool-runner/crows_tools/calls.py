"""Running one step's calls. A call that fails tells its crow why, and costs no other call anything."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import msgspec

from crows_shared import receipts
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Source, ToolCall
from crows_shared.protocol.events import Receipt, ToolResult, ToolsAsked
from crows_shared.protocol.names import clip, quoted
from crows_shared.protocol.text import Text, join
from crows_shared.protocol.tools import TOOLS, Calculate, Read, Search
from crows_shared.state import Attempt, Flock, Job
from crows_shared.state.texts import Texts
from crows_tools.calculator import calculate
from crows_tools.search.library import Found, Library

MOST_PASSAGES = 5
"""For one call."""


class Step(NamedTuple):
    """All that a step needs of the flock, so that it can run on a thread."""

    calls: tuple[ToolCall, ...]
    room: int
    request: str
    overview: bool
    held: Mapping[int, Receipt]  # the attempt's receipts so far
    remembers: bool  # its crow has those before it, so they are not given again

    @classmethod
    def of(cls, flock: Flock, job: Job, attempt: Attempt, asked: ToolsAsked, texts: Texts) -> Self:
        crow = flock.crow(attempt.crow)
        return cls(
            texts.resolve(asked.calls),
            asked.room,
            "" if asked.calls else texts.read(query_for(job, attempt)),
            job.overview,
            {receipt.n: receipt for receipt in receipts.held(job, attempt)},
            remembers=not (crow and crow.outside),
        )

    @property
    def needs_documents(self) -> bool:
        return not self.calls or any(call.name != "calculate" for call in self.calls)


def query_for(job: Job, attempt: Attempt) -> Text:
    """By which an attempt's first passages are found."""
    wish = job.versions[-1].wish if job.versions else ""
    return join(attempt.subtask, job.text, job.notes, wish, between="\n")


def shown_whole(job: Job, attempt: Attempt) -> tuple[Source[Text], ...]:
    """The results that a job builds on, if its crow began with all of them. Then it need not search them."""
    passages = [each for each in receipts.at_start(job, attempt) if each.kind == "passage"]
    had = Counter(each.document for each in passages)
    whole = {each.document for each in passages if had[each.document] >= each.of}
    return job.results if job.documents and all(each.title in whole for each in job.results) else ()


def run(step: Step, library: Library) -> tuple[ToolResult, ...]:
    given = {each.text: n for n, each in step.held.items() if step.remembers or not step.calls}
    if not step.calls:
        request = receipts.OVERVIEW.sub(" ", step.request) if step.overview else step.request
        found = library.for_request(request, step.room, step.overview)
        return (ToolResult(_take(found, step.room, given, most=step.room).receipts),)
    results = []
    room = step.room // max(1, sum(call.name != "calculate" for call in step.calls))
    for call in step.calls:
        try:
            results.append(_call(call, step, library, room, given))
        except Refusal as refusal:
            results.append(ToolResult(note=clip(refusal.message, 300), failed=True))
    return tuple(results)


def _call(call: ToolCall, step: Step, library: Library, room: int, given: dict[Text, int]) -> ToolResult:
    if call.name not in TOOLS:
        raise Refusal(f"There is no tool {quoted(call.name)}. There are: {', '.join(TOOLS)}.")
    try:
        arguments = msgspec.json.decode(call.arguments or "{}", type=TOOLS[call.name], strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refusal(f"Those arguments do not fit {call.name}: {error}.") from None
    match arguments:
        case Calculate(expression):
            return ToolResult((Receipt("calculation", f"{expression.strip()} = {calculate(expression)}"),))
        case Search(query):
            found = library.search(query)
        case Read(after) if after:
            if after not in step.held:
                raise Refusal(f"You have no passage [{after}].")
            found = library.after(step.held[after])
        case Read(_, document, page):
            found = library.page(document, page)
    return _take(found, room, given, MOST_PASSAGES)


def _take(found: Iterable[Found], room: int, given: dict[Text, int], most: int) -> ToolResult:
    """As many as fit, in order, less those that the crow already has."""
    taken: list[Receipt] = []
    known, notes = [], []
    for receipt, tokens in found:
        if len(taken) == most:
            break
        if receipt.text in given:
            known.append(given[receipt.text])
        elif (room := room - tokens) < 0:
            notes.append("The budget has no room for more.")
            break
        else:
            taken.append(receipt)
            given[receipt.text] = 0
    if numbers := [f"[{n}]" for n in known[:MOST_PASSAGES] if n]:
        notes.insert(0, f"You already have {', '.join(numbers)}.")
    return ToolResult(tuple(taken), " ".join(notes) or ("" if taken else "Nothing more was found."))
