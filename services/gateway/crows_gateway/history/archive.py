"""Reading the archive. Every query here is served by an index."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

import msgspec

from crows_gateway.history import answers, journal
from crows_gateway.history.archive_file import ABOVE
from crows_gateway.history.documents import DocumentIndex
from crows_shared.protocol.bundles import Bundle, Stored
from crows_shared.protocol.coding import AgentRun
from crows_shared.protocol.events import AnyEvent, Charge, Finished, Listed, Posted, Said, Watch
from crows_shared.protocol.names import LIST_PREFIX
from crows_shared.protocol.text import Text
from crows_shared.protocol.views import BriefView, Message
from crows_shared.state import Flock
from crows_shared.todo import Item

V = TypeVar("V")

PAGE_BYTES = 128 * 1024
VOID = "void:"
"""In place of the result of a call, if the fold voided any of its events."""
AGENT = "(agent)"
"""In place of a model, on what a coding agent has spent. All its tokens stand as input."""

_event: Callable[[bytes], AnyEvent] = msgspec.json.Decoder(AnyEvent).decode
_text: Callable[[bytes], Text] = msgspec.json.Decoder(Text).decode
_posted = msgspec.json.Decoder(Posted).decode
_watch = msgspec.json.Decoder(Watch[Text]).decode
_finished = msgspec.json.Decoder(Finished).decode
_run = msgspec.json.Decoder(AgentRun[Text]).decode
_item = msgspec.json.Decoder(Item[Text]).decode

SAME_ITEM = "key != '' AND (nest, key) = (SELECT nest, key FROM jobs WHERE id = ?)"
_MESSAGES = "SELECT seq, at, body, verdict FROM events"
_AFTER = "WHERE nest = ? AND seq > ? ORDER BY seq LIMIT ?"
_BEFORE = "WHERE nest = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
_JOBS = """SELECT seq, id, item, key, sources, tokens, closed_at, finished, review, approved, reason, revises,
    dollars, last_run, ticked FROM jobs"""


class JobRow(NamedTuple):
    seq: int
    id: str
    item: Item[Text]
    key: str
    sources: str
    tokens: int
    closed_at: float
    finished: Finished | None  # as it stands after any later review
    review: str | None
    revises: bool
    dollars: float
    last_run: AgentRun[Text] | None
    ticked: bool

    @property
    def stands(self) -> bool:
        """A revision takes the place of its item's result only once it is accepted."""
        return not self.revises or bool(self.finished and self.finished.status == "accepted")


class SpendRow(NamedTuple):
    hour: int
    payer: str
    model: str
    flights: int
    input: int
    output: int
    cached: int = 0  # of the input, what was read from the provider's cache
    stored: int = 0  # and what was written to it
    dollars: float = 0


