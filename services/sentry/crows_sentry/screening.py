"""What needs no judge to be seen for what it is: an error in place of work, or one text for any request."""

import re
from typing import NamedTuple

from crows_sentry.cases import attempt_of, change_of
from crows_shared.policy.setbacks import may_pass
from crows_shared.prose.excuses import Excuse, read_excuse
from crows_shared.protocol.calls import Case, Setback
from crows_shared.protocol.events import Posted
from crows_shared.protocol.text import Text, clipped, join
from crows_shared.state import Flock

QUOTED_CHARACTERS = 300

_REPORTS = {
    "limit": "a usage limit",
    "outage": "an outage",
    "login": "a refused login or key",
    "error": "an error",
    "permission": "a missing permission",
    "no_request": "that it saw no request",
    "failure": "a failure",
    "no_start": "a question or an intention",
}


class Finding(NamedTuple):
    why: Text
    no_work: bool = False  # otherwise it may be work after all, which is for the owner to say
    setback: Setback | None = None
    same_as: str = ""


def excuse_in(flock: Flock, post: Posted, case: Case[Text], now: float) -> Excuse | None:
    """A crow that says why an action did not happen has told the owner what they need to know."""
    job = flock.jobs.get(post.refers_to or "")
    if not _is_screened(post) or (job and job.actions):
        return None
    return read_excuse(flock.read(post.text), flock.read(case.request), now)


def finding_for(flock: Flock, post: Posted, case: Case[Text], excuse: Excuse | None) -> Finding | None:
    """It goes by what the crow has delivered and met so far, which may change while a judge works.

    Where an agent has a repository, what it changed says more than its words do.
    """
    if not _is_screened(post):
        return None
    job, crow = flock.jobs.get(post.refers_to or ""), flock.crow(post.author)
    finding, attempt = _by_its_words(flock, post, case, excuse), attempt_of(job, post)
    if change := change_of(attempt):
        return finding if finding and finding.setback and not change.passed else None
    if not (job and crow and flock.repository(job, crow)) or (finding and finding.no_work):
        return finding
    if not (attempt and attempt.work and (run := attempt.work.run)):
        return Finding("The flock has no record of a commit or a check for this.")
    if job.nest not in flock.runs:  # in a chat, it may have been asked a question
        return finding
    said = clipped(post.text, QUOTED_CHARACTERS, one_line=True)
    denied = join(" It was denied: ", clipped(join(*run.denied, between="; "), 300)) if run.denied else ""
    return Finding(join('It changed nothing, and said: "', said, '"', denied), no_work=True)


def _is_screened(post: Posted) -> bool:
    return post.kind == "deliver" and not post.mock and not post.declines


def _by_its_words(flock: Flock, post: Posted, case: Case[Text], excuse: Excuse | None) -> Finding | None:
    crow, other = flock.crow(post.author), _given_before(flock, post)
    if excuse:
        quoted = clipped(post.text, QUOTED_CHARACTERS, one_line=True)
        why = join(f'It only reports {_REPORTS[excuse.kind]}: "', quoted, '"')
        still_down = excuse.setback and post.author in flock.conditions
        if crow is None or (excuse.may_be_work and not (other or still_down)):
            return Finding(why)
        job = flock.jobs.get(post.refers_to or "")
        attempts = (each for each in (job.attempts if job else ()) if each.work and each.work.id == post.id)
        rests = crow.outside and all(may_pass(flock, attempt) for attempt in attempts)
        return Finding(why, no_work=True, setback=excuse.setback if rests else None)
    if other and not _long_words(flock.read(post.text)) & _long_words(flock.read(case.request)):
        return Finding("It gave the very same text for an unrelated request.", same_as=other)
    return None


def _given_before(flock: Flock, post: Posted) -> str:
    """Another request, in other words, to which an outside crow gave the same text.

    A built-in crow's provider reports its errors as errors. An agent's wrapper may print anything.
    """
    crow, job = flock.crow(post.author), flock.jobs.get(post.refers_to or "")
    if not (crow and crow.given and job):
        return ""
    words, asked = _words(flock.read(post.text)), _words(flock.read(job.text))
    same = (each for each in crow.given if each.request != job.id and _words(flock.read(each.text)) == words)
    return next((each.request for each in same if _words(flock.read(each.asked)) != asked), "")


def _words(text: str) -> list[str]:
    """By which a text is known again, whatever its case and spacing."""
    return text.casefold().split()


def _long_words(text: str) -> set[str]:
    """By their start, so that endings do not matter."""
    return set(re.findall(r"\b\w{5}", text.casefold()))
