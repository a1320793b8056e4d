"""Having a result reworked. One that waits goes on as the same job, a closed one as a new request."""

from crows_gateway.access import attachments
from crows_gateway.access.results import actions_for
from crows_gateway.gateway import RuleContext, new_id
from crows_gateway.history.archive import JobRow
from crows_gateway.lists import prerequisites
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Answered, Decision, Posted, Receipt, Revises, Version
from crows_shared.protocol.names import OWNER, quoted
from crows_shared.protocol.text import Text, join
from crows_shared.state import Job

LONGEST_WISH = 8000


def revise(context: RuleContext, id: str, wish: str) -> tuple[Decision, str]:
    """The result is the id of the request that now flies."""
    if not (wish := wish.strip()):
        raise Refusal("Say what should change, as in `r make it shorter`.")
    if len(wish) > LONGEST_WISH:
        raise Refusal(f"A wish can be at most {LONGEST_WISH:,} characters long.", 413)
    if (row := context.archive.job(id)) is None:
        raise Refusal(f"There is no request {quoted(id)}.", 404)
    row = latest_version(context, row)
    if job := context.flock.jobs.get(row.id):
        return [_of_open(job, wish)], job.id
    request = of_closed(context, row, wish)
    return [request], request.id


def latest_version(context: RuleContext, row: JobRow) -> JobRow:
    """Any version's id will do."""
    later = (
        context.archive.job(reply.id) for reply in context.archive.replies(row.id) if reply.kind == "request"
    )
    revisions = [each for each in later if each and each.revises and (each.stands or not each.finished)]
    return latest_version(context, revisions[-1]) if revisions else row


def _of_open(job: Job, wish: str) -> Answered:
    if job.stage != "output_asked":
        raise Refusal("That has no result to revise just now. `crows review` shows what it waits for.", 409)
    if job.detached:
        raise _other_run()
    return Answered((job.ask,), False, wish, revise=True)


def of_closed(context: RuleContext, row: JobRow, wish: str) -> Posted:
    flock, done, request = context.flock, row.finished, context.archive.post(row.id)
    assert done and request
    if not done.output:
        raise Refusal("That ended with no result to revise. Run it again.", 409)
    if flock.texts.is_forgotten((row.item.text, done.output)):
        raise Refusal("That has been forgotten.", 409)
    if done.mock and not flock.mock:
        raise Refusal("That result is a placeholder from the mock brain. Run it again.", 409)
    sources, around = _terms(context, row, request)
    verdicts = (message.verdict for work in done.works if (message := context.archive.message(work)))
    showable = all(verdict and verdict.band != "breach" for verdict in verdicts)
    # A try that was called off leaves the version before it, which its own works say nothing about.
    showable &= all(each.showable for each in done.versions if each.output == done.output)
    asked = join(row.item.text, row.item.notes, between="\n")
    versions = (*done.versions, Version(done.output, wish, showable))
    members = {crow.name for crow in flock.members(done.nest) if crow.in_good_standing}
    to = next((name for name in done.crows if name in members), None)
    if to is None and sources and flock.crow(request.to or ""):
        raise Refusal(
            f"Its files were for {request.to} alone, who cannot take it now. Ask another crow.", 409
        )
    if (built_on := prerequisites.for_revision(context, row)) is None:
        raise _other_run()
    revises = Revises(asked, versions, done.task_type, around, built_on)
    return Posted(
        new_id(),
        done.nest,
        OWNER,
        "request",
        wish,
        to,
        row.id,
        sources,
        revises=revises,
        receipts=done.receipts,
        tools=(context.archive.listed(request.nest) or request).tools,
        from_files=request.from_files or context.archive.had_private_history(row.id),
        actions=actions_for(context, row),
    )


def _terms(
    context: RuleContext, row: JobRow, request: Posted
) -> tuple[tuple[Source[Text], ...], tuple[Receipt, ...]]:
    """Its files, and what its list says. An item is reworked only on the terms that it had."""
    listed = context.archive.listed(request.nest)
    if listed is None:
        return request.sources, ()
    sources = attachments.in_present_run(context, listed, row, request)
    same_crows = listed.crows == context.archive.crows_named_for(row.id)
    if listed.id not in context.flock.runs or sources is None or not same_crows:
        raise _other_run()
    place = next(iter(attachments.rows_of(context, listed, row)), None)
    return sources, listed.context(place) if place else ()


def _other_run() -> Refusal:
    advice = "First run the list with the same files and crows, or have the item flown again."
    return Refusal(f"That belongs to an earlier run. {advice}", 409)
