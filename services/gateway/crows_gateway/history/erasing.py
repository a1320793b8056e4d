"""Taking forgotten texts out of the archive, with the digests by which a guess at one could be confirmed."""

import sqlite3
from collections.abc import Iterable, Set

import msgspec

from crows_gateway.history.documents import source_of, sources_of
from crows_gateway.history.keys import FORGOTTEN_SOURCES
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Finished
from crows_shared.protocol.text import Composed, Ref, Text, names
from crows_shared.todo import Item

item_of = msgspec.json.Decoder(Item[Text]).decode
_finished = msgspec.json.Decoder(Finished).decode


def overwrite(db: sqlite3.Connection, gone: Set[Ref]) -> None:
    """With as many zeros, so that no row moves: a page that is split can keep copies of its rows."""
    query = """UPDATE texts SET body = zeroblob(length(CAST(body AS BLOB))), erased = 1
        WHERE bundle = ? AND place = ?"""
    db.executemany(query, sorted(gone))


def drop_digests(db: sqlite3.Connection, gone: Set[Ref]) -> None:
    documents = db.execute("SELECT id, source FROM documents WHERE digest NOT NULL")
    if known := [id for id, source in documents if _loses(source_of(source), gone)]:
        db.executemany("UPDATE documents SET digest = NULL, content = NULL WHERE id = ?", zip(known))
        _rewrite(db, "documents")
    items = db.execute("SELECT id, item FROM jobs WHERE key NOT IN ('', id)")
    worded, given = [id for id, item in items if names(item_of(item), gone)], jobs_given(db, gone)
    if worded or given:
        db.executemany("UPDATE jobs SET key = id WHERE id = ?", zip(worded))
        db.executemany("UPDATE jobs SET sources = ? WHERE id = ?", [(FORGOTTEN_SOURCES, id) for id in given])
        _rewrite(db, "jobs")


def _rewrite(db: sqlite3.Connection, table: str) -> None:
    """Rows of these tables move between pages, and `secure_delete` misses some of the copies they leave."""
    rows = db.execute(f"SELECT * FROM {table}").fetchall()
    db.execute(f"DELETE FROM {table}")
    if rows:
        db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def jobs_given(db: sqlite3.Connection, documents: Set[Ref]) -> list[str]:
    """The items and requests that had any of these attached."""
    runs = db.execute("SELECT sources, jobs FROM attached")
    losing = (jobs for sources, jobs in runs if any(_loses(each, documents) for each in sources_of(sources)))
    return [job for jobs in losing for job in msgspec.json.decode(jobs)]


def jobs_built_on(db: sqlite3.Connection, jobs: Iterable[str]) -> set[str]:
    """Those that were given the results of these, directly or by way of others."""
    query = """SELECT id, json_extract(CAST(finished AS TEXT), '$.built_on') AS built_on FROM jobs
        WHERE built_on NOT NULL ORDER BY closed"""
    reached = set(jobs)
    for id, built_on in db.execute(query):
        if not reached.isdisjoint(msgspec.json.decode(built_on)):
            reached.add(id)
    return reached


def _loses(source: Source[Text], gone: Set[Ref]) -> bool:
    """As `names` would say, but quickly enough for every document of every run."""
    return (
        source.title in gone
        or source.text in gone
        or (type(source.text) is Composed and names(source.text, gone))
    )


def unreviewed_among(db: sqlite3.Connection, gone: Set[Ref]) -> list[Finished]:
    """Results that the owner can no longer review."""
    rows = db.execute("SELECT finished FROM jobs WHERE review NOT NULL")
    return [done for (body,) in rows if names((done := _finished(body)).output, gone)]
