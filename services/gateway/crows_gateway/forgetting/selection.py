"""Which texts go with a message, item, list or document.

Briefs, cases and asks quote by reference, so they need no choosing. What does is all that came of the
thing, which is stored under ids that derive from its own, and whatever has repeated it since.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from crows_gateway.forgetting.catalogue import Catalogue, Document, TextRow, ref_named, stems
from crows_gateway.forgetting.quotes import LONG, Mark, Marks, words
from crows_gateway.history.documents import document_id
from crows_gateway.history.erasing import item_of, jobs_built_on, jobs_given
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Posted
from crows_shared.protocol.names import BOSS, ELDER, LIST_PREFIX, NOTE_PREFIX, QUILL, quoted
from crows_shared.protocol.text import Ref, Text, names, refs_in
from crows_shared.state.jobs import BATCH
from crows_shared.todo import Item

_A_TURN = 10_000  # characters, after which everything else gets one


class Selection:
    """The texts that go, and those that the owner should know stay."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.what = ""  # for the log
        self.going: dict[Ref, str] = {}  # each with its subject
        self.quoting: dict[Ref, str] = {}
        self.staying: dict[Ref, str] = {}
        self._carriers: set[str] = set()  # the lists and requests that were sent with any of it

    def fingerprints(self, refs: Iterable[Ref]) -> list[Ref]:
        """Those of the requests that brought these texts. One would confirm a guess at its request."""
        bundles = {ref.bundle for ref in refs}
        known = self.catalogue.fingerprints.items()
        return [ref for ref, result in known if ref.bundle in bundles or result in self._carriers]

    async def catch_up(self) -> None:
        """Take in the texts that have been stored since the last call."""


