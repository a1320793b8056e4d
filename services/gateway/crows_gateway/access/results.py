"""Which of a list's results may go to the items that build on them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

from crows_gateway.gateway import RuleContext
from crows_gateway.history.archive import JobRow
from crows_gateway.history.documents import Sources
from crows_gateway.history.keys import FORGOTTEN_SOURCES
from crows_shared.prose.citations import citations
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import STRUCK, Action, Finished, Prerequisite, SentItem, Unmet
from crows_shared.protocol.text import Composed, Text, clipped, excerpt, join

MOST_CITATIONS = 100
"""Taken out of one result. Each adds to the record that hands it over."""
_REVISIONS = "WHERE revises AND id IN (SELECT id FROM events WHERE refers_to = ?) ORDER BY seq"


class RunScope:
    """A run's crows and documents. A result may quote what went into it, so it goes on only with those."""

    def __init__(
        self,
        context: RuleContext,
        nest: str,
        crows: Sequence[str],
        attached: Iterable[Sources],
        began: int = 0,
    ) -> None:
        """`attached` is read only at need. Jobs opened after the seq `began` are the run's own."""
        self._context, self._nest, self._attached, self._began = context, nest, attached, began
        self._readers = self._readers_of(crows)
        self._covered: dict[str, bool] = {}

    @classmethod
    def of_order(
        cls, context: RuleContext, nest: str, crows: Sequence[str], shared: Sources, items: Iterable[SentItem]
    ) -> "RunScope":
        return cls(context, nest, crows, [shared, *(each.sources for each in items)])

    @classmethod
    def of_present_run(cls, context: RuleContext, nest: str) -> "RunScope":
        def attached() -> Iterable[Sources]:
            if listed := context.archive.listed(nest):
                yield from (listed.sources, *(row.sources for row in listed.rows))

        run = context.flock.runs.get(nest)
        return cls(context, nest, run.crows if run else (), attached(), run.began if run else 0)

    def lack(self, ids: Iterable[str]) -> Unmet | None:
        """What these jobs had, or any that they were built on, and this run has not."""
        archive, left = self._context.archive, list(ids)
        seen = set(left)
        while left:
            row = archive.job(left.pop())
            if row is None or 0 < self._began < row.seq:
                continue
            if not self._readers <= self._readers_of(archive.crows_named_for(row.id) or ()):
                return "crows"
            if row.sources and not self._covers(row):
                return "documents"
            below = set(row.finished.built_on if row.finished else ()) - seen
            seen |= below
            left += below
        return None

    def _covers(self, row: JobRow) -> bool:
        """Jobs with one key had the same documents, so those are gone over once."""
        key = row.id if row.sources == FORGOTTEN_SOURCES else row.sources
        if key not in self._covered:
            self._covered[key] = self._documents_of(row) <= self._documents
        return self._covered[key]

    @cached_property
    def _documents(self) -> set[str]:
        return self._context.archive.documents.contents(each for some in self._attached for each in some)

    def _documents_of(self, row: JobRow) -> set[str]:
        archive = self._context.archive
        request = archive.post(row.id) if row.revises else None
        had = request.sources if request else archive.documents.given_to(self._nest, row.id)
        return archive.documents.contents(had)

    def _readers_of(self, crows: Sequence[str]) -> set[str]:
        """The built-in crows share one brain, so they count as one."""
        return {name if self._context.flock.crows[name.lower()].outside else "" for name in crows} or {""}


def accepted_version(context: RuleContext, id: str) -> JobRow | None:
    """A job, or the latest revision of it that was accepted."""
    row = context.archive.job(id)
    while row and (later := [each for each in context.archive.jobs(_REVISIONS, row.id) if each.stands]):
        row = later[-1]
    return row


def actions_for(context: RuleContext, row: JobRow) -> tuple[Action, ...]:
    """What was started for a closed job, or for a revision of it, be that open, accepted or neither."""
    revisions = context.archive.jobs(_REVISIONS, row.id) if row.finished and row.finished.output else []
    found = {each.id: each for job in (row, *revisions) for each in _started(context, job)}
    return tuple(each for each in found.values() if not context.flock.texts.is_forgotten(each))


def _started(context: RuleContext, row: JobRow) -> tuple[Action, ...]:
    if job := context.flock.jobs.get(row.id):
        return job.actions_so_far
    return row.finished.actions if row.finished else ()


def is_struck(context: RuleContext, done: Finished | None) -> bool:
    return bool(done and done.status == "rejected" and context.flock.read(done.note) == STRUCK)


def look_up(context: RuleContext, scope: RunScope, row: JobRow) -> Prerequisite:
    done, item = row.finished, row.item.text
    if done is None or done.status != "accepted":
        status = done.status if done else "waiting"
        assert status != "accepted"
        return Prerequisite(row.id, item, unmet="struck" if is_struck(context, done) else status)
    if context.flock.texts.is_forgotten((item, done.output)):
        return Prerequisite(row.id, item, unmet="forgotten")
    if lack := scope.lack([row.id]):
        run = context.flock.runs.get(done.nest)
        is_in_checkout = run and run.repository and done.run and done.run.change  # and so needs no account
        return Prerequisite(row.id, item, unmet=None if is_in_checkout else lack)
    title = join('Result of "', clipped(item, 80, one_line=True), '"')
    return Prerequisite(row.id, item, Source(title, _without_citations(context, done)))


def _without_citations(context: RuleContext, done: Finished) -> Text:
    """Their numbers mean other receipts to the next crow. It only quotes, so it is no document of its own."""
    text, own = context.flock.read(done.output), {each.n for each in done.receipts}
    marks = [each for each in citations(text) if own.issuperset(each.numbers)][:MOST_CITATIONS] if own else []
    if not marks:
        return Composed((done.output,))
    cuts = [(0, 0), *((each.start - text.endswith(" ", 0, each.start), each.end) for each in marks)]
    kept = ((one[1], other[0]) for one, other in pairwise([*cuts, (len(text), 0)]))
    return Composed(tuple(excerpt(done.output, start, end) for start, end in kept if start < end))
