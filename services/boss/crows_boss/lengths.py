"""How long a job's result is expected to be. It sets the estimate, and is no limit."""

import re

from crows_shared.state import Flock, Job

USUAL_WORDS = 300
FEWEST_WORDS = 100
MOST_WORDS = 20_000
WORDS_A_PAGE = 450

_STATED = re.compile(r"\b(\d{1,3}(?:[,.]\d{3})?|\d{4,5})[- ]?(word|page)s?\b", re.IGNORECASE)


def expected_words(flock: Flock, job: Job) -> int:
    """The Sentry's estimate, else what the request states. A revision goes by its draft and its last wish."""
    if job.versions:
        last = job.versions[-1]
        words = _stated(flock.read(last.wish)) or max(job.words, len(flock.read(last.output).split()))
    else:
        words = job.words or _stated(flock.read(job.text)) or USUAL_WORDS
    return max(FEWEST_WORDS, min(MOST_WORDS, words))


def tokens_for(words: int) -> int:
    return words * 3 // 2


def _stated(text: str) -> int:
    found = ((int(re.sub(r"\D", "", count)), unit.lower()) for count, unit in _STATED.findall(text))
    return max((count * (WORDS_A_PAGE if unit == "page" else 1) for count, unit in found), default=0)
