"""What a crow is shown for its seat: the same words for a built-in crow and an outside one."""

import re
from collections.abc import Sequence

from crows_shared.protocol.names import clip
from crows_shared.state import Flock, Job, Seat, Work

RIVAL_CHARACTERS = 500
REJECTED_CHARACTERS = 1200

_CLOSING_TAG = re.compile(r"</(?=\s*(source|history|answer|rejected|item|messages)\b)", re.IGNORECASE)


def tagged(tag: str, text: str) -> str:
    """Somebody's text as data: it cannot close its own tag."""
    return "<{0}>\n{1}\n</{0}>".format(tag, _CLOSING_TAG.sub(r"<\\/", text))


def crow_briefing(job: Job, seat: Seat) -> str:
    parts = [tagged("source", f"{source.title}\n{source.text}") for source in job.sources]
    if job.history:
        parts.append(tagged("history", job.history))
    parts += [rejected_try(job), rival_answers(job.last_round), job.brief(seat.subtask)]
    return "\n\n".join(filter(None, parts))


def sends(flock: Flock, job: Job) -> str:
    """Which files a yes to the plan lets out, and to whom."""
    if not job.sources:
        return ""
    files = ", ".join(f"{clip(s.title, 100)} ({len(s.text):,} characters)" for s in job.sources)
    pool = flock.pool(job)  # a seat may move to any of them
    outside = [crow.name for crow in pool if crow.outside]
    brain = [flock.models.model] if flock.models and len(outside) < len(pool) else []
    judge = [f"the judge ({flock.judge})"] if flock.judge in ("jev", "claude") else []
    return f"Sends {files} to {' and '.join([*outside, *brain, *judge])}."


def rejected_try(job: Job) -> str:
    return tagged("rejected", clip(job.rejected_output, REJECTED_CHARACTERS)) if job.rejected_output else ""


def rival_answers(answers: Sequence[Work]) -> str:
    if not answers:
        return ""
    shown = (tagged("answer", f"{work.author}: {clip(work.text, RIVAL_CHARACTERS)}") for work in answers)
    return "\n".join(
        [*shown, "That was the debate's last round. Answer again; if you change your mind, say so."]
    )
