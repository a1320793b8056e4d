"""Which stored texts each message is made of. It holds no word of them, so forgetting need not touch it."""

import sqlite3
from collections.abc import Sequence

from crows_shared.protocol.events import Posted
from crows_shared.protocol.text import Text, refs_in

_TEXTS = """SELECT seq, group_concat(body, ' ') FROM said CROSS JOIN texts USING (bundle, place)
    WHERE seq >= ? AND seq < ? AND ? IN ('', nest) AND NOT erased GROUP BY seq ORDER BY seq DESC"""


def index(db: sqlite3.Connection, seq: int, post: Posted, notes: Text) -> None:
    """Asks and flags are left out, since they only quote other messages."""
    if post.kind not in ("ask_owner", "flag"):
        rows = [(seq, *ref, post.nest) for ref in refs_in((post.text, notes))]
        db.executemany("INSERT OR IGNORE INTO said VALUES (?, ?, ?, ?)", rows)


def holding(db: sqlite3.Connection, words: Sequence[str], nest: str, start: int, end: int) -> list[int]:
    """The seqs from `start` to before `end` whose texts hold all these case-folded words, newest first."""
    rows = db.execute(_TEXTS, (start, end, nest))
    return [seq for seq, text in rows if all(map(text.casefold().__contains__, words))]
