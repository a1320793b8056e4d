"""The archive's index of documents: which there are, and who was given them.

A stored document's text is read once, as it arrives. One that came inline is small, and is read at need.
"""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256

import msgspec

from crows_gateway.history.keys import content_key, sources_key
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import DocumentStored, Listed
from crows_shared.protocol.text import Ref, Text
from crows_shared.protocol.views import DocumentView
from crows_shared.state.texts import Texts

Sources = tuple[Source[Text], ...]

source_of = msgspec.json.Decoder(Source[Text]).decode
sources_of = msgspec.json.Decoder(Sources).decode
stored_of = msgspec.json.Decoder(DocumentStored).decode
_encode = msgspec.json.Encoder().encode
_NO_CONTENT = content_key(["forgotten"])
_AMONG = "id IN (SELECT value FROM json_each(?))"


def is_stored(source: Source[Text]) -> bool:
    return source.weight > 0


def document_id(source: Source[Text]) -> str:
    """Where it is stored: a digest in the log would outlive it. Empty if it only quotes other texts."""
    place = _own_text(source)
    return "doc-{}-{}".format(*place) if isinstance(place, Ref) else ""


def is_forgotten(texts: Texts, source: Source[Text]) -> bool:
    return texts.is_forgotten(_own_text(source))


def _own_text(source: Source[Text]) -> Text:
    """A stored document shares its pieces with its copies under other names."""
    return source.title if is_stored(source) else source.text


def view(texts: Texts, source: Source[Text], warning: Text = "") -> DocumentView:
    name, said = texts.read(source.title), texts.read(warning)
    return DocumentView(document_id(source), name, source.weight, source.pages, source.unit, said)


class DocumentIndex:
    def __init__(self, db: sqlite3.Connection, texts: Texts) -> None:
        self._db = db
        self._texts = texts

    # Writing

    def add_stored(self, stored: DocumentStored) -> None:
        """The same bytes are the same document, even if they once came inline and were read otherwise."""
        digest = content = None
        if not self._texts.is_forgotten(stored.name):
            digest = self._texts.read(stored.digest)
            same = self._db.execute("SELECT content FROM documents WHERE digest = ?", (digest,)).fetchone()
            content = same[0] if same else content_key(map(self._texts.read, stored.pieces))
        self._add(stored.source, digest, content, _encode(stored))

    def add_use(self, user: str, sources: Sources, jobs: Sequence[str]) -> None:
        """`user` is a list or a request, and `jobs` are those that it opened with these sources."""
        for source in sources:
            if not is_stored(source) and document_id(source):
                text = self._texts.read(source.text)
                digest, content = (None, None) if is_forgotten(self._texts, source) else _keys(text)
                self._add(source, digest, content, None)
        body, known = _encode(sources), "SELECT 1 FROM attached WHERE user = ? AND sources = ?"
        if sources and (jobs or not self._db.execute(known, (user, body)).fetchone()):
            self._db.execute("INSERT INTO attached VALUES (?, ?, ?)", (user, body, _encode(jobs).decode()))
        if sources and jobs:
            query = f"UPDATE documents SET given = 1 WHERE {_AMONG} AND NOT given"
            self._db.execute(query, (_encode([*map(document_id, sources)]).decode(),))

    def replace_run(self, earlier: Listed | None, listed: Listed) -> None:
        had, has = _named_by(earlier), _named_by(listed)
        changes = [(1 if id in has else -1, id) for id in had ^ has]
        self._db.executemany("UPDATE documents SET lists = lists + ? WHERE id = ?", changes)

    def _add(self, source: Source[Text], digest: str | None, content: str | None, body: bytes | None) -> None:
        row = (document_id(source), _encode(source), digest, content, body)
        self._db.execute("INSERT OR IGNORE INTO documents VALUES (?, ?, ?, ?, ?, 0, 0)", row)

    # Reading

    def stored(self, ids: Sequence[str]) -> dict[str, Source[Text]]:
        """Those that are there, and not forgotten."""
        query = f"SELECT id, source FROM documents WHERE {_AMONG} AND stored NOT NULL AND digest NOT NULL"
        return {id: source_of(source) for id, source in self._db.execute(query, (_encode(ids).decode(),))}

    def with_digest(self, digest: str) -> list[DocumentStored]:
        rows = self._db.execute(
            "SELECT stored FROM documents WHERE digest = ? AND stored NOT NULL", (digest,)
        )
        return [stored_of(body) for (body,) in rows]

    def latest(self, unused: bool, limit: int) -> tuple[list[DocumentStored], int]:
        """The latest that are not forgotten, and how many there are."""
        where = "stored NOT NULL AND digest NOT NULL" + " AND given = 0 AND lists = 0" * unused
        rows = self._db.execute(
            f"SELECT stored FROM documents WHERE {where} ORDER BY rowid DESC LIMIT ?", (limit,)
        )
        (total,) = self._db.execute(f"SELECT count(*) FROM documents WHERE {where}").fetchone()
        return [stored_of(body) for (body,) in rows], total

    def stored_once(self, inline: Sequence[Source]) -> Sources:
        """The same sources, each by reference if it has been handed in before."""

        def known(source: Source) -> Source[Text]:
            query = "SELECT source FROM documents WHERE digest = ? AND stored IS NULL"
            found = (
                source_of(body) for (body,) in self._db.execute(query, _keys(source.text)[:1]).fetchall()
            )
            return next((each for each in found if self._texts.resolve(each) == source), source)

        return tuple(map(known, inline))

    def given_to(self, list_id: str, job: str) -> Sources:
        query = """SELECT sources FROM attached WHERE user = ?
            AND EXISTS (SELECT 1 FROM json_each(jobs) WHERE value = ?)"""
        return tuple(each for (body,) in self._db.execute(query, (list_id, job)) for each in sources_of(body))

    def contents(self, sources: Iterable[Source[Text]]) -> set[str]:
        ids, found = [], set()
        for source in sources:
            if is_stored(source):
                ids.append(document_id(source))
            else:
                found.add(content_key([self._texts.read(source.text)]))
        query = f"SELECT content FROM documents WHERE {_AMONG}"
        rows = self._db.execute(query, (_encode(ids).decode(),)) if ids else ()
        return found | {content or _NO_CONTENT for (content,) in rows}

    def keys(self, shared: Sources) -> Callable[[Sources], str]:
        """What gives an item's key from its own sources, without going over its list's for each item."""
        contents = self.contents(shared)
        key = sources_key(contents)
        return lambda own: sources_key([key, *(self.contents(own) - contents)]) if own else key


def _named_by(listed: Listed | None) -> set[str]:
    sources = (listed.sources, *(row.sources for row in listed.rows)) if listed else ()
    return {document_id(each) for some in sources for each in some if is_stored(each)}


def _keys(inline: str) -> tuple[str, str]:
    return sha256(inline.encode(errors="replace")).hexdigest(), content_key([inline])