class ThingSelection(Selection):
    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__(catalogue)
        self._flock, self._archive = catalogue.flock, catalogue.archive
        self._own: set[Ref] = set()  # the thing's own words
        self._ids: set[str] = set()  # whatever is stored under these goes
        self._spared: set[Ref] = set()  # but for these
        self._nests: set[str] = set()  # where it could be read
        self._offered = set(refs_in([*self._flock.servers.offers.values()]))  # the servers' own words
        self._marks = Marks()
        self._known: dict[str, set[Mark]] = defaultdict(set)  # in each nest, from elsewhere
        self._is_drafted = False  # whether Quill has repeated it, perhaps in a list
        self._is_note = False  # then it was in briefs everywhere
        self._since = 0  # the row of its first text
        self._row = 0
        self._rows_at_start = catalogue.last_row()

    async def choose(self, id: str) -> None:
        self.what = self._start_from(id)
        await self._take_requests()
        self._take_attachments()
        notes = {ref for note in self._flock.notes.values() for ref in refs_in(note)}
        size = 0
        for count, ref in enumerate(sorted(self._own), 1):
            if (text := self.catalogue.text(ref)) and text.body:
                self.going[ref] = text.subject
                self._is_note |= ref in notes or text.subject.startswith(NOTE_PREFIX)
                size += len(text.body) if ref in self.catalogue.documents else 0
                self._marks.add(text.body, sparsely=size > LONG and ref in self.catalogue.documents)
                self._since = min(self._since or text.row, text.row)
                if len(text.body) > _A_TURN or not count % 100:
                    await asyncio.sleep(0)
        await self._take_threads()
        await self.catch_up()
        self._take_personas()

    # The thing itself

    def _start_from(self, id: str) -> str:
        archive = self._archive
        if archive.list_title(id) is not None:
            self._take_list(id)
        elif post := archive.post(id) or archive.post_at(id):
            self._take_message(post)
            return post.id
        elif note := self._flock.notes.get(id):
            self._own.update(refs_in(note))
        elif (ref := ref_named(id)) and (text := self.catalogue.text(ref)):
            if text.body:
                self._take_text(text)
        else:
            advice = "`crows forget --find WORDS` shows the ids."
            raise Refusal(f"There is no message, item, list or document {quoted(id)}. {advice}", 404)
        return id

    def _take_list(self, id: str) -> None:
        self._nests.add(id)
        self._own.update(self.catalogue.items(id))
        self._ids.add(id)
        self._ids.update(
            each for (each,) in self._archive.db.execute("SELECT id FROM events WHERE nest = ?", (id,))
        )

    def _take_message(self, post: Posted) -> None:
        self._nests.add(post.nest)
        self._ids.add(post.id)
        self._own.update(refs_in(post.text))
        if (job := self._archive.job(post.id)) and job.key:
            self._take_item(post.nest, job.item)
        elif post.kind == "deliver" and post.refers_to:
            merges = (each for each in self._archive.posts_below(post.refers_to) if each.author == ELDER)
            self._ids.update(each.id for each in merges if each.kind == "deliver")
        elif isinstance(post.text, Ref) and (said := self._flock.read(post.text).strip()).startswith("n:"):
            reasons = self.catalogue.with_body(said[2:].strip())  # a rejection in the nest is stored as both
            self._own.update(each.ref for each in reasons if each.subject == post.refers_to)

    def _take_text(self, text: TextRow) -> None:
        if document := self.catalogue.documents.get(text.ref):
            self._take_document(document)
        elif text.subject.startswith(LIST_PREFIX) and (
            found := self.catalogue.items(text.subject).get(text.ref)
        ):
            self._take_item(text.subject, found[0])
        else:
            self._own.add(text.ref)
            self._nests.add(self.catalogue.nest(text.subject))

    def _take_item(self, list_id: str, item: Item[Text]) -> None:
        """Every copy of its words in the list, and its notes unless another item has those too."""
        catalogue, listed = self.catalogue, self._archive.listed(list_id)
        same = catalogue.wordings(list_id, item.text)
        items = {each for each, _ in catalogue.items(list_id).values()} | {item}
        others = {ref for each in items if not names(each.text, same) for ref in refs_in(each)}
        notes = {ref for each in items if names(each.text, same) for ref in refs_in(each.notes)}
        self._own |= same | (notes - others)
        self._nests.add(list_id)
        self._carriers.add(list_id)
        self.going.update(dict.fromkeys(catalogue.overviews(list_id), list_id))
        # A list that was given no title has the start of its first item for one.
        if listed and self._flock.read(item.text).startswith(
            title := self._flock.read(listed.title).rstrip("…")
        ):
            self._own.update(refs_in(listed.title) if title else ())

    def _take_document(self, document: Document) -> None:
        """Under any name, with the work that was made from it. The requests and items themselves stay."""
        same: set[Ref] = set()
        for each in self.catalogue.every_document:
            if each.text == document.text or (each.content and each.content == document.content):
                same.update(refs_in(each.text))
                self._take_texts_of(each)
                self._nests.update(map(self.catalogue.nest, each.users))
                self._carriers |= each.users
        jobs = jobs_built_on(self._archive.db, jobs_given(self._archive.db, same))
        self._ids.update(jobs)
        for post in filter(None, map(self._archive.post, jobs)):  # but not the work that one goes on from
            self._spared.update(refs_in((post.text, list(filter(document_id, post.sources)))))

    def _take_texts_of(self, document: Document) -> None:
        self._own.update(refs_in(document.text))
        self.going.update(dict.fromkeys(document.about, min(document.users, default=document.id)))

    # What came of it

    async def _take_requests(self) -> None:
        """Every job for the same words: an item's earlier tries, or the debate that followed a murder."""
        async for _, id, nest, item in self.catalogue.rows("jobs", "id, nest, item"):
            if names(item_of(item).text, self._own):
                self._ids.add(id)
                self._nests.add(nest)

    def _take_attachments(self) -> None:
        """A document goes with the last request or list that has it."""
        copies: dict[Text, list[Document]] = defaultdict(list)
        for document in self.catalogue.every_document:
            copies[document.text].append(document)
        is_forgotten = cache(self._is_forgotten)
        for text, documents in copies.items():
            users = {user for document in documents for user in document.users}
            if users.isdisjoint(self._ids) or names(text, self._own) or names(text, self._spared):
                continue
            if all(user in self._ids or is_forgotten(user) for user in users):
                for document in documents:
                    self._take_texts_of(document)
            else:
                self._spared.update(refs_in((text, [document.about for document in documents])))
                self.staying.update((ref, min(users)) for ref in refs_in(text))

    def _is_forgotten(self, user: str) -> bool:
        if listed := self._archive.listed(user):
            return self._flock.texts.is_forgotten(listed.title) and all(
                self._flock.texts.is_forgotten(row.item) for row in listed.rows
            )
        return bool((post := self._archive.post(user)) and self._flock.texts.is_forgotten(post.text))

    async def _take_threads(self) -> None:
        waiting = list(self._ids)
        while waiting:
            for post in self._archive.posts_below(waiting.pop()):
                if post.kind == "deliver":
                    self._marks.add_secrets(self._flock.read(post.text))
                if post.id not in self._ids:
                    self._ids.add(post.id)
                    waiting.append(post.id)
            if not len(waiting) % 100:
                await asyncio.sleep(0)

    def _take_personas(self) -> None:
        """One is a part of the order that gave it, and may be too short to pass for a quotation."""
        if (post := self._archive.post(self.what)) and post.command_to == BOSS:
            orders = " ".join(words(" ".join(map(self._flock.read, self.going))))
            for crow in self._flock.crows.values():
                said = " ".join(words(self._flock.read(crow.persona)))
                if said and crow.name.casefold() in orders and f" {said} " in f" {orders} ":
                    self.quoting.update((ref, crow.name) for ref in refs_in(crow.persona))

    async def catch_up(self) -> None:
        async for text in self.catalogue.texts(self._row):
            self._row = text.row
            if text.ref in self.going:
                continue
            if self._came_of_it(text):
                self.going[text.ref] = text.subject
            elif marks := self._marks.found_in(text.body):
                self._weigh(text, marks)
            if len(text.body) > _A_TURN:
                await asyncio.sleep(0)

    def _came_of_it(self, text: TextRow) -> bool:
        if text.ref in self._spared:
            return False
        if BATCH in text.subject and self.catalogue.nest(text.subject) in self._nests:
            return True  # one reply planned several items, and each keeps a copy of its own plan
        if (
            text.row > self._rows_at_start
            and (post := self._archive.post(text.subject))
            and (post.refers_to in self._ids)
        ):
            self._ids.add(post.id)
        return not self._ids.isdisjoint(stems(text.subject))

    # What repeats it

    def _weigh(self, text: TextRow, marks: set[Mark]) -> None:
        """Words that a nest already had from elsewhere are no sign of a quotation there."""
        nest = self.catalogue.nest(text.subject)
        if self._could_have_seen(text, nest) and not marks <= self._known[nest]:
            self.quoting[text.ref] = text.subject
            self._nests.add(nest)
        else:
            self.staying[text.ref] = text.subject
            self._known[nest] |= marks

    def _is_its_draft(self, text: TextRow) -> bool:
        """Quill's, of a list that was not sent as a file: it comes first, but is the same thing."""
        post = self._archive.post(text.subject)
        if not (post and post.author == QUILL and self._archive.post(f"{post.refers_to}-draft")):
            return False
        lists = filter(None, map(self._archive.listed, self._nests))
        return any(not each.key and names([row.item for row in each.rows], self._own) for each in lists)

    def _could_have_seen(self, text: TextRow, nest: str) -> bool:
        if self._is_its_draft(text):
            return True
        if text.row <= self._since or text.ref in self.catalogue.documents or text.ref in self._offered:
            return False
        if text.subject == nest:  # a list's own words, which are the owner's unless Quill drafted them
            return self._is_drafted and bool((listed := self._archive.listed(nest)) and not listed.key)
        if (post := self.catalogue.cause(text.subject)) is None:
            return True
        if post.author == QUILL or (post.to == QUILL and post.id != text.subject):
            self._is_drafted = True
            return True
        crow = self._flock.crow(post.author)
        remembers = crow and crow.outside and any(self._flock.is_member(crow, each) for each in self._nests)
        return self._is_note or nest in self._nests or bool(remembers)
