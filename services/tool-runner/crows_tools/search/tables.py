"""Full-text tables in one SQLite database that never touches the disk."""

import sqlite3
import weakref
from collections.abc import Iterable
from math import log

from msgspec import json


class Table:
    """Rows of terms, numbered from 0. It keeps where each term is, and not the text. English is stemmed."""

    def __init__(self, rows: Iterable[str]) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute("PRAGMA temp_store = MEMORY")
        self._db.execute("CREATE VIRTUAL TABLE t USING fts5(terms, content='', tokenize='porter ascii')")
        with self._db:
            self._db.executemany("INSERT INTO t (rowid, terms) VALUES (?, ?)", enumerate(rows))

    def having(self, match: str) -> list[int]:
        # One value for all the rows is several times quicker than a Python tuple for each.
        (rows,) = self._db.execute("SELECT group_concat(rowid) FROM t WHERE t MATCH ?", (match,)).fetchone()
        return json.decode(f"[{rows or ''}]", type=list[int])

    def strengths(self, match: str) -> list[float]:
        """For each row of `having`, how much it is about the phrase by BM25. Their mean is 1."""
        scores = [score for (score,) in self._db.execute("SELECT bm25(t) FROM t WHERE t MATCH ?", (match,))]
        mean = sum(scores) / max(1, len(scores))
        return [score / mean for score in scores]


def rarity(found: int, among: int) -> float:
    return log(1 + (max(0, among - found) + 0.5) / (found + 0.5))
