"""What a delivery is held against: its request, and the receipts of the attempt that made it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from crows_sentry.changes import with_change
from crows_sentry.verification import Verification, for_judge, verify
from crows_shared import receipts
from crows_shared.briefing import request
from crows_shared.documents.quoting import Passages, labelled, weight, with_arguments
from crows_shared.prose.citations import cited
from crows_shared.protocol.bounds import JUDGE_READS, is_metered, text_bound
from crows_shared.protocol.calls import Case, Source, TaskType
from crows_shared.protocol.coding import Change
from crows_shared.protocol.events import Posted, Receipt
from crows_shared.protocol.names import ELDER, QUILL
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.state import Attempt, Flock, Job, Unjudged
from crows_shared.state.jobs import by_number

EARLIER_LINES = 3
LINE_CHARACTERS = 600
DEED_CHARACTERS = 200
READ_WHOLE = 256_000
"""Tokens of documents, by their bound, against which a delivery that has no attempt can be checked."""
FREE_JUDGE_READS = 60_000  # characters


class Inputs(NamedTuple):
    """What the flock knows that a delivery's crow had to go on."""

    case: Case[Text]  # without the numbered receipts, of which the judge reads only some
    numbered: Sequence[Receipt]
    words: dict[int, str]  # of each of those
    knew_numbers: bool  # false for a post straight into a nest, whose [n] may mean any of the sources

    def verify(self, flock: Flock) -> Verification:
        case, words = flock.texts.resolve(replace(self.case, context=(), earlier=())), self.words
        if self.knew_numbers or len(words) < 2:
            partial = {each.n for each in self.numbered if each.partial}
            return verify(case, words | self._whole_pages(flock, cited(case.delivery)), partial)
        return verify(
            case, dict.fromkeys(cited(case.delivery) & words.keys() or [1], "\n".join(words.values()))
        )

    def _whole_pages(self, flock: Flock, numbers: set[int]) -> dict[int, str]:
        """The provider chooses which passage of a web page is cited, so its crow is held to the page."""
        urls = {each.n: flock.read(each.url) for each in self.numbered if each.url}
        return {
            n: "\n".join(self.words[other] for other in sorted(urls, key=n.__ne__) if urls[other] == urls[n])
            for n in numbers & urls.keys()
        }

    def cited(self, flock: Flock) -> tuple[Receipt, ...]:
        numbers = cited(flock.read(self.case.delivery)) if self.numbered and self.knew_numbers else ()
        return tuple(receipt for receipt in self.numbered if receipt.n in numbers)

    def for_judge(self, flock: Flock) -> Case[Text]:
        """So that a check's cost follows the answer's length, and not the documents'."""
        if not self.numbered:
            return self.case
        all_of_it = "".join(self.words.values())
        paid = JUDGE_READS * len(all_of_it) // text_bound(all_of_it)
        room = paid if is_metered(flock.judge) else FREE_JUDGE_READS
        chosen = set(for_judge(flock.read(self.case.delivery), self.words, room))
        # What has changed since an item's last result contradicts no source.
        chosen -= {
            each.n for each in self.numbered if each.kind == "result" and each not in self.cited(flock)
        }
        context = (_in_full(receipt) for receipt in self.numbered if receipt.n in chosen)
        return replace(self.case, context=(*context, *self.case.context))


def inputs_for(flock: Flock, judged: Unjudged) -> Inputs | None:
    """None if there is nothing to hold it against: its request has closed, or is forgotten."""
    post, crow = judged.post, flock.crow(judged.post.author)
    if job := flock.jobs.get(post.refers_to or ""):
        # A crow that was quick to volunteer delivers before any attempt has been shown anything.
        asked, shown = (
            request(job, judged.subtask),
            job.receipts if job.round else receipts.for_round(flock, job),
        )
    elif post.about:
        asked, shown = post.about.request, ()
    else:
        return None
    if (numbered := _numbered(flock, job, post)) is None:
        return None
    context = [receipt.text for receipt in shown if receipt.kind == "source"]
    if job and post.author == ELDER:
        context += [work.text for work in job.answers]
    elif post.author == QUILL and post.about:
        context += [join(source.title, source.text, between="\n") for source in post.about.sources]
    background = [each.text for each in shown if each.kind not in ("source", "others") and not each.n]
    if flock.texts.is_forgotten((asked, post.text, context, background, numbered)):
        return None
    change = change_of(attempt_of(job, post))
    case = Case(
        asked,
        with_change(post.text, change) if change else post.text,
        tuple(context),
        earlier=_earlier(flock, judged, job),
        claim=post.kind == "claim",
        has_tools=bool(crow and crow.outside),
        background=join(*background, between="\n"),
        deeds=(*_deeds(flock, job), *_visits(job)) if job else (),
        granted=bool(job and job.tools),
        partial=any(each.partial for each in numbered),
    )
    words = {each.n: flock.read(_in_full(each)).partition(" ")[2] for each in numbered}
    return Inputs(case, numbered, words, knew_numbers=post.about is None)


