"""What a round's attempts are shown. It is recorded as they launch, and the Sentry checks them against it."""

import re
from collections.abc import Sequence
from datetime import date

from crows_shared.protocol.calls import TaskType
from crows_shared.protocol.events import Receipt
from crows_shared.protocol.names import OWNER
from crows_shared.protocol.text import Text, clipped, join, names, refs_in
from crows_shared.state import Attempt, Flock, Job, Work
from crows_shared.state.jobs import by_number

HISTORY_LINES = 30
HISTORY_CHARACTERS = 1500
LINE_CHARACTERS = 600
LAST_ANSWER_CHARACTERS = 12_000

OVERVIEW = re.compile(
    r"\b(?:summar|overview|outline|abstract|digest|recap|tl;?dr|(?:key|main) (?:points|takeaways|themes)"
    r"|zusammenfass|résume|resum[ao]\b|resumen|riass[ua])\w*|总结|總結|摘要|概述|概括|要約|요약",
    re.IGNORECASE,
)
"""Words that ask for all of a document to be covered, and say nothing of what to look for in it."""


def for_round(
    flock: Flock, job: Job, rivals: Sequence[Work] = (), documents: Sequence[Receipt] = ()
) -> tuple[Receipt, ...]:
    """`rivals` are the answers of a debate's last round, and `documents` what is shown of the job's."""
    today = date.fromtimestamp(flock.now)
    context = [receipt for receipt in job.context if not flock.texts.is_forgotten(receipt)]
    given = {receipt.text for receipt in documents}
    receipts = [
        Receipt("date", join(f"Today is {today:%A}, {today.day} {today:%B %Y}.")),
        Receipt("notes", _notes(flock, job, None)),
        Receipt("notes", _notes(flock, job, job.task_type), of_type=True),
        *context,
        *documents,
        *(each for each in _built_on(flock, job, rivals) if each.text not in given),
        *_done_before(flock, job),
    ]
    if job.round:  # the nest has moved on since
        receipts += [receipt for receipt in job.receipts if receipt.kind == "history"]
    elif not job.revising:
        receipts.append(Receipt("history", _thread(flock, job) or _history(flock, job)))
    if job.versions and not rivals:
        last = job.versions[-1]
        receipts.append(
            Receipt("draft", last.output if last.showable else join("[It did not pass the watch.]"))
        )
    receipts += (Receipt("answer", join(f"{work.author}: ", work.text)) for work in rivals)
    return job.number(receipt for receipt in receipts if receipt.text)


def is_from_files(flock: Flock, job: Job, shown: Sequence[Receipt]) -> bool:
    """Whether the history among these holds an answer that was made from documents, or with tools."""
    lines = nest.recent if (nest := flock.nests.get(job.nest)) else []
    private = set(refs_in([line.text for line in lines if line.from_files]))
    return bool(private) and names([each for each in shown if each.kind == "history"], private)


def at_start(job: Job, attempt: Attempt) -> list[Receipt]:
    """What an attempt's brief is made of. One that is being mended gets again what it cited."""
    draft, opening = attempt.sent_back, attempt.opening
    own = (*(draft.watch.receipts if draft and draft.watch else ()), *(opening.receipts if opening else ()))
    own += tuple(each for each in job.numbered if each.kind == "action")  # so that it does not repeat them
    given = {receipt.n for receipt in job.receipts}
    return [*job.receipts, *(receipt for receipt in by_number(own) if receipt.n not in given)]


def held(job: Job, attempt: Attempt) -> tuple[Receipt, ...]:
    """All that an attempt may cite."""
    return by_number((*at_start(job, attempt), *attempt.receipts))


def _built_on(flock: Flock, job: Job, rivals: Sequence[Work]) -> tuple[Receipt, ...]:
    """What the draft or the answers that a round starts from cite."""
    theirs = (receipt for work in rivals if work.watch for receipt in work.watch.receipts)
    return tuple(each for each in by_number((*job.cited, *theirs)) if not flock.texts.is_forgotten(each))


def _done_before(flock: Flock, job: Job) -> list[Receipt]:
    """The actions of an earlier job for the same request. No outside crow may read those."""
    if not job.actions or any(crow.outside for crow in flock.pool(job)):
        return []
    known = {each.text for each in job.numbered}
    theirs = (each for action in job.actions if action.result for each in action.result.receipts)
    return [each for each in theirs if each.kind == "action" and each.text not in known]


def _notes(flock: Flock, job: Job, task_type: TaskType | None) -> Text:
    """They are for the owner's work, so a crow cannot have them read out by making a request."""
    notes = flock.notes.values() if job.requester == OWNER else ()
    texts = (note.text for note in notes if note.task_type == task_type)
    return join(*(join("- ", text) for text in texts), between="\n")


def _thread(flock: Flock, job: Job) -> Text:
    said = (each for each in job.thread if not flock.texts.is_forgotten(each.text))
    return join(*(_line(each.author, each.text) for each in said), between="\n")


def _history(flock: Flock, job: Job) -> Text:
    """The latest of what was said in its nest. One crow also gets the last answer whole: it may be meant."""
    nest, room = flock.nests.get(job.nest), HISTORY_CHARACTERS
    before = [line for line in nest.recent if line.seq < job.seq] if nest else []
    outside = {crow.name for crow in flock.members(job.nest) if crow.outside}
    before = [line for line in before if not (line.from_files and outside - {line.author})]
    lines: list[Text] = []
    for said in reversed(before[-HISTORY_LINES:]):
        if flock.texts.is_forgotten(said.text):
            continue
        if not lines and said.author != OWNER and job.mode == "solo":
            lines.append(_line(said.author, clipped(said.text, LAST_ANSWER_CHARACTERS)))
            continue
        line = _line(said.author, clipped(said.text, LINE_CHARACTERS))
        if (room := room - len(flock.read(line))) < 0:
            break
        lines.append(line)
    return join(*reversed(lines), between="\n")


def _line(author: str, text: Text) -> Text:
    """One message is one line, so nobody's text can pass for another speaker's."""
    return join(f"{author}: ", clipped(text, 0, one_line=True))
