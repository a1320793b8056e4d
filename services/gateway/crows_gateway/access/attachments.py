"""What may be attached to a request or a list, and what work in a list's nest may still be given."""

from collections.abc import Sequence

from crows_gateway.gateway import RuleContext
from crows_gateway.history.archive import JobRow
from crows_gateway.history.documents import Sources, document_id
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Listed, Posted, Row
from crows_shared.protocol.names import quoted

MAX_DOCUMENTS = 10_000


def stored(context: RuleContext, ids: Sequence[str]) -> Sources:
    if len(ids := list(dict.fromkeys(ids))) > MAX_DOCUMENTS:
        raise Refusal(f"There are {len(ids):,} documents; the limit is {MAX_DOCUMENTS:,}.", 413)
    found = context.archive.documents.stored(ids) if ids else {}
    if (missing := next((id for id in ids if id not in found), None)) is not None:
        raise Refusal(f"There is no stored document {quoted(missing)}. Hand its file in again.", 404)
    return tuple(found[id] for id in ids)


def rows_of(context: RuleContext, listed: Listed, row: JobRow) -> list[Row]:
    """Where a job's item stands in its list's latest run, whatever its headings are by now."""
    same = {each.id for each in context.archive.same_item(row.id)}
    return [each for each in listed.rows if each.job in same or each.item == row.item]


def in_present_run(context: RuleContext, listed: Listed, row: JobRow, request: Posted) -> Sources | None:
    """What a list's latest run has for an earlier job in its nest. None if it lacks any that the job had.

    The job's result may quote what it had, so it goes to a crow again only together with all of that.
    """
    index = context.archive.documents
    had = index.contents(filter(document_id, request.sources or index.given_to(listed.id, row.id)))
    lacking = had - index.contents(listed.sources)
    places = rows_of(context, listed, row)
    if not places:  # a debate, or an item that has left the list
        if not lacking:
            return listed.sources
        places = [each for each in listed.rows if each.sources and index.contents(each.sources) <= had]
    return next((listed.sources_of(each) for each in places if lacking <= index.contents(each.sources)), None)