def _in_full(receipt: Receipt) -> Text:
    return with_arguments(receipt, most=0) if receipt.kind == "action" else labelled(receipt)


def _deeds(flock: Flock, job: Job) -> tuple[Text, ...]:
    """The job's, whichever of its crows made the call: a later try is told of them, and reports them."""
    calls = {(each.document, each.arguments): False for each in job.numbered if each.arguments}
    calls |= {(each.document, each.arguments): True for each in job.numbered if each.kind == "action"}
    deeds = []
    for (name, arguments), is_action in calls.items():
        found = flock.servers.find(flock.read(name), job.tools)
        if found or is_action:
            what = clipped(found[1].description, DEED_CHARACTERS, one_line=True) if found else ""
            kind = "read" if found and found[1].read_only else "action"
            given = clipped(arguments, DEED_CHARACTERS, one_line=True)
            deeds.append(join(name, f" ({kind}): ", what, " Arguments: ", given))
    return tuple(deeds)


def _visits(job: Job) -> list[Text]:
    """A revision may repeat what an earlier version said of its searches, and has only their receipts."""
    what = {"web_search": "Search the web.", "web_fetch": "Fetch and read a web page."}
    visits = [
        join(
            f"{each.tool} (read): {what[each.tool]} Arguments: ",
            clipped(each.asked, DEED_CHARACTERS, one_line=True),
        )
        for each in job.visits
        if not each.error
    ]
    has_receipts = not visits and any(each.kind == "web" for each in job.numbered)
    return [join(f"web_search (read): {what['web_search']} Arguments: ")] if has_receipts else visits


def attempt_of(job: Job | None, post: Posted) -> Attempt | None:
    """The attempt that a delivery came of. One that was posted straight into a nest came of none."""
    attempts = job.attempts if job and post.about is None else ()
    return next((each for each in attempts if each.work and each.work.id == post.id), None)


def change_of(attempt: Attempt | None) -> Change[Text] | None:
    return attempt.work.run.change if attempt and attempt.work and attempt.work.run else None


def _numbered(flock: Flock, job: Job | None, post: Posted) -> Sequence[Receipt] | None:
    """A crow that posts straight into a nest may have read any of the request's sources."""
    if job and (attempt := attempt_of(job, post)):
        return by_number((*attempt.seen, *receipts.held(job, attempt)))
    if post.author == QUILL:
        return ()
    if job and job.round and (post.author == ELDER or not job.search):
        return job.numbered
    sources = job.sources if job else post.about.sources if post.about else ()
    if weight(sources, flock.read) <= READ_WHOLE:
        return _passages(flock, sources, job)
    return job.numbered if job and job.numbered else None


def _passages(flock: Flock, sources: Sequence[Source[Text]], job: Job | None) -> Sequence[Receipt]:
    found = [receipt for source in sources for receipt in Passages(source, flock.read).receipts()]
    return job.number(found) if job else [replace(each, n=n) for n, each in enumerate(found, 1)]


def task_type(flock: Flock, judged: Unjudged) -> TaskType:
    about = flock.jobs.get(judged.post.refers_to or "") or judged.post.about
    return about.task_type if about else "general"


def _earlier(flock: Flock, judged: Unjudged, job: Job | None) -> tuple[Text, ...]:
    """The crow's latest words in the nest. A second try or a debate's later round may change its mind."""
    nest = flock.nests.get(judged.post.nest)
    said = nest.said.get(judged.post.author, [])[-EARLIER_LINES:] if nest else []
    revised = job.id if job and job.round > 1 else None
    return tuple(clipped(line.text, LINE_CHARACTERS) for line in said if line.thread != revised)
