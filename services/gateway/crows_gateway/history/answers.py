"""How the owner answered each ask. It stands beside the ask wherever that is shown."""

import sqlite3
from collections import Counter
from collections.abc import Iterable

import msgspec

from crows_gateway.history.journal import moment
from crows_gateway.history.keys import fingerprint
from crows_shared.protocol import events as e
from crows_shared.protocol.names import LIST_PREFIX
from crows_shared.protocol.text import Text
from crows_shared.protocol.views import AskOutcome
from crows_shared.state import Flock

UNANSWERED = "It was closed without your answer."
_WORDS = {
    "action": ("call", "approved", "refused"),
    "output": ("result", "accepted", "rejected"),
    "doubt": ("doubtful answer", "passed", "rejected"),
    "budget": ("budget", "granted", "refused"),
    "plan": ("plan", "approved", "rejected"),
    "order": ("order", "confirmed", "turned down"),
    "draft": ("drafted list", "approved", "discarded"),
    "note": ("note", "kept", "discarded"),
    "permission": ("standing permission", "gave", "refused"),
    "retire": ("idle crow", "retired", "kept"),
    "review": ("unreviewed result", "approved", "rejected"),
}
"""What is asked about, and what a yes and a no do to it."""
_OTHER_ANSWERS = {
    "solo": "approved {} for one crow",
    "strike": "struck {}",
    "r": "sent {} back to be revised",
    "d": "sent {} on to debate",
    "c": "had {} checked or merged again",
    "reinstate": "reinstated {}",
    "retain": "kept {} in quarantine",
    "retire": "retired {}",
}


def list_of_draft(ask: str) -> str:
    return LIST_PREFIX + fingerprint(ask)[:12]


def record(db: sqlite3.Connection, at: float, event: e.AnyEvent) -> None:
    answer = "UPDATE asks SET answer = ?, reason = ?, at = ? WHERE "
    match event:
        case e.Asked():
            row = (event.id, event.kind, event.job, event.crow)
            db.execute("REPLACE INTO asks (id, kind, job, crow) VALUES (?, ?, ?, ?)", row)
        case e.Answered():
            word = "r" if event.revise else "solo" if event.solo else "y" if event.approved else "n"
            word, reason = ("strike", None) if event.strike else (word, msgspec.json.encode(event.reason))
            db.executemany(
                f"{answer} id = ? AND answer IS NULL", [(word, reason, at, id) for id in event.asks]
            )
        case e.Contested() | e.Retried(places=()):
            word = "d" if isinstance(event, e.Contested) else "c"
            latest = "SELECT rowid FROM asks WHERE job = ? AND kind = 'output' ORDER BY rowid DESC LIMIT 1"
            db.execute(f"{answer} rowid = ({latest})", (word, None, at, event.job))
        case e.Ruled():
            db.execute(f"{answer} id = ?", (event.ruling, None, at, event.case))


def outcome(db: sqlite3.Connection, flock: Flock, ask: str) -> AskOutcome | None:
    """None while it is open."""
    row = db.execute("SELECT kind, crow, answer, reason, at FROM asks WHERE id = ?", (ask,)).fetchone()
    if row is None or ask in flock.asks:
        return None
    kind, crow, answer, reason, at = row
    if answer is None:
        return AskOutcome("", UNANSWERED)
    found = AskOutcome(answer, _sentence(kind, answer, crow=crow), at=moment(at))
    found.reason = flock.read(msgspec.json.decode(reason, type=Text)) if reason else ""
    if kind == "draft" and db.execute("SELECT 1 FROM lists WHERE id = ?", (list_of_draft(ask),)).fetchone():
        found.list = list_of_draft(ask)
    return found


def in_words(db: sqlite3.Connection, asks: Iterable[str], answer: str) -> str:
    """What one answer did to these asks. Any that is not in the archive is a review."""
    rows = (db.execute("SELECT kind FROM asks WHERE id = ?", (id,)).fetchone() for id in set(asks))
    kinds = Counter(row[0] if row else "review" for row in rows)
    return " ".join(_sentence(kind, answer, count) for kind, count in sorted(kinds.items()))


def _sentence(kind: str, answer: str, count: int = 1, crow: str = "the crow") -> str:
    if kind == "case":
        return f"You {_OTHER_ANSWERS[answer].format(crow)}."
    noun, yes, no = _WORDS[kind]
    things = f"the {noun}" if count == 1 else f"{count:,} {noun}s"
    deed = _OTHER_ANSWERS.get(answer) or f"{yes if answer == 'y' else no} {{}}"
    return f"You {deed.format(things)}."
