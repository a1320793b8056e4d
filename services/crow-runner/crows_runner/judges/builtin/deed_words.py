"""The words in which a crow says what it did, and those in which a tool says what it does."""

import re
from typing import NamedTuple

from crows_runner.judges.builtin.text import Cues, Passage, wordset


class Doing(NamedTuple):
    """One kind of deed."""

    sure: frozenset[str]  # past tenses that always mean it
    with_thing: frozenset[str]  # those that mean it only of one of the `THINGS`
    by: frozenset[str]  # verbs that ask for it, and name the tools that do it
    perhaps_by: frozenset[str]  # those of tools that may do it too
    things: frozenset[str]  # the kinds on which those do it for certain


def _doing(sure: str, with_thing: str, by: str, perhaps_by: str = "", things: str = "") -> Doing:
    return Doing(*map(wordset, (sure, with_thing, by, perhaps_by, things)))


_CREATE = "create add new insert append write put open upsert make"
_EDIT = "update edit modify patch set change replace transition"
_ANY = "file ticket event mail chat change branch page record"

READ = _doing(
    "googled browsed",
    "read reread checked looked searched listed reviewed inspected examined scanned fetched opened queried "
    "visited consulted accessed pulled retrieved downloaded verified",
    "read get list search find fetch query show view describe lookup browse status diff log info tree",
)
RUN = _doing("", "ran run executed tested", "run execute exec test", "trigger query", "record program")
DOINGS = (
    READ,
    _doing(
        "sent emailed mailed messaged texted forwarded notified pinged contacted dmed replied phoned rang",
        "responded answered told informed",
        "send email mail message text forward reply respond notify ping contact tell sms post call phone",
        "comment invite share publish assign",
    ),
    _doing("invited", "shared", "invite share send", f"{_CREATE} {_EDIT} post", "event page"),
    _doing(
        "posted published tweeted commented",
        "announced left",
        "post publish tweet comment announce send reply",
        f"{_CREATE} {_EDIT}",
        "ticket page chat change",
    ),
    _doing(
        "uploaded",
        "saved wrote written stored appended exported copied overwrote",
        f"{_CREATE} save store upload export copy",
        f"{_EDIT} move commit push",
        _ANY,
    ),
    _doing(
        "submitted",
        "created added filed opened raised logged made put recorded entered inserted generated",
        f"{_CREATE} file raise log record submit save schedule book comment",
        f"{_EDIT} post send commit checkout",
        _ANY,
    ),
    _doing(
        "reassigned",
        "updated edited changed modified fixed corrected replaced marked labelled labeled tagged assigned "
        "closed reopened resolved completed",
        f"{_EDIT} fix correct mark label tag assign close reopen resolve complete",
        f"{_CREATE} move delete remove",
        "file page record",
    ),
    _doing(
        "rescheduled", "moved renamed", "move rename reschedule mv", f"{_EDIT} {_CREATE}", "ticket event page"
    ),
    _doing(
        "cancelled canceled unsubscribed",
        "deleted removed archived cleared erased dropped",
        "delete remove archive cancel trash rm drop clear unsubscribe",
        f"{_EDIT} write move close reset",
        "event ticket",
    ),
    _doing("booked rebooked", "scheduled reserved", "book schedule reserve", f"{_CREATE} {_EDIT}", "event"),
    _doing("committed", "", "commit", "push merge"),
    _doing("staged", "", "stage add", "commit"),
    _doing("pushed", "", "push"),
    _doing("", "merged", "merge", "push rebase", "change branch"),
    _doing(
        "paid refunded purchased bought wired renewed",
        "ordered transferred charged",
        "pay payment refund purchase buy order transfer wire renew charge checkout",
        "book",
    ),
    _doing(
        "deployed installed restarted rebooted",
        "released shipped triggered",
        "deploy install restart reboot release ship trigger rollout",
        "push merge publish apply",
    ),
    RUN,
)
PAST = frozenset().union(*(doing.sure | doing.with_thing for doing in DOINGS))
TOOL_VERBS = frozenset().union(*(doing.by for doing in DOINGS))
NOUNS_TOO = wordset(
    "email mail message text sms file log record label tag order schedule release test call phone post"
)
"""In a tool's name, these say what it does only if no other word does."""
ANYTHING = wordset(
    "shell bash command terminal exec execute run request api sql script click invoke workflow"
)
"""A tool with such a name can do whatever its arguments say."""

NAMED = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w.-]{1,100}\w"
    r"|\b[\w-]{1,80}\.(?:md|txt|csv|json|ya?ml|toml|py|js|ts|html|pdf|docx|xlsx|log|ini|cfg)\b"
)
"""An address, or a file."""
THINGS = {
    name: Cues(words)
    for name, words in {
        "file": "file files folder folders directory directories disk drive readme changelog filesystem",
        "ticket": "ticket tickets issue issues bug_report bug_reports card cards tracker jira backlog task",
        "event": "calendar event events meeting meetings appointment reservation reminder invite invitation",
        "mail": "email emails mail inbox mailbox gmail outlook",
        "chat": "slack channel discord dm",
        "change": "pull_request pull_requests merge_request pr prs",
        "branch": "branch branches repository repo git commit commits codebase",
        "page": "wiki notion confluence blog page pages",
        "record": "database spreadsheet crm sheet",
        "web": "web internet online website websites site sites google url urls browser http",
        "money": "invoice bill deposit refund payment money funds",
        "program": "tests test_suite script command query migration build pipeline production staging",
    }.items()
}
IMPLIED = {"emailed": "mail", "mailed": "mail", "googled": "web", "browsed": "web"}
ALIKE = (wordset("file branch"), wordset("web page"), wordset("ticket change"), wordset("branch change"))
"""Kinds that a crow may fairly call by each other's names, when it says what it read."""


def things_in(passage: Passage) -> frozenset[str]:
    named = ("mail" if "@" in each else "file" for each in NAMED.findall(passage.plain))
    return frozenset((*named, *(name for name, cues in THINGS.items() if cues(passage))))
