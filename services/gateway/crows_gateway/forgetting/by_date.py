"""Which texts go with all that closed before a date: the older ones that nothing newer or open needs."""

from datetime import UTC, datetime

from crows_gateway.forgetting.catalogue import stems
from crows_gateway.forgetting.selection import Selection
from crows_gateway.history.erasing import item_of
from crows_shared.errors import Refusal
from crows_shared.protocol.names import quoted
from crows_shared.protocol.text import Ref, refs_in


def read_date(text: str) -> datetime:
    try:
        date = datetime.fromisoformat(text)
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Refusal(f"{quoted(text)} is not a date such as 2027-01-31 or 2027-01-31T18:00.") from None


class DateSelection(Selection):
    async def choose(self, date: datetime) -> None:
        self.what = f"before {date.isoformat(timespec='seconds')}"
        self._before, self._seq = date.timestamp(), 0
        self._live: set[str] = set()  # the ids of what is open, or closed later
        self._needed: set[Ref] = set()
        async for text in self.catalogue.texts():
            if text.at < self._before:
                self.going[text.ref] = text.subject
        self._old = set(self.going)
        # A bundle that was converted from format 1 has the time of the first of its messages.
        async for _, id, at in self.catalogue.rows("events", "id, at"):
            if id and at >= self._before:
                self._live.add(id)
        await self.catch_up()

    async def catch_up(self) -> None:
        """A list that is run again meanwhile needs its texts after all."""
        await self._note_later_work()
        self._note_open_work()
        self._keep_documents_whole()
        live, needed = self._live, self._needed
        self.going = {
            ref: subject
            for ref, subject in self.going.items()
            if ref not in needed and live.isdisjoint(stems(subject))
        }

    def _keep_documents_whole(self) -> None:
        """One that is needed, or was stored later under another name, keeps all its texts."""
        for document in self.catalogue.read_documents():
            own = list(refs_in(document.title))
            if document.content and any(ref in self._needed or ref not in self._old for ref in own):
                self._needed.update((*document.about, *refs_in(document.text)))

    async def _note_later_work(self) -> None:
        archive = self.catalogue.archive
        query = "SELECT id FROM lists WHERE at >= ?"
        nests = {id for (id,) in archive.db.execute(query, (self._before,))}
        async for seq, id, nest, item, closed in self.catalogue.rows(
            "jobs", "id, nest, item, closed_at", self._seq
        ):
            self._seq = seq
            if closed is None or closed >= self._before:
                nests.add(nest)
                self._needed.update(refs_in((item_of(item), archive.post(id))))
                self._live.update((id, *(post.id for post in archive.posts_below(id))))
        for listed in filter(None, map(archive.listed, nests)):
            waiting = [row.item for row in listed.rows if not row.job]
            self._needed.update(refs_in([row.sources for row in listed.rows]))
            self._needed.update(refs_in([listed.context(row) for row in listed.rows]))
            self._needed.update(refs_in((listed.title, listed.key, listed.sources, waiting)))
            self._needed.update(refs_in(listed.repository))

    def _note_open_work(self) -> None:
        """A nest's recent lines are not needed: a job that was shown one goes on without it."""
        flock = self.catalogue.flock
        commands = [command for each in flock.commands.values() for command in each.values()]
        self._live.update(flock.asks, flock.unjudged, (command.id for command in commands))
        self._needed.update(
            refs_in(
                (
                    [ask.asked for ask in flock.asks.values()],
                    [*{id(job.sources): job.sources for job in flock.jobs.values()}.values()],
                    [(job.feedback, job.stalled, job.works, job.numbered) for job in flock.jobs.values()],
                    [(job.context, job.versions) for job in flock.jobs.values()],
                    [(job.actions, job.long_results) for job in flock.jobs.values()],
                    [*flock.notes.values(), *flock.servers.offers.values(), flock.servers.error],
                    [*flock.servers.last_good.values()],
                    [(crow.persona, crow.repository) for crow in flock.roster()],
                    [*flock.removals.values()],
                    [command.text for command in commands],
                    [*flock.unjudged.values(), *flock.sent_lists.values(), flock.trouble],
                )
            )
        )
