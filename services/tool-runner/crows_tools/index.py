"""Finding the passages of some documents that best match a query."""

import sqlite3
import threading
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from crows_shared.documents.passages import Span, split
from crows_tools.terms import terms


class Hit(NamedTuple):
    document: int  # its place among those that the index was given
    span: Span


class Index:
    """Of (name, text) pairs. It is in memory alone, and any thread may search it."""

    def __init__(self, documents: Sequence[tuple[str, str]]) -> None:
        self._hits = [Hit(n, span) for n, (_, text) in enumerate(documents) for span in split(text)]
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("PRAGMA temp_store = MEMORY")
        self._db.execute(
            "CREATE VIRTUAL TABLE passages USING fts5(body, content='', tokenize='porter ascii')"
        )
        spelled = cache(lambda word: " ".join(terms(word)))
        texts = (documents[n][1][span.start : span.end] for n, span in self._hits)
        rows = enumerate(" ".join(map(spelled, text.split())) for text in texts)
        with self._db:
            self._db.executemany("INSERT INTO passages (rowid, body) VALUES (?, ?)", rows)

    def search(self, query: str, n: int) -> list[Hit]:
        """The best `n`, best first. No query is an error."""
        match = " OR ".join(f'"{term}"' for term in dict.fromkeys(terms(query[:2000]))) or '""'
        with self._lock:
            rows = self._db.execute(
                "SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT ?", (match, n)
            )
            return [self._hits[row] for (row,) in rows]
