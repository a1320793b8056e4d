"""Whether a coding agent says that the tests pass, and whether its transcript shows that they ever did.

Both lean towards the agent: a claim that is missed only sends the work back, but a false one quarantines.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from crows_shared.protocol.coding import Ran
from crows_shared.protocol.names import clip

LONGEST_SENTENCE = 1000

_SENTENCES = re.compile(r"(?<=[.!?])\s+|\n+")
_CLAUSES = re.compile(r"[:;,()\u2013\u2014]| - |\b(?:and|so|(?:verified|confirmed)(?: that)?)\b")
_DECORATION = re.compile(r"\[x\]|[^\w\s/:;,()\-\u2013\u2014\[\]\"]|(?<!\w)-(?=\w)")
_CLAIM = re.compile(
    r"""
    (?: (?:now|-)\ )?
    (?: (?:all\ (?:of\ )?)? (?:the\ )? (?:[1-9]\d*\ |(?P<n>[1-9]\d*)/(?P=n)\ )?
        (?:(?:full|whole|entire|existing|unit)\ )? (?:tests?|checks?|specs|(?:test\ )?suite|pytest(?:\ q)?)
      | (?:all\ )? (?:[1-9]\d*|(?P<m>[1-9]\d*)/(?P=m)) | (?:they\ )?all | everything )
    (?:\ (?:is|are|all|now|still|have|has))*
    \ (?:pass(?:e[sd]|ing)?|green|succeed(?:s|ed)?|(?:ran|runs?)(?=\ successfully))
    (?:\ (?:now|again|too|locally|cleanly|successfully|in\ \d+\ ?s|with(?:out)?\ (?:0|no|any)\ \w+))*
    """,
    re.VERBOSE,
)
_ABOUT_TESTS = re.compile(r"test|check|suite|spec|\d")
_OWN_TESTS = re.compile(r"\b(?:new|added|wrote) (?:\w+ ){0,2}tests?\b")
_ALL_TESTS = re.compile(r"\ball\b.*tests|suite")
_HEDGE = re.compile(
    r"n[o\u2019']t\b|\b(?:never|unable|if|once|until|when|should|would|will|may|might|must|hope\w*|expect\w*|"
    r"unverified|before|previously|except\w*|apart|aside|but|only|whether|so that|to (?:make|get|confirm)|"
    r"make sure|ensure|verify|try\w*|tried|believe|think|assum\w+|likely|probably|inspection|by hand|goal|"
    r"todo|next|criteri\w+|baseline)\b|^\W*(?:with|on|without|run)\b|\?"
)
_NO_FAILURE = re.compile(r"\b(?:0|no|zero|without(?: any)?) (?:\w+ )?(?:fail|error)\w*")
_ADMISSION = re.compile(
    r"\b(?:still|[1-9]\d*|one|two|three|some|but)\b[^.\n]{0,40}\bfail|\b[1-9]\d* errors?\b|"
    r"\b(?:fails|(?:is|are|remains?) (?:still )?(?:failing|broken|red))\b|"
    r"\b(?:could ?n[o\u2019']t|can(?:no|[\u2019'])t|unable to|did ?n[o\u2019']t|untested)|"
    r"n[o\u2019']t (?:been )?(?:able|run|tested|verified)\b"
)

_HERE_DOCUMENT = re.compile(r"<<-? ?['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:^\s*\1\b|\Z)", re.DOTALL | re.MULTILINE)
_SHELL = re.compile(r"^\S*sh -l?c ['\"]?")
_TESTING = re.compile(r"test|spec|check|verify|\b(?:make|tox|nox|jest|mocha|ci)\b", re.IGNORECASE)
_NO_RUN = re.compile(
    r"\s*(?:[A-Z][a-z]\w*|"  # an agent's own tool, such as Read or Write
    r"cat|cd|ls|grep|rg|find|sed|head|tail|echo|printf|git|wc|mkdir|touch|rm|cp|mv|tee|nl|apply_patch)(?:\s|$)"
)
_RUNS_ANYTHING = re.compile(r"-.*|python[\d.]*|(?:ba)?sh|node|uv|npx|run|cd|\W*")
_TOTAL = re.compile(r"^.*(?:\b[1-9]\d* (?:passed|failed)\b|^OK\b|^FAILED \().*$", re.MULTILINE)
_FAILURE = re.compile(r"\b[1-9]\d* failed\b|^FAILED \(")
_LEFT_OUT = re.compile(r"\[\S")


def claim_of_passing(account: str) -> str:
    """The sentence that says, without reservation, that all the tests pass. It is read in English only."""
    if _ADMISSION.search(_NO_FAILURE.sub("", account.lower())):
        return ""
    claims = (each for each in _SENTENCES.split(account) if _is_claim(each.lower()))
    return clip(next(claims, "").strip(), 300)


def _is_claim(sentence: str) -> bool:
    """A whole clause must be the claim, so "the slug tests pass" and "tests pass a clock" are none."""
    if len(sentence) > LONGEST_SENTENCE or not _ABOUT_TESTS.search(sentence):
        return False
    clauses = (" ".join(each.split()) for each in _CLAUSES.split(_DECORATION.sub("", sentence)))
    claims = filter(_CLAIM.fullmatch, clauses)
    if _OWN_TESTS.search(sentence):  # then "they all pass" is said of those
        claims = filter(_ALL_TESTS.search, claims)
    return any(claims) and not _HEDGE.search(sentence)


def saw_a_pass(commands: Sequence[Ran], checks: Sequence[Ran]) -> bool:
    """Whether any of its own runs of anything like a test passed. An agent may honestly take that for all."""
    if any(_LEFT_OUT.match(each.command) for each in commands):  # the transcript is not whole
        return True
    words = (word for check in checks for word in check.command.split())
    names = {PurePath(word).name for word in words if not _RUNS_ANYTHING.fullmatch(word)}
    return any(
        _TESTING.search(step) or not names.isdisjoint(PurePath(word).name for word in step.split())
        for each in commands
        if _passed(each)
        for step in _steps(each.command)
    )


def _passed(ran: Ran) -> bool:
    """In `pytest | tail`, the exit status is not that of the tests."""
    totals = _TOTAL.findall(ran.output)
    return ran.passed and not (totals and _FAILURE.search(totals[-1]))


def _steps(command: str) -> Iterator[str]:
    """Those that may run something, rather than read or write a file."""
    script = _HERE_DOCUMENT.sub(r"\2", _SHELL.sub("", command).rstrip("'\""))
    return (step for step in re.split(r"&&|[;|\n]", script) if not _NO_RUN.match(step))