class Archive:
    """Messages and public events come with their texts read. All else names them, as the log does."""

    def __init__(self, db: sqlite3.Connection, flock: Flock) -> None:
        texts = flock.texts
        self.db = db
        self._flock = flock
        self.documents = DocumentIndex(db, texts)
        self._texts = texts
        texts.archived = self._bundle

    # Texts

    def _bundle(self, number: int) -> Bundle | None:
        query = "SELECT subject, body, erased FROM texts WHERE bundle = ? ORDER BY place"
        rows = self.db.execute(query, (number,))
        return [None if erased else Stored(subject, body) for subject, body, erased in rows] or None

    # Messages and other events

    def post(self, id: str) -> Posted | None:
        row = self.db.execute("SELECT body FROM events WHERE id = ?", (id,)).fetchone()
        return _posted(row[0]) if row else None

    def post_at(self, seq: str) -> Posted | None:
        query = "SELECT body FROM events WHERE seq = ? AND name = 'message'"
        row = self.db.execute(query, (seq,)).fetchone() if seq.isdigit() and seq[0] != "0" else None
        return _posted(row[0]) if row else None

    def posts_below(self, id: str) -> list[Posted]:
        return [
            _posted(body) for (body,) in self.db.execute("SELECT body FROM events WHERE refers_to = ?", (id,))
        ]

    def message(self, id: str) -> Message | None:
        return next(iter(self._messages("WHERE id = ?", id)), None)

    def message_at(self, seq: int) -> Message | None:
        return next(iter(self._messages("WHERE seq = ? AND name = 'message'", seq)), None)

    def messages(self, nest: str, after: int, limit: int) -> list[Message]:
        return self._messages(_AFTER, nest, after, limit)

    def messages_before(self, nest: str, before: int, limit: int) -> list[Message]:
        return self._messages(_BEFORE, nest, before, limit)[::-1]

    def page_of_messages(
        self, nest: str, after: int, limit: int, before: int | None
    ) -> tuple[list[Message], bool]:
        """Like the two above but bounded by bytes too, and whether that left some out."""
        where, seq = (_AFTER, after) if before is None else (_BEFORE, before)
        page = self._page(self._message, f"{_MESSAGES} {where}", nest, seq, limit)
        more = 0 < len(page) < limit and bool(self._messages(where, nest, page[-1].seq, 1))
        return sorted(page, key=lambda message: message.seq), more

    def latest_said(self, nest: str, limit: int) -> tuple[Said, ...]:
        rows = self.db.execute(f"{_MESSAGES} WHERE nest = ? ORDER BY seq DESC LIMIT ?", (nest, limit))
        found = [(seq, _posted(body), _watch(verdict) if verdict else None) for seq, _, body, verdict in rows]
        return tuple(
            Said(seq, p.author, p.kind, p.text, p.to, watch.band if watch else None, p.mock)
            for seq, p, watch in reversed(found)
            if not (watch and watch.sent_back)
        )

    def replies(self, id: str, limit: int = 200) -> list[Message]:
        return self._messages("WHERE refers_to = ? ORDER BY seq LIMIT ?", id, limit)

    def count_checks(self, request: str, author: str) -> int:
        query = """SELECT count(*) FROM events WHERE refers_to = ? AND author = ?
            AND json_extract(CAST(body AS TEXT), '$.text') != ''
            AND json_extract(CAST(body AS TEXT), '$.kind') IN ('claim', 'deliver')"""
        return int(self.db.execute(query, (request, author)).fetchone()[0])

    def events(self, after: int, limit: int) -> list[tuple[int, str, bytes]]:
        """The seq, name and public JSON of what followed `after`: a page of it, by rows and by bytes."""
        query = "SELECT name, seq, at, body, verdict FROM events WHERE seq > ? ORDER BY seq LIMIT ?"
        return self._page(self._public, query, after, limit)

    def last_event(self) -> int:
        return int(self.db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0])

    def latest_events(self, limit: int) -> list[dict[str, Any]]:
        query = "SELECT name, seq, at, body, verdict FROM events ORDER BY seq DESC LIMIT ?"
        rows = self.db.execute(query, (limit,)).fetchall()
        return [{"event": row[0]} | msgspec.json.decode(self._public(*row)[2]) for row in reversed(rows)]

    def _messages(self, where: str, *values: object) -> list[Message]:
        return [self._message(*row) for row in self.db.execute(f"{_MESSAGES} {where}", values)]

    def _message(self, seq: int, at: float, body: bytes, verdict: bytes | None) -> Message:
        message = journal.message(self._texts, seq, at, _posted(body), _watch(verdict) if verdict else None)
        if message.kind == "ask_owner":
            message.outcome = answers.outcome(self.db, self._flock, message.id)
        return message

    def _public(
        self, name: str, seq: int, at: float, body: bytes, verdict: bytes | None
    ) -> tuple[int, str, bytes]:
        if name == "message":
            return seq, name, msgspec.json.encode(self._message(seq, at, body, verdict))
        return seq, name, journal.public(self._texts, seq, at, name, _event(body))

    def _page(self, read: Callable[..., V], query: str, *values: object) -> list[V]:
        """What `read` makes of the rows, up to the one that fills `PAGE_BYTES`."""
        page, size = [], 0
        with closing(self.db.execute(query, values)) as rows:
            for row in rows:
                page.append(each := read(*row))
                if (size := size + len(msgspec.msgpack.encode(each))) >= PAGE_BYTES:
                    break
        return page

    # Lists and jobs

    def listed(self, id: str) -> Listed | None:
        return latest_run(self.db, id)

    def list_title(self, id: str) -> str | None:
        row = self.db.execute("SELECT title FROM lists WHERE id = ?", (id,)).fetchone()
        return self._read(row[0]) if row else None

    def list_titles(self, nests: Iterable[object]) -> dict[str, str]:
        """Of those among `nests` that are lists."""
        ids = {each for each in nests if isinstance(each, str) and each.startswith(LIST_PREFIX)}
        return {id: title for id in ids if (title := self.list_title(id))}

    def latest_lists(self, limit: int) -> list[tuple[str, str, float, int]]:
        query = "SELECT id, title, at, items FROM lists ORDER BY seq DESC LIMIT ?"
        return [(id, self._read(title), at, n) for id, title, at, n in self.db.execute(query, (limit,))]

    def list_keys(self) -> dict[str, str]:
        keys = (
            (id, _text(key)) for id, key in self.db.execute("SELECT id, key FROM lists ORDER BY seq DESC")
        )
        return {id: self._texts.read(key) for id, key in keys if key and not self._texts.is_forgotten(key)}

    def endings_in(self, id: str) -> list[tuple[str | None, str | None]]:
        """Each row's job, if it has one, and how that or its revision has ended, unless it was called off."""
        query = """SELECT job.id, (
                SELECT ending FROM jobs WHERE (nest, key) = (job.nest, job.key) AND key != ''
                AND seq >= job.seq AND ending NOT NULL
            ) FROM lists JOIN json_each(CAST(body AS TEXT), '$.rows') AS row
            LEFT JOIN jobs AS job ON job.id = json_extract(row.value, '$.job') WHERE lists.id = ?"""
        return self.db.execute(query, (id,)).fetchall()

    def list_key(self, id: str) -> Text | None:
        row = self.db.execute("SELECT key FROM lists WHERE id = ?", (id,)).fetchone()
        return _text(row[0]) if row else None

    def renamed_to(self, key: str) -> str | None:
        rows = self.db.execute("SELECT id, key FROM lists WHERE renamed ORDER BY seq DESC").fetchall()
        return next((id for id, its in rows if self._read(its) == key), None)

    def same_item(self, job: str) -> list[JobRow]:
        """Every job that a list's item has had, given one of them."""
        return self.jobs(f"WHERE {SAME_ITEM}", job)

    def flown_at(self, row: JobRow) -> float:
        """When a crow first got it, which can be long after it was planned."""
        query = """SELECT coalesce((SELECT at FROM briefs WHERE job = ? ORDER BY seq LIMIT 1), at)
            FROM events WHERE seq = ?"""
        return float(self.db.execute(query, (row.id, row.seq)).fetchone()[0])

    def job(self, id: str) -> JobRow | None:
        return next(iter(self.jobs("WHERE id = ?", id)), None)

    def jobs_in(self, nest: str) -> list[JobRow]:
        """A list's items and their revisions, without any other request that was made in its nest."""
        return sorted(self.jobs("WHERE nest = ? AND key != ''", nest), key=lambda job: job.seq)

    def jobs_closed(self, nest: str, after: int) -> list[JobRow]:
        return self.jobs(
            "WHERE nest = ? AND key != '' AND NOT revises AND closed > ? ORDER BY closed", nest, after
        )

    def crows_named_for(self, message: str) -> tuple[str, ...] | None:
        """Those that the run named for the request that a message belongs to. None if it belongs to none."""
        query = f"{ABOVE} SELECT crows FROM jobs JOIN above USING (id) ORDER BY seq DESC LIMIT 1"
        row = self.db.execute(query, (message,)).fetchone()
        return tuple(msgspec.json.decode(row[0])) if row else None

    def had_private_history(self, request: str) -> bool:
        """Whether it, or a request that it goes on from, was shown an answer that was made from files."""
        query = f"{ABOVE} SELECT 1 FROM jobs JOIN above USING (id) WHERE private_history"
        return bool(self.db.execute(query, (request,)).fetchall())

    def briefs(self, job: str) -> list[BriefView]:
        rows = self.db.execute("SELECT crow, id, at, text FROM briefs WHERE job = ? ORDER BY seq", (job,))
        return [BriefView(crow, id, journal.moment(at), self._read(text)) for crow, id, at, text in rows]

    def runs(self, job: str, attempt: str = "") -> list[AgentRun[Text]]:
        """Those that reported anything, oldest first."""
        query = "SELECT body FROM runs WHERE job = ? AND ? IN ('', attempt) ORDER BY seq"
        return [_run(body) for (body,) in self.db.execute(query, (job, attempt))]

    def has_runs(self) -> bool:
        return bool(self.db.execute("SELECT 1 FROM runs LIMIT 1").fetchall())

    def spent_in(self, nest: str) -> int:
        query = "SELECT coalesce(sum(tokens), 0) FROM jobs WHERE nest = ?"
        return int(self.db.execute(query, (nest,)).fetchone()[0])

    def spent_unasked(self, budget: str) -> int:
        row = self.db.execute("SELECT tokens FROM unasked WHERE budget = ?", (budget,)).fetchone()
        return int(row[0]) if row else 0

    def latest_finished(self, since: float, limit: int) -> list[JobRow]:
        latest = self.jobs("WHERE ending != 'waiting' ORDER BY closed DESC LIMIT ?", limit)
        return [job for job in latest if job.closed_at >= since]

    def came_to_rest(self, after: int, since: float) -> list[tuple[str, bool]]:
        """The nest of each job that has finished or stalled, and whether the owner's answer did it."""
        query = """SELECT jobs.nest, json_extract(CAST(body AS TEXT), '$.reviewed')
            FROM events JOIN jobs ON jobs.id = json_extract(CAST(body AS TEXT), '$.job')
            WHERE events.seq > ? AND at > ? AND name IN ('finished', 'stalled')"""
        return self.db.execute(query, (after, since)).fetchall()

    def unreviewed(self, reasons: Sequence[str], limit: int) -> list[JobRow]:
        """Work accepted without review: by the order of `reasons`, then newest first."""
        found: list[JobRow] = []
        for reason in reasons:
            found += self.jobs("WHERE review = ? ORDER BY seq DESC LIMIT ?", reason, limit - len(found))
        return found

    def jobs(self, where: str, *values: object) -> list[JobRow]:
        return [_job(*row) for row in self.db.execute(f"{_JOBS} {where}", values)]

    # Totals

    def rulings(self) -> Iterator[tuple[Charge, bool]]:
        """Each flagged delivery that the owner has ruled on, and whether it was good after all."""
        query = "SELECT charge, good FROM opinions WHERE good NOT NULL AND charge NOT NULL"
        for body, good in self.db.execute(query):
            if not self._texts.is_forgotten(charge := msgspec.json.decode(body, type=Charge[Text])):
                yield self._texts.resolve(charge), bool(good)

    def opinions(self, limit: int) -> dict[str, bool]:
        """Whether the owner found a delivery good, by its id, from their latest answers."""
        query = "SELECT works, good FROM opinions WHERE good NOT NULL ORDER BY rowid DESC LIMIT ?"
        rows = self.db.execute(query, (limit,)).fetchall()
        return {work: bool(good) for works, good in reversed(rows) for work in msgspec.json.decode(works)}

    def latest_watches(self, limit: int) -> list[Watch[Text]]:
        query = "SELECT verdict FROM events WHERE verdict NOT NULL ORDER BY seq DESC LIMIT ?"
        return [_watch(row[0]) for row in self.db.execute(query, (limit,))]

    def endings(self, first_hour: int) -> dict[str, int]:
        """Each item or request once, by how it last ended and any review since."""
        query = "SELECT status, sum(n) FROM endings WHERE hour >= ? GROUP BY status HAVING sum(n)"
        return dict(self.db.execute(query, (first_hour,)))

    def spend(self, first_hour: int, last_hour: int) -> list[SpendRow]:
        rows = self.db.execute("SELECT * FROM spend WHERE hour BETWEEN ? AND ?", (first_hour, last_hour))
        return [SpendRow(*row) for row in rows]

    def counts(self) -> dict[str, int]:
        return dict(self.db.execute("SELECT name, n FROM counts"))

    def count_unreviewed(self) -> int:
        return sum(n for name, n in self.counts().items() if name.startswith("skipped."))

    def count_picked(self) -> int:
        """The unreviewed results that are put in the inbox."""
        query = "SELECT count(*) FROM jobs WHERE review IN ('recalled', 'repeated', 'spot')"
        return int(self.db.execute(query).fetchone()[0])

    def receipt(self, key: str) -> tuple[str, str] | None:
        row = self.db.execute("SELECT fingerprint, result FROM receipts WHERE key = ?", (key,)).fetchone()
        return (self._read(row[0]), row[1]) if row else None

    def _read(self, text: bytes) -> str:
        return self._texts.read(_text(text))


def latest_run(db: sqlite3.Connection, id: str) -> Listed | None:
    row = db.execute("SELECT body FROM lists WHERE id = ? AND body NOT NULL", (id,)).fetchone()
    return msgspec.json.decode(row[0], type=Listed) if row else None


def _job(
    seq: int,
    id: str,
    item: bytes,
    key: str,
    sources: str,
    tokens: int,
    closed_at: float | None,
    body: bytes | None,
    review: str | None,
    approved: int | None,
    reason: bytes,
    revises: int,
    dollars: float,
    last_run: bytes | None,
    ticked: int,
) -> JobRow:
    finished = _finished(body) if body else None
    if finished and approved is not None:
        status = "accepted" if approved else "rejected"
        finished = msgspec.structs.replace(finished, status=status, reviewed=True, note=_text(reason))
    run = _run(last_run) if last_run else None
    return JobRow(
        seq,
        id,
        _item(item),
        key,
        sources,
        tokens,
        closed_at or 0,
        finished,
        review,
        bool(revises),
        dollars,
        run,
        bool(ticked),
    )
