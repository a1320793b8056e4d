"""Every action that was started, and which requests may hold what a tool answered."""

import sqlite3
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from crows_gateway.history.archive_file import ABOVE
from crows_shared.protocol import events as e

_action = msgspec.json.Decoder(e.Action).decode
_result = msgspec.json.Decoder(e.ToolResult).decode


def opened(db: sqlite3.Connection, request: e.Posted) -> None:
    """A follow-up carries its thread, and so whatever a tool told an earlier answer."""
    if request.tools or (request.refers_to and had_tools(db, request.refers_to)):
        db.execute("REPLACE INTO had_tools VALUES (?)", (request.id,))


def record(db: sqlite3.Connection, at: float, event: e.AnyEvent) -> None:
    match event:
        case e.Listed() if event.tools:
            db.executemany("REPLACE INTO had_tools VALUES (?)", [(row.job,) for row in event.rows if row.job])
        case e.ActionAsked():
            action = e.Action(
                event.id, event.tool, event.arguments, "asked", event.crow, permitted=event.permitted
            )
            row = (event.id, event.job, msgspec.json.encode(action))
            db.execute("REPLACE INTO actions (id, job, body) VALUES (?, ?, ?)", row)
        case e.ActionStarted():
            db.execute("UPDATE actions SET at = ?, state = 'running' WHERE id = ?", (at, event.id))
        case e.ActionEnded():
            result = msgspec.json.encode(replace(event.result, receipts=event.result.receipts[:1]))
            db.execute(
                "UPDATE actions SET state = ?, result = ? WHERE id = ?", (event.state, result, event.id)
            )


def had_tools(db: sqlite3.Connection, message: str) -> bool:
    """Of the request that a message is or belongs to."""
    query = f"{ABOVE} SELECT 1 FROM had_tools JOIN above ON job = id LIMIT 1"
    return bool(db.execute(query, (message,)).fetchall())


def started(db: sqlite3.Connection, since: float) -> Iterator[tuple[str, e.Action]]:
    """Each with its job, oldest first."""
    query = "SELECT job, body, at, state, result FROM actions WHERE at >= ? ORDER BY at, rowid"
    for job, body, at, state, result in db.execute(query, (since,)).fetchall():
        yield job, replace(_action(body), at=at, state=state, result=_result(result) if result else None)
