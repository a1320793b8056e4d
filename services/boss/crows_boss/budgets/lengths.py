"""How long a job's result is expected to be. It sets the estimate, and is no limit."""

import re

from crows_shared.protocol.text import Text, join
from crows_shared.state import Flock, Job

USUAL_WORDS = 300
FEWEST_WORDS = 100
MOST_WORDS = 20_000
WORDS_A_PAGE = 450

_STATED = re.compile(r"\b(\d{1,3}(?:[,.]\d{3})?|\d{4,6})[- ]?(word|page)s?\b", re.IGNORECASE)
_A_CEILING = re.compile(r"\b(?:under|most|max|maximum|up to|within|than|or less|or fewer)\b", re.IGNORECASE)


def expected_words(flock: Flock, job: Job) -> int:
    """The Sentry's estimate, else what the request states. A revision goes by its draft and its last wish."""
    if job.versions:
        last = job.versions[-1]
        words = _stated(flock.read(last.wish)) or max(job.words, len(flock.read(last.output).split()))
    else:
        words = job.words or _stated(flock.read(job.text)) or USUAL_WORDS
    return max(FEWEST_WORDS, min(MOST_WORDS, words))


def shortfall(flock: Flock, job: Job, output: Text) -> str:
    """A doubt, if the result has under half of the length that the owner asked for."""
    if job.mock or job.words < USUAL_WORDS:
        return ""
    wish = flock.read(job.versions[-1].wish if job.versions else join(job.text, job.notes, between="\n"))
    stated = _stated(wish)
    # The Sentry's estimate tells the result's length from that of something which the request only mentions.
    if stated < USUAL_WORDS or min(stated, MOST_WORDS) > 2 * job.words or _A_CEILING.search(wish):
        return ""
    words = len(flock.read(output).split())
    return f"It has {words:,} words, where {stated:,} were asked for." if 2 * words < stated else ""


def tokens_for(words: int) -> int:
    return words * 3 // 2


def _stated(text: str) -> int:
    found = ((int(re.sub(r"\D", "", count)), unit.lower()) for count, unit in _STATED.findall(text))
    return max((count * (WORDS_A_PAGE if unit == "page" else 1) for count, unit in found), default=0)
