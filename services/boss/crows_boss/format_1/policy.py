"""What format 1's fold decided by itself. These are copies, so that today's rules never rewrite the past."""

import re

from crows_shared.policy.ladder import Ladder
from crows_shared.protocol.events import Posted, Retried
from crows_shared.protocol.names import BOSS, QUILL, SENTRY
from crows_shared.state import Flock, Job

LADDER = Ladder(crow=10, flock=20)
MOST_LOSSES = 4
POST_WEIGHT = 4096
DIVERGENT = 0.5
INDEPENDENT = ("murder", "debate")
MERGE_TASKS = {
    "split": "Join these parts into one finished piece. Keep every part's substance.",
    "murder": "These answers were written independently. Give the best single answer.",
    "debate": "These are the last words of a debate. Rule on it, and keep the dissent.",
}

_RULING = re.compile(r"(?:reinstate|retain|retire) ([A-Za-z][A-Za-z0-9_-]*)")
_VERB = re.compile(r"\b(re-?insta\w*|retain|retire|unquarantine|unban|pardon)\b", re.IGNORECASE)
_WORD = re.compile(r"[\w-]+")


def declines(text: str) -> bool:
    return text.lstrip(" \n*").startswith("DECLINE:")


def command_to(flock: Flock, post: Posted, text: str) -> str:
    """Which service answered a message of the owner's."""
    if post.to == QUILL:
        return QUILL
    if post.to == SENTRY or _is_meant_as_ruling(flock, post, text):
        return SENTRY
    return BOSS if post.to == BOSS else ""


def _is_meant_as_ruling(flock: Flock, post: Posted, text: str) -> bool:
    if len(text) > 200 or post.id in flock.jobs:
        return False
    if ruling := _RULING.fullmatch(text.strip()):
        return post.kind == "say" or post.to == BOSS or flock.crow(ruling[1]) is not None
    if post.kind != "say" and post.to != BOSS:
        return False
    if (ask := flock.asks.get(post.refers_to or "")) and ask.asked.kind == "case":
        return True
    if not _VERB.search(text):
        return False
    words = _WORD.findall(text)
    if len(words) <= 2 and words[0].lower() in ("reinstate", "retain", "retire"):
        return True
    return any(crow and crow.quarantined for crow in map(flock.crow, words))


def place_for(job: Job, crow: str) -> int | None:
    """The attempt that a crow took by claiming or delivering unasked."""
    is_open = not job.listed and job.to is None and job.requester != crow
    if job.stage == "planned":
        return 0 if not job.listed and (is_open or job.to == crow) else None
    if job.stage != "flying" and (job.stage != "ready" or job.round):
        return None
    going = [(place, attempt) for place, attempt in enumerate(job.attempts) if not attempt.has_ended]
    own = [place for place, attempt in going if attempt.crow == crow]
    free = [place for place, attempt in going if not attempt.crow or (is_open and not attempt.claimed_at)]
    return next(iter(own or (free if job.mode == "solo" else ())), None)


def retry(job: Job) -> Retried | None:
    """What another run of its list tried again."""
    if job.lacks == "retry":
        return Retried(job.id, tuple(place for place, each in enumerate(job.attempts) if not each.work))
    checks = tuple(work.id for work in job.works if work.watch and work.watch.error)
    if job.stage == "output_asked" and (checks or job.merge_error):
        return Retried(job.id, checks=checks, merge=bool(job.merge_error))
    return None


def is_from_files(flock: Flock, message: str) -> bool:
    """Of a claim or delivery that awaits its verdict."""
    if (judged := flock.unjudged.get(message)) is None:
        return False
    if job := flock.jobs.get(judged.post.refers_to or ""):
        return bool(job.sources or job.from_files)
    return bool(judged.post.about and judged.post.about.sources)


def is_held(flock: Flock, job: Job) -> bool:
    """Whether `--yes` left an output for the owner."""
    shut_out = (not flock.crows[name.lower()].in_good_standing for name in job.crows)
    return job.stage == "output_asked" and (job.doubted or any(shut_out))
