"""Sending a murder that disagreed on to a debate."""

from crows_gateway.access import attachments, posts
from crows_gateway.access.cooldown import check_rate
from crows_gateway.gateway import RuleContext, new_id
from crows_gateway.history.documents import is_forgotten
from crows_gateway.operations import prerequisites
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Contested, Decision, Posted
from crows_shared.protocol.names import DEBATE, OWNER, quoted
from crows_shared.protocol.text import clipped, join
from crows_shared.protocol.views import Post


def contest(context: RuleContext, id: str) -> tuple[Decision, str]:
    """A murder that waits for approval goes on as a debate. One that has closed starts a new request."""
    row, request = context.archive.job(id), context.archive.post(id)
    if row is None or request is None:
        raise Refusal(f"There is no request {quoted(id)}.", 404)
    job = context.flock.jobs.get(id)
    murder = job or row.finished
    if not (murder and murder.mode == "murder" and murder.disagreed and murder.output):
        raise Refusal("Only a murder whose crows disagreed can go on to a debate.", 409)
    if job:
        if job.stage != "output_asked":
            raise Refusal("That murder is flying again. Wait for its result.", 409)
        if job.detached:
            raise _other_run()
        if not all(work.passed for work in job.works):
            raise Refusal("Not all of that murder's answers passed the watch.", 409)
        said = posts.admit(context, OWNER, job.nest, Post(text="Debate this.", refers_to=id), new_id())
        return [Contested(id), said], said.id
    if row.finished and row.finished.status != "accepted":
        raise Refusal("That murder's result was not accepted. Ask for a debate afresh.", 409)
    real_crows = any(crow.token_hash for crow in context.flock.members(request.nest))
    if murder.mock and (real_crows or not context.flock.mock):
        raise Refusal("That murder's result is a placeholder from the mock brain. Ask for it afresh.", 409)
    texts, words = context.flock.texts, (request.text, request.thread, row.item, murder.output)
    if texts.is_forgotten(words) or any(is_forgotten(texts, each) for each in request.sources):
        raise Refusal("Some of that murder has been forgotten. Ask for a debate afresh.", 409)
    sources, refers_to = request.sources, None
    if listed := context.archive.listed(request.nest):
        # It stays in the list's nest, with the crows and the sources that the item had.
        attached = attachments.in_present_run(context, listed, row, request)
        same_crows = listed.crows == context.archive.crows_named_for(id)
        if listed.id not in context.flock.runs or attached is None or not same_crows:
            raise _other_run()
        if row.finished and prerequisites.for_revision(context, row) is None:
            raise _other_run()
        sources, refers_to = attached, id
    check_rate(context, OWNER, request.nest)
    text = join(request.text, row.item.notes, between="\n")
    earlier = Source(join("What a murder of crows made of it"), clipped(murder.output, 2000))
    sources, receipts = (*sources, earlier), row.finished.receipts if row.finished else ()
    asked = Posted(
        new_id(),
        request.nest,
        OWNER,
        "request",
        text,
        DEBATE,
        refers_to,
        sources,
        receipts=receipts,
        from_files=request.from_files or bool(request.tools),
    )
    return [asked], asked.id


def _other_run() -> Refusal:
    return Refusal(
        "That murder belongs to an earlier run. First run the list with the same files and crows.",
        409,
    )
