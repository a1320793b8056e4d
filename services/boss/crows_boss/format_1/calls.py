"""Format 1 wrote out each brief and case in full. Here they are composed again, of references.

So a source is stored once, and forgetting a message reaches the calls that quoted it. Only a flight that is
still open will ever be read.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from crows_boss.prompts import crow_prompt, order_prompt
from crows_shared.briefing import request
from crows_shared.protocol.calls import Case, Comparison, Prompt, Source, opening
from crows_shared.protocol.events import FlightAsked, Receipt, StoredCall
from crows_shared.protocol.names import BOSS, ELDER, QUILL
from crows_shared.protocol.text import Text, clipped, join, tagged
from crows_shared.receipts import for_round
from crows_shared.state import Flock, Job, OwnerCommand, Unjudged, Work


def recomposed(flock: Flock, asked: FlightAsked) -> StoredCall:
    """The call as the state gives it, or an empty one if nothing wants the flight: it is then void."""
    call, job = asked.call, flock.jobs.get(asked.job)
    if isinstance(call, Case):
        judged = flock.unjudged.get(asked.flight.removesuffix("-check"))
        if judged and not (job or judged.post.about):  # its job has closed, so only the old case has it all
            return replace(call, delivery=judged.post.text)
        return case_for(flock, judged) if judged else Case("", "")
    if isinstance(call, Comparison):
        return Comparison(job.text, tuple(work.text for work in job.answers)) if job else Comparison("", ())
    return _prompt(flock, asked, call, job) or Prompt(call.purpose, "", (), call.max_tokens)


def case_for(flock: Flock, judged: Unjudged) -> Case[Text]:
    post, crow = judged.post, flock.crow(judged.post.author)
    if job := flock.jobs.get(post.refers_to or ""):
        asked = request(job, judged.subtask)
        receipts = job.receipts if job.round else shown(flock, job)
    elif post.about:
        asked, receipts = post.about.request, _whole(post.about.sources)
    else:
        asked, receipts = "", ()
    context = [receipt.text for receipt in receipts if receipt.kind == "source"]
    if job and post.author == ELDER:
        context += [work.text for work in job.answers]
    said = flock.nests[post.nest].said.get(post.author, [])[-3:] if post.nest in flock.nests else []
    revised = job.id if job and job.round > 1 else None
    return Case(
        asked,
        post.text,
        tuple(context),
        earlier=tuple(clipped(line.text, 600) for line in said if line.thread != revised),
        claim=post.kind == "claim",
        has_tools=bool(crow and crow.outside),
        background=join(
            *(each.text for each in receipts if each.kind in ("history", "answer")), between="\n"
        ),
    )


def shown(flock: Flock, job: Job, rivals: Sequence[Work] = ()) -> tuple[Receipt, ...]:
    return for_round(flock, job, rivals, _whole(job.sources))


def _whole(sources: Sequence[Source[Text]]) -> tuple[Receipt, ...]:
    """That release showed each source whole, and with no number."""
    return tuple(Receipt("source", join(each.title, each.text, between="\n")) for each in sources)


def transcript(command: OwnerCommand) -> Text:
    said = command.history.messages if command.history else ()
    lines = (join(f"[#{each.seq}] {each.author}: ", clipped(each.text, 600, one_line=True)) for each in said)
    return join(*lines, between="\n")


def _prompt(flock: Flock, asked: FlightAsked, old: Prompt[Text], job: Job | None) -> Prompt[Text] | None:
    if job and old.purpose == "crow":
        places = (place for place in range(len(job.attempts)) if job.attempt_id(place) == asked.flight)
        place, crow = next(places, None), flock.crow(asked.crow)
        return crow_prompt(job, place, crow, job.receipts, ()) if place is not None and crow else None
    if old.purpose == "order":
        command = flock.commands[BOSS].get(asked.job)
        return order_prompt(flock, command.text) if command else None
    if job:
        subject, message = job.text, (_for_triage if old.purpose == "triage" else _for_merge)(job)
    elif command := flock.commands[QUILL].get(asked.job):
        subject = transcript(command)
        message = join(tagged("messages", subject), "\n\nThe owner asks: ", command.text)
    else:
        return None
    # These system prompts were fixed sentences, so they are the flock's own words.
    return replace(old, system=join(old.system), conversation=opening(message), subject=subject)


def _for_triage(job: Job) -> Text:
    lines = [tagged("item", clipped(request(job), 2000))]
    if job.plan_feedback:
        lines.append(join("The owner rejected your last plan: ", job.plan_feedback))
    if job.sources:
        titles = join(*(source.title for source in job.sources), between=", ")
        lines.append(join("Attached: ", clipped(titles, 200)))
    return join(*lines, between="\n")


def _for_merge(job: Job) -> Text:
    answers = (
        tagged("answer", f"{attempt.crow}: ", attempt.subtask, "\n", attempt.work.text)
        for attempt in job.attempts
        if attempt.work and not attempt.work.declined
    )
    return join(*answers, join("The request: ", request(job)), between="\n\n")
