"""What needs no judge to be seen for what it is: an error in place of work, or one text for any request."""

import re
from typing import NamedTuple

from crows_shared.excuses import read_excuse
from crows_shared.protocol.calls import Setback, declines
from crows_shared.protocol.names import clip
from crows_shared.state import Flock, Unjudged
from crows_shared.state.jobs import digest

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
    why: str
    no_work: bool = False  # otherwise it may be work after all, which is for the owner to say
    setback: Setback | None = None
    same_as: str = ""


def screen(flock: Flock, judged: Unjudged, now: float) -> Finding | None:
    post, crow = judged.post, flock.crow(judged.post.author)
    if post.kind != "deliver" or post.mock or declines(post.text):
        return None
    # A built-in crow's provider reports its errors as errors. An agent's wrapper may print anything.
    request, asked = crow.given.get(digest(post.text), ("", "")) if crow else ("", "")
    repeated = request not in ("", post.refers_to) and asked != digest(judged.case.request)
    if excuse := read_excuse(post.text, judged.case.request, now):
        words = clip(" ".join(post.text.split()), QUOTED_CHARACTERS)
        why = f'It only reports {_REPORTS[excuse.kind]}: "{words}"'
        still_down = excuse.setback and post.author in flock.conditions
        if crow is None or (excuse.may_be_work and not (repeated or still_down)):
            return Finding(why)
        return Finding(why, no_work=True, setback=excuse.setback if crow.outside else None)
    if repeated and not _long_words(post.text) & _long_words(judged.case.request):
        return Finding("It gave the very same text for an unrelated request.", same_as=request)
    return None


def _long_words(text: str) -> set[str]:
    """By their start, so that endings do not matter."""
    return set(re.findall(r"\b\w{5}", text.casefold()))
