"""The stored texts as things that the owner can name. These reads take no index, so they go page by page."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from crows_gateway.history.archive import Archive
from crows_gateway.history.documents import source_of, sources_of, stored_of
from crows_gateway.history.erasing import item_of
from crows_gateway.lists.sending import AS_SENT, OVERVIEW
from crows_shared.protocol.events import Posted
from crows_shared.protocol.names import LIST_PREFIX, OWNER, clip
from crows_shared.protocol.text import Ref, Text, refs_in
from crows_shared.protocol.views import Thing
from crows_shared.state import Flock
from crows_shared.todo import Item
from crows_shared.todo.recurring import undated

EXCERPT = 100
_PAGE = 200
_text: Callable[[bytes], Text] = msgspec.json.Decoder(Text).decode
_TEXT_ID = re.compile(r"(?:doc|text)-([0-9]{1,15})-([0-9]{1,9})")


class TextRow(NamedTuple):
    row: int
    ref: Ref
    at: float
    subject: str
    body: str


class Document(NamedTuple):
    id: str
    title: Text
    text: Text  # which its copies under other names may share
    content: str | None  # its key, until it is forgotten
    about: tuple[Ref, ...]  # its name, its digest and its warning
    users: set[str]  # the requests and lists that it was attached to


def ref_named(id: str) -> Ref | None:
    return Ref(int(match[1]), int(match[2])) if (match := _TEXT_ID.fullmatch(id)) else None


def stems(subject: str) -> list[str]:
    """The ids that this one derives from, itself first."""
    found = [subject]
    while subject := subject.rpartition("-")[0]:
        found.append(subject)
    return found


class Catalogue:
    """For one search or one forget: it remembers what it has looked up."""

    def __init__(self, flock: Flock, archive: Archive) -> None:
        self.flock = flock
        self.archive = archive
        self._items: dict[str, dict[Ref, tuple[Item[Text], str]]] = {}

    async def rows(self, table: str, columns: str, after: int = 0) -> AsyncIterator[tuple[Any, ...]]:
        """A whole table, each row after its rowid, with a turn for everything else between pages."""
        query = f"SELECT rowid, {columns} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {_PAGE}"
        while page := self.archive.db.execute(query, (after,)).fetchall():
            for row in page:
                yield row
            after = page[-1][0]
            await asyncio.sleep(0)

    async def texts(self, after: int = 0) -> AsyncIterator[TextRow]:
        """Those that are not erased, in the log's order."""
        columns = "bundle, place, at, subject, iif(erased, NULL, body)"
        async for row, bundle, place, at, subject, body in self.rows("texts", columns, after):
            if body is not None:
                yield TextRow(row, Ref(bundle, place), at, subject, body)

    def text(self, ref: Ref) -> TextRow | None:
        """An erased one has no body."""
        query = "SELECT rowid, at, subject, iif(erased, '', body) FROM texts WHERE bundle = ? AND place = ?"
        row = self.archive.db.execute(query, ref).fetchone()
        return TextRow(row[0], ref, *row[1:]) if row else None

    def last_row(self) -> int:
        return int(self.archive.db.execute("SELECT coalesce(max(rowid), 0) FROM texts").fetchone()[0])

    def wordings(self, list_id: str, text: Text) -> set[Ref]:
        """Each copy of an item's words in its list, with whatever dates if it repeats."""
        if self.flock.texts.is_forgotten(text):
            return set()
        query = "SELECT bundle, place, body FROM texts WHERE subject = ? AND NOT erased"
        words, rows = undated(self.flock.read(text)), self.archive.db.execute(query, (list_id,))
        return {
            Ref(bundle, place) for bundle, place, body in rows if "\n" not in body and undated(body) == words
        }

    def with_body(self, body: str) -> list[TextRow]:
        rows = self.archive.db.execute("SELECT bundle, place FROM texts WHERE body = ?", (body,))
        return list(filter(None, (self.text(Ref(*row)) for row in rows.fetchall())))

    def overviews(self, list_id: str) -> list[Ref]:
        """From each of a list's runs: the start of its items, and its whole text."""
        query = "SELECT bundle, place FROM texts WHERE subject = ? AND 1 IN (instr(body, ?), instr(body, ?))"
        return [Ref(*row) for row in self.archive.db.execute(query, (list_id, OVERVIEW, AS_SENT))]

    @cached_property
    def every_document(self) -> list[Document]:
        return self.read_documents()

    def read_documents(self) -> list[Document]:
        db, users, found = self.archive.db, defaultdict(set), []
        for user, sources in db.execute("SELECT DISTINCT user, sources FROM attached"):
            for source in sources_of(sources):
                users[source].add(user)
        for id, body, content, event in db.execute("SELECT id, source, content, stored FROM documents"):
            source, stored = source_of(body), stored_of(event) if event else None
            about = tuple(refs_in((source.title, stored and (stored.digest, stored.warning))))
            found.append(Document(id, source.title, source.text, content, about, users[source]))
        return found

    @cached_property
    def documents(self) -> dict[Ref, Document]:
        """By each of their texts."""
        return {ref: each for each in self.every_document for ref in (*each.about, *refs_in(each.text))}

    @cached_property
    def fingerprints(self) -> dict[Ref, str]:
        """Those of the requests that came with an `Idempotency-Key`, each with its result."""
        rows = self.archive.db.execute("SELECT fingerprint, result FROM receipts")
        return {ref: result for each, result in rows if isinstance(ref := _text(each), Ref)}

    def items(self, list_id: str) -> dict[Ref, tuple[Item[Text], str]]:
        """By their texts and their notes: the items that a list has had, each with its latest job if any."""
        if list_id not in self._items:
            listed = self.archive.listed(list_id)
            query = "SELECT item, id FROM jobs WHERE nest = ? AND key != '' ORDER BY seq"
            had = [(row.item, "") for row in (listed.rows if listed else ())]
            had += [(item_of(item), id) for item, id in self.archive.db.execute(query, (list_id,))]
            self._items[list_id] = {
                ref: (item, id) for item, id in had for ref in refs_in((item.text, item.notes))
            }
        return self._items[list_id]

    def cause(self, subject: str) -> Posted | None:
        """The message that a text belongs to or came of."""
        return next(filter(None, map(self.archive.post, stems(subject))), None)

    def nest(self, subject: str) -> str:
        if subject.startswith(LIST_PREFIX):
            return subject
        return post.nest if (post := self.cause(subject)) else ""

    def thing(self, text: TextRow, near: str = "") -> Thing:
        """What a text is part of. The excerpt is of its start, or from just before the words `near`."""
        ref, subject, read = text.ref, text.subject, self.flock.read
        excerpt, own_id = _excerpt(text.body.removeprefix(AS_SENT), near), "text-{}-{}".format(*ref)
        if document := self.documents.get(ref):
            title = _excerpt(read(document.title))
            shown = f"{title}: {excerpt}" if near and ref not in document.about else title
            return Thing(
                document.id, "document", self.nest(min(document.users, default=subject)), OWNER, shown
            )
        if subject.startswith(LIST_PREFIX):
            if found := self.items(subject).get(ref):
                first = next(refs_in(found[0]))
                return Thing(found[1] or "text-{}-{}".format(*first), "item", subject, OWNER, excerpt)
            return Thing(subject, "list", subject, OWNER, excerpt)
        post = self.cause(subject)
        if post and post.id == subject and ref in refs_in(post.text):
            return Thing(post.id, "message", post.nest, post.author, excerpt)
        return Thing(own_id, "text", post.nest if post else "", "", excerpt)


def _excerpt(body: str, near: str = "") -> str:
    start = max(0, body.lower().find(near) - EXCERPT // 3) if near else 0
    return "…" * bool(start) + clip(" ".join(body[start : start + 10 * EXCERPT].split()), EXCERPT)
