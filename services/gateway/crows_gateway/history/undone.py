"""The owner's items and requests that closed with no result, until they are tried again or dismissed.

Each has a row from its start, so that one which a later run or try has replaced is known when it closes.
"""

import sqlite3
from collections.abc import Set

from crows_gateway.history.erasing import item_of
from crows_shared.protocol import events as e
from crows_shared.protocol.names import OWNER
from crows_shared.protocol.text import Ref, names

_DROP = "DELETE FROM undone WHERE job = ?"


def opened(db: sqlite3.Connection, request: e.Posted) -> None:
    """It takes the place of what it revises or follows up, and of any other try at that."""
    if request.author != OWNER:
        return
    if request.refers_to:
        query = """DELETE FROM undone WHERE closed AND
            (job = ?1 OR refers_to = ?1 OR job = (SELECT refers_to FROM events WHERE id = ?1))"""
        db.execute(query, (request.refers_to,))
    db.execute("REPLACE INTO undone VALUES (?, ?, ?, NULL)", (request.id, request.nest, request.refers_to))


def record(db: sqlite3.Connection, seq: int, event: e.AnyEvent) -> None:
    match event:
        case e.Finished(status="failed" | "waiting"):
            db.execute("UPDATE undone SET closed = ? WHERE job = ?", (seq, event.job))
        case e.Finished():
            db.execute(_DROP, (event.job,))
        case e.Listed():
            query = "SELECT job FROM undone WHERE nest = ? AND (closed OR refers_to IS NULL)"
            earlier = {job for (job,) in db.execute(query, (event.id,))}
            db.executemany(_DROP, zip(earlier - {row.job for row in event.rows}))
        case e.Dismissed():
            db.executemany(_DROP, zip(event.jobs))


def drop_forgotten(db: sqlite3.Connection, gone: Set[Ref]) -> None:
    rows = db.execute("SELECT id, item FROM undone JOIN jobs ON id = job").fetchall()
    db.executemany(_DROP, [(id,) for id, item in rows if names(item_of(item), gone)])


def ids(db: sqlite3.Connection, nest: str = "", limit: int = -1) -> list[str]:
    """The latest first."""
    query = f"SELECT job FROM undone WHERE {_closed_in(nest)} ORDER BY closed DESC LIMIT :limit"
    return [job for (job,) in db.execute(query, {"nest": nest, "limit": limit})]


def count(db: sqlite3.Connection, nest: str = "") -> int:
    return int(
        db.execute(f"SELECT count(*) FROM undone WHERE {_closed_in(nest)}", {"nest": nest}).fetchone()[0]
    )


def has(db: sqlite3.Connection, job: str) -> bool:
    return bool(db.execute("SELECT 1 FROM undone WHERE job = ? AND closed NOT NULL", (job,)).fetchall())


def _closed_in(nest: str) -> str:
    return "closed NOT NULL" + " AND nest = :nest" * bool(nest)
