"""Writing folded events to the archive."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from crows_gateway.history import actions, answers, briefs, erasing, journal, said, undone
from crows_gateway.history.archive import AGENT, SAME_ITEM, VOID, latest_run
from crows_gateway.history.archive_file import CHECKED, ERASED, VERSION
from crows_gateway.history.documents import DocumentIndex
from crows_gateway.history.keys import id_for_key, item_keys
from crows_shared.errors import Refusal
from crows_shared.fold import Entry
from crows_shared.log.follower import Follower
from crows_shared.protocol import events as e
from crows_shared.protocol.calls import Prompt
from crows_shared.protocol.coding import AgentRun
from crows_shared.protocol.names import BOSS, ELDER, SENTRY
from crows_shared.protocol.servers import WEB
from crows_shared.protocol.text import Ref, Text
from crows_shared.protocol.web import SEARCH_DOLLARS
from crows_shared.state.jobs import UNASKED
from crows_shared.todo import Item

_encode = msgspec.json.Encoder().encode
_PAYERS = {"triage": SENTRY, "check": SENTRY, "compare": ELDER, "merge": ELDER}


def _ledger_name(mock: bool) -> str:
    return "mock" if mock else "real"


@contextmanager
def _on_disk() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        advice = "Nothing acknowledged is lost. Make room, then start again."
        raise Refusal(f"The archive cannot be written: {error}. {advice}", 507) from None


class Writer:
    """Rows and the snapshot are committed together, so a restart replays exactly what is missing."""

    def __init__(self, db: sqlite3.Connection, follower: Follower) -> None:
        self.has_erased = False  # since the files were last scrubbed
        self._db = db
        self._follower = follower
        self._flock = follower.flock
        self._documents = DocumentIndex(db, follower.flock.texts)
        self._listed: dict[str, tuple[Item[Text], str, str]] = {}  # between a list and its requests

    @_on_disk()
    def checkpoint(self, log: str, snapshot: bytes) -> None:
        self._db.execute("DELETE FROM checkpoint")
        self._db.execute("INSERT INTO checkpoint VALUES (?, ?, ?)", (VERSION, log, snapshot))
        self._db.commit()

    @_on_disk()
    def scrub(self) -> None:
        """After a checkpoint: put the pages without the erased texts in place of every older copy."""
        self._db.commit()
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.has_erased = False

    @_on_disk()
    def note_checked(self, bundle: int) -> None:
        self._db.execute("REPLACE INTO counts VALUES (?, ?)", (CHECKED, bundle))

    @_on_disk()
    def write(self, entries: list[Entry]) -> None:
        self._keep_texts()
        landings = []
        for entry in entries:
            seq, at, event, void = entry
            if isinstance(event, e.Noted) and any(each.void for each in entries):
                event = replace(event, result=VOID)
            if isinstance(event, e.Posted) and not void:
                self._posted(seq, at, event)
                continue
            if name := journal.public_name(event, void):
                body = _encode(replace(event, rows=(), sources=()) if isinstance(event, e.Listed) else event)
                self._db.execute(
                    "INSERT INTO events (seq, at, name, body) VALUES (?, ?, ?, ?)", (seq, at, name, body)
                )
            if void:
                continue
            if isinstance(event, e.Landed):
                landings.append(event)
            else:
                self._index(seq, at, event)
                actions.record(self._db, at, event)
                answers.record(self._db, at, event)
                undone.record(self._db, seq, event)
        if landings:
            self._spent(entries[0].at, landings)
        if self._flock.erasing and entries:
            self._erase(entries)

    def _erase(self, entries: list[Entry]) -> None:
        """What these events have added to the state's `erasing`. A landing adds only texts of its own."""
        marked = self._flock.erasing
        forgets = any(type(entry.event) is e.Forgotten for entry in entries)
        gone = {
            Ref(number, place)
            for number in (marked if forgets else self._follower.bundles)
            for place, seq in marked.get(number, {}).items()
            if seq >= entries[0].seq
        }
        if not gone:
            return
        erasing.overwrite(self._db, gone)
        if forgets:
            erasing.drop_digests(self._db, gone)
            undone.drop_forgotten(self._db, gone)
            for done in erasing.unreviewed_among(self._db, gone):
                self._leave_review_queue(done.job, done.crows, done.mock)
        self._count(ERASED, len(gone))
        self.has_erased = True

    def _keep_texts(self) -> None:
        for number in self._follower.bundles:
            bundle = self._flock.texts.held(number)
            assert bundle, "the follower has loaded it"
            rows = (
                (number, place, self._flock.now, *((text.subject, text.body, 0) if text else ("", "", 1)))
                for place, text in enumerate(bundle)
            )
            self._db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?, ?, ?, ?, ?)", rows)

    def _index(self, seq: int, at: float, event: e.AnyEvent) -> None:
        match event:
            case e.FlightAsked(purpose="crow" | "merge", call=Prompt() as call):
                self._brief(event.job, seq, at, event.flight, event.crow, briefs.of_flight(call))
            case e.ToolsRan():
                for crow, told in briefs.of_outside_calls(self._flock, event):
                    self._brief(event.job, seq, at, event.step, crow, told)
            case e.AgentRan() if event.run != AgentRun():
                self._ran(seq, at, event)
            case e.DocumentStored():
                self._documents.add_stored(event)
            case e.Noted():
                receipt = (event.key, _encode(event.fingerprint), event.result)
                self._db.execute("REPLACE INTO receipts VALUES (?, ?, ?)", receipt)
            case e.ListSent():
                first = (event.id, seq, at, _encode(event.title), len(event.items), _encode(event.key))
                self._db.execute("INSERT OR IGNORE INTO lists VALUES (?, ?, ?, ?, ?, ?, 0, NULL)", first)
            case e.Watch():
                self._db.execute(
                    "UPDATE events SET verdict = ? WHERE id = ?", (_encode(event), event.message)
                )
                self._count("sent_back" if event.sent_back else f"verdicts.{event.band}")
                if event.same_as:
                    query = "UPDATE jobs SET review = 'repeated' WHERE id = ? AND review NOT NULL"
                    self._db.execute(query, (event.same_as,))
            case e.Launched() if (job := self._flock.jobs.get(event.job)) and job.from_files:
                self._db.execute("UPDATE jobs SET private_history = 1 WHERE id = ?", (job.id,))
            case e.Finished():
                self._finished(seq, at, event)
            case e.Listed():
                self._list(seq, at, event)
            case e.Reviewed():
                self._reviewed(event)
            case e.Asked() if event.works:
                row = (event.id, _encode(event.works), event.charge and _encode(event.charge))
                self._db.execute("REPLACE INTO opinions VALUES (?, ?, ?, NULL)", row)
            case e.Answered():
                self._note_opinion(event.asks, event.approved)
            case e.Quarantined():
                mine = "SELECT job FROM unreviewed WHERE crow = ?"
                self._db.execute(f"UPDATE jobs SET review = 'recalled' WHERE id IN ({mine})", (event.crow,))
                self._count("quarantines")
            case e.Ruled():
                self._note_opinion([event.case], good=event.ruling == "reinstate")

    def _note_opinion(self, ids: Iterable[str], good: bool) -> None:
        self._db.executemany("UPDATE opinions SET good = ? WHERE ask = ?", [(good, ask) for ask in ids])

    def _posted(self, seq: int, at: float, post: e.Posted) -> None:
        body = _encode(replace(post, about=None, brief="") if post.about or post.brief else post)
        if post.brief and post.refers_to:
            self._brief(post.refers_to, seq, at, post.id, post.author, post.brief)
        if post.sources:
            self._documents.add_use(post.id, post.sources, [post.id])
        self._db.execute(
            "INSERT INTO events VALUES (?, ?, 'message', ?, ?, ?, ?, ?, NULL)",
            (seq, at, body, post.id, post.nest, post.author, post.refers_to),
        )
        said.index(self._db, seq, post, self._listed[post.id][0].notes if post.id in self._listed else "")
        if post.kind == "request":
            actions.opened(self._db, post)
            undone.opened(self._db, post)
            item, key, sources = self._listed.pop(post.id, (Item(post.text), "", ""))
            run = self._flock.runs.get(post.nest)
            self._db.execute(
                """INSERT OR IGNORE INTO jobs (seq, id, nest, item, key, sources, crows)
                VALUES (?, ?, ?, ?, ?, ?, ?)""",
                (seq, post.id, post.nest, _encode(item), key, sources, _encode(run.crows if run else ())),
            )

        if post.revises:
            self._db.execute(
                """UPDATE jobs SET (item, key, sources, revises) =
                (SELECT item, key, ?, 1 FROM jobs WHERE id = ?) WHERE id = ?""",
                (self._documents.keys(post.sources)(()), post.refers_to, post.id),
            )

    def _brief(self, job: str, seq: int, at: float, id: str, crow: str, text: Text) -> None:
        self._db.execute(
            "REPLACE INTO briefs VALUES (?, ?, ?, ?, ?, ?)", (job, seq, at, id, crow, _encode(text))
        )

    def _ran(self, seq: int, at: float, ran: e.AgentRan) -> None:
        run, body = ran.run, _encode(ran.run)
        self._db.execute("REPLACE INTO runs VALUES (?, ?, ?, ?)", (ran.job, seq, ran.attempt, body))
        query = "UPDATE jobs SET dollars = dollars + ?, last_run = ? WHERE id = ?"
        self._db.execute(query, (run.dollars, body, ran.job))
        if run.tokens or run.dollars:
            self._add_spend(at, [(ran.crow, AGENT, 0, run.tokens, 0, 0, 0, run.dollars)])

    def _add_spend(self, at: float, rows: list[tuple[object, ...]]) -> None:
        self._db.executemany(
            """INSERT INTO spend VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
            flights = flights + excluded.flights, dollars = dollars + excluded.dollars,
            input = input + excluded.input, output = output + excluded.output,
            cached = cached + excluded.cached, stored = stored + excluded.stored""",
            [(hour, *row) for row in rows for hour in (0, int(at // 3600))],
        )

    def _list(self, seq: int, at: float, listed: e.Listed) -> None:
        title, key, resolve = _encode(listed.title), _encode(listed.key), self._flock.texts.resolve
        renamed = bool(listed.key) and id_for_key(resolve(listed.key)) != listed.id
        row = (listed.id, seq, at, title, len(listed.rows), key, renamed, _encode(listed))
        self._documents.replace_run(latest_run(self._db, listed.id), listed)
        self._db.execute("REPLACE INTO lists VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._db.executemany(f"UPDATE jobs SET ticked = 1 WHERE {SAME_ITEM}", zip(listed.ticked))
        self._documents.add_use(listed.id, listed.sources, [each.job for each in listed.rows if each.new])
        key_with, keys = self._documents.keys(listed.sources), item_keys(resolve(r.item) for r in listed.rows)
        for each, item_key in zip(listed.rows, keys, strict=True):
            if each.was and not self._flock.texts.is_forgotten(each.item):
                self._db.execute(f"UPDATE jobs SET key = ? WHERE {SAME_ITEM}", (item_key, each.was))
            if each.sources:
                self._documents.add_use(listed.id, each.sources, [each.job] * each.new)
            if each.new:
                self._listed[each.job] = (each.item, item_key, key_with(each.sources))

    def _finished(self, seq: int, at: float, done: e.Finished) -> None:
        review = None
        if done.status == "accepted" and not done.reviewed:
            suspect = any(self._flock.crows[name.lower()].quarantined for name in done.crows)
            review = "recalled" if suspect else "spot" if done.spot_check else "unasked"
            self._db.executemany("REPLACE INTO unreviewed VALUES (?, ?)", [(c, done.job) for c in done.crows])
            self._count(f"skipped.{_ledger_name(done.mock)}")
        self._db.execute(
            "UPDATE jobs SET closed = ?, closed_at = ?, finished = ?, review = ? WHERE id = ?",
            (seq, at, _encode(done), review, done.job),
        )
        self._count(f"jobs.{done.status}")
        if done.status == "accepted" and done.versions:
            self._replaced_by(done.job)
        called_off = done.status == "waiting" and self._flock.read(done.note) == e.CALLED_OFF
        revises = "SELECT 1 FROM jobs WHERE id = ? AND revises"
        if done.status == "accepted" or not (called_off or self._db.execute(revises, (done.job,)).fetchone()):
            query = f"SELECT id FROM jobs WHERE ending NOT NULL AND {SAME_ITEM}"
            for (earlier,) in self._db.execute(query, (done.job,)).fetchall():
                self._set_ending(earlier, None)
            self._set_ending(done.job, done.status)

    def _replaced_by(self, revision: str) -> None:
        """Nobody need review the result that an accepted revision has replaced."""
        query = """SELECT was.finished FROM jobs AS new JOIN events USING (id)
            JOIN jobs AS was ON was.id = refers_to WHERE new.id = ? AND new.revises AND was.review NOT NULL"""
        for (body,) in self._db.execute(query, (revision,)).fetchall():
            was = msgspec.json.decode(body, type=e.Finished)
            self._leave_review_queue(was.job, was.crows, was.mock)

    def _set_ending(self, job: str, status: e.Status | None) -> None:
        """Count a job under `status` alone, in the hour in which it closed."""
        count = """INSERT INTO endings SELECT CAST(closed_at / 3600 AS INT), ending, ? FROM jobs
            WHERE id = ? AND ending NOT NULL ON CONFLICT DO UPDATE SET n = n + excluded.n"""
        self._db.execute(count, (-1, job))
        self._db.execute("UPDATE jobs SET ending = ? WHERE id = ?", (status, job))
        self._db.execute(count, (1, job))

    def _reviewed(self, review: e.Reviewed) -> None:
        counted = "SELECT 1 FROM jobs WHERE id = ? AND ending NOT NULL"
        if not review.approved and self._db.execute(counted, (review.job,)).fetchone():
            self._set_ending(review.job, "rejected")
        self._db.execute(
            "UPDATE jobs SET approved = ?, reason = ? WHERE id = ?",
            (review.approved, _encode(review.reason), review.job),
        )
        self._db.execute(
            "REPLACE INTO opinions VALUES (?, ?, NULL, ?)",
            (review.job, _encode(review.works), review.approved),
        )
        self._leave_review_queue(review.job, review.crows, review.mock)
        if review.spot_check:
            self._count(f"spot_{'good' if review.approved else 'bad'}.{_ledger_name(review.mock)}")

    def _leave_review_queue(self, job: str, crows: tuple[str, ...], mock: bool) -> None:
        self._db.execute("UPDATE jobs SET review = NULL WHERE id = ?", (job,))
        self._db.executemany("DELETE FROM unreviewed WHERE crow = ? AND job = ?", [(c, job) for c in crows])
        self._count(f"skipped.{_ledger_name(mock)}", -1)

    def _spent(self, at: float, landings: list[e.Landed]) -> None:
        totals: dict[tuple[str, str], list[int]] = {}
        for landed in landings:
            payer = _PAYERS.get(landed.purpose) or landed.crow or BOSS
            total = totals.setdefault((payer, landed.outcome.model), [0] * 5)
            total[0] += 1
            total[1] += landed.tokens - landed.outcome.output_tokens
            total[2] += landed.outcome.output_tokens
            total[3] += landed.outcome.cached_tokens
            total[4] += landed.outcome.stored_tokens
        self._add_spend(at, [(*key, *total, 0) for key, total in totals.items()])
        searched = (landed for landed in landings if landed.outcome.searches)
        if rows := [(each.crow, WEB, *[0] * 5, each.outcome.searches * SEARCH_DOLLARS) for each in searched]:
            self._add_spend(at, [*rows])
        charges = [(tokens, job) for landed in landings for job, tokens in landed.charges.items() if tokens]
        self._db.executemany("UPDATE jobs SET tokens = tokens + ? WHERE id = ?", charges)
        self._db.executemany(
            "INSERT INTO unasked VALUES (?2, ?1) ON CONFLICT DO UPDATE SET tokens = tokens + ?1",
            [charge for charge in charges if UNASKED in charge[1]],
        )

    def _count(self, name: str, by: int = 1) -> None:
        self._db.execute(
            "INSERT INTO counts VALUES (?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n", (name, by)
        )
