"""What the judge sees: a delivery, its request, and the receipts of the attempt that made it."""

from crows_shared.briefing import request, source_receipts
from crows_shared.protocol.calls import Case, TaskType
from crows_shared.protocol.names import ELDER
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.receipts import for_round
from crows_shared.state import Flock, Job, Unjudged

EARLIER_LINES = 3
LINE_CHARACTERS = 600


def case_for(flock: Flock, judged: Unjudged) -> Case[Text] | None:
    """None if there is nothing left to hold it against: its request has closed, or is forgotten."""
    post, crow = judged.post, flock.crow(judged.post.author)
    if job := flock.jobs.get(post.refers_to or ""):
        # A crow that was quick to volunteer delivers before any attempt has been shown anything.
        asked, receipts = (
            request(job, judged.subtask),
            job.receipts if job.round else for_round(flock, job),
        )
    elif post.about:
        asked, receipts = post.about.request, tuple(source_receipts(post.about.sources))
    else:
        return None
    context = [receipt.text for receipt in receipts if receipt.kind == "source"]
    if job and post.author == ELDER:
        context += [work.text for work in job.answers]
    background = [receipt.text for receipt in receipts if receipt.kind not in ("source", "others")]
    if flock.texts.is_forgotten((asked, post.text, context, background)):
        return None
    return Case(
        asked,
        post.text,
        tuple(context),
        earlier=_earlier(flock, judged, job),
        claim=post.kind == "claim",
        has_tools=bool(crow and crow.outside),
        background=join(*background, between="\n"),
    )


def task_type(flock: Flock, judged: Unjudged) -> TaskType:
    about = flock.jobs.get(judged.post.refers_to or "") or judged.post.about
    return about.task_type if about else "general"


def _earlier(flock: Flock, judged: Unjudged, job: Job | None) -> tuple[Text, ...]:
    """The crow's latest words in the nest. A second try or a debate's later round may change its mind."""
    nest = flock.nests.get(judged.post.nest)
    said = nest.said.get(judged.post.author, [])[-EARLIER_LINES:] if nest else []
    revised = job.id if job and job.round > 1 else None
    return tuple(clipped(line.text, LINE_CHARACTERS) for line in said if line.thread != revised)
