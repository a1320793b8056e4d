"""The archive's file."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from crows_shared.log.snapshots import thaw
from crows_shared.state import Flock

VERSION = 14
"""Raise it when the tables, or what is written to them, change: the archive is then rebuilt."""

ERASED = "texts.erased"
CHECKED = "texts.checked"
"""In `counts`: how many texts are erased, and the bundle up to which none is left over."""

ABOVE = "WITH RECURSIVE above (id) AS (VALUES (?) UNION SELECT refers_to FROM events JOIN above USING (id))"
"""Starts a query with `above`: the id of a message, and of all that it refers to in turn."""

_TABLES = """
CREATE TABLE checkpoint (version INT, log TEXT, snapshot BLOB);
CREATE TABLE texts (bundle INT, place INT, at REAL, subject TEXT, body TEXT, erased INT);  -- all there are
CREATE UNIQUE INDEX places ON texts (bundle, place);
CREATE TABLE documents (
    id TEXT, source BLOB,
    digest TEXT, content TEXT,  -- of its bytes and of its words, until it is forgotten
    stored BLOB,  -- its event, unless it came inline
    given INT DEFAULT 0,  -- whether a request or an item has had it
    lists INT DEFAULT 0,  -- how many lists have it in their latest run
    UNIQUE (id, source)
);
CREATE INDEX kept_documents ON documents (given, lists) WHERE stored NOT NULL AND digest NOT NULL;
CREATE INDEX digests ON documents (digest);
CREATE TABLE attached (user TEXT, sources BLOB, jobs TEXT);  -- to a request or list, and the jobs it opened
CREATE INDEX users ON attached (user);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, at REAL, name TEXT, body BLOB,
    id TEXT, nest TEXT, author TEXT, refers_to TEXT, verdict BLOB  -- of messages
);
CREATE INDEX message_ids ON events (id) WHERE id NOT NULL;
CREATE INDEX nest_messages ON events (nest) WHERE nest NOT NULL;
CREATE INDEX replies ON events (refers_to) WHERE refers_to NOT NULL;
CREATE INDEX verdicts ON events (seq) WHERE verdict NOT NULL;
CREATE TABLE said (seq INT, bundle INT, place INT, nest TEXT, PRIMARY KEY (seq, bundle, place)) WITHOUT ROWID;
CREATE TABLE lists (
    id TEXT PRIMARY KEY, seq INT, at REAL, title BLOB, items INT, key BLOB,
    renamed INT,  -- whether it has a key that its id was not made from
    body BLOB
);
CREATE INDEX renamed_lists ON lists (seq) WHERE renamed;
CREATE INDEX latest_lists ON lists (seq);
CREATE TABLE jobs (
    seq INTEGER PRIMARY KEY, id TEXT UNIQUE, nest TEXT, item BLOB, key TEXT, sources TEXT,
    crows BLOB,  -- in a list's nest, those that its run named
    dollars REAL DEFAULT 0, last_run BLOB,  -- of coding agents
    tokens INT DEFAULT 0, closed INT, closed_at REAL, finished BLOB,
    review TEXT,  -- unreviewed work: 'recalled', 'repeated', 'spot' or 'unasked'
    approved INT, reason BLOB,  -- its later review
    private_history INT DEFAULT 0,  -- whether its crows were shown an earlier answer made from files
    ticked INT DEFAULT 0,  -- whether the owner has since ticked its item in the list
    revises INT DEFAULT 0,  -- whether it reworks a closed job's result, whose item and key it then has
    ending TEXT  -- its status in `endings`, unless it was called off or its item has ended again since
);
CREATE INDEX item_jobs ON jobs (nest, key) WHERE key != '';
CREATE INDEX closed_jobs ON jobs (nest, closed);
CREATE INDEX latest_jobs ON jobs (closed) WHERE ending != 'waiting';
CREATE INDEX unreviewed_jobs ON jobs (review) WHERE review NOT NULL;
CREATE TABLE briefs (
    job TEXT, seq INT, at REAL, id TEXT, crow TEXT, text BLOB, PRIMARY KEY (job, seq)
) WITHOUT ROWID;
CREATE TABLE runs (job TEXT, seq INT, attempt TEXT, body BLOB, PRIMARY KEY (job, seq)) WITHOUT ROWID;
CREATE TABLE asks (id TEXT UNIQUE, kind TEXT, job TEXT, crow TEXT, answer TEXT, reason BLOB, at REAL);
CREATE TABLE undone (job TEXT PRIMARY KEY, nest TEXT, refers_to TEXT, closed INT) WITHOUT ROWID;
CREATE INDEX closed_undone ON undone (closed) WHERE closed NOT NULL;
CREATE INDEX nest_undone ON undone (nest, closed);
CREATE INDEX undone_tries ON undone (refers_to) WHERE refers_to NOT NULL;
CREATE TABLE actions (id TEXT UNIQUE, job TEXT, body BLOB, at REAL, state TEXT, result BLOB);
CREATE INDEX started_actions ON actions (at) WHERE at NOT NULL;
CREATE TABLE had_tools (job TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE unreviewed (crow TEXT, job TEXT, PRIMARY KEY (crow, job)) WITHOUT ROWID;
CREATE TABLE opinions (ask TEXT UNIQUE, works BLOB, charge BLOB, good INT);  -- the owner's, of deliveries
CREATE INDEX cases ON opinions (good) WHERE charge NOT NULL;
CREATE TABLE endings (hour INT, status TEXT, n INT, PRIMARY KEY (hour, status)) WITHOUT ROWID;
CREATE TABLE spend (
    hour INT, payer TEXT, model TEXT, flights INT, input INT, output INT,  -- hour 0 is all time
    cached INT, stored INT,  -- of the input, what was read from the provider's cache and written to it
    dollars REAL,  -- as a coding agent reported them, or for searches of the web
    PRIMARY KEY (hour, payer, model)
) WITHOUT ROWID;
CREATE TABLE unasked (budget TEXT PRIMARY KEY, tokens INT) WITHOUT ROWID;  -- spent on checking such posts
CREATE TABLE counts (name TEXT PRIMARY KEY, n INT) WITHOUT ROWID;
CREATE TABLE receipts (key TEXT PRIMARY KEY, fingerprint BLOB, result TEXT) WITHOUT ROWID;
"""


def open_store(folder: Path, log: str, length: int) -> tuple[sqlite3.Connection, Flock]:
    """A database that no other gateway has open, and the flock as of its last checkpoint.

    One that is damaged, in another format or made from another `log` is started again.
    """
    with _turn(folder):
        paths = (folder / f"archive{number}.sqlite" for number in count())
        mine, opened = next((path, found) for path in paths if (found := _open(path, log, length)))
        for spare in sorted(set(folder.glob("archive*.sqlite")) - {mine}):  # so that none keeps old text
            if found := _open(spare, log, length):
                found[0].close()
        return opened


def delete_stale(folder: Path, erased: int) -> None:
    """Delete each archive that no gateway has open and that has erased fewer texts. It can be rebuilt."""
    with _turn(folder):
        for path in folder.glob("archive*.sqlite"):
            try:
                with closing(sqlite3.connect(path, timeout=0)) as db:
                    _lock(db)
                    if db.execute(
                        "SELECT 1 FROM counts WHERE name = ? AND n >= ?", (ERASED, erased)
                    ).fetchall():
                        continue
            except sqlite3.DatabaseError as error:
                if _is_busy(error):
                    continue
            _delete(path)


@contextmanager
def _turn(folder: Path) -> Iterator[None]:
    with (folder / "opening.lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)  # a file that is being started again is briefly nobody's
        yield


def _is_busy(error: sqlite3.DatabaseError) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


def _delete(path: Path) -> None:
    for suffix in ("-wal", ""):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def _open(path: Path, log: str, length: int) -> tuple[sqlite3.Connection, Flock] | None:
    db = sqlite3.connect(path, timeout=0)
    try:
        _lock(db)
        row = db.execute("SELECT snapshot FROM checkpoint WHERE version = ? AND log = ?", (VERSION, log))
        if (found := row.fetchone()) and 0 < (flock := thaw(found[0])).position <= length:
            return db, flock
    except sqlite3.DatabaseError as error:
        if _is_busy(error):
            db.close()
            return None
    return _start_over(db, path), Flock()


def _start_over(db: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    db.close()
    _delete(path)
    db = sqlite3.connect(path, timeout=0)
    _lock(db)
    db.executescript(f"BEGIN; {_TABLES}")
    return db


def _lock(db: sqlite3.Connection) -> None:
    # Commits are not synced: the log is, and a checkpoint that is lost is only read from it again.
    db.executescript(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
    )
    # A crash may have left pages with erased text in the write-ahead log.
    db.executescript("PRAGMA secure_delete = ON; BEGIN EXCLUSIVE; COMMIT; PRAGMA wal_checkpoint(TRUNCATE)")
