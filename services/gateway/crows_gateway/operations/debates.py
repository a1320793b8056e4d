"""Sending a murder that disagreed on to a debate."""

from crows_gateway.access import posts
from crows_gateway.access.cooldown import check_rate
from crows_gateway.gateway import RuleContext, new_id
from crows_gateway.history.keys import sources_key
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Contested, Decision, Posted
from crows_shared.protocol.names import DEBATE, OWNER, clip, quoted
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
    flock = context.flock
    if murder.mock and (not flock.mock or flock.real_crows(flock.members(request.nest))):
        raise Refusal("That murder's result is a placeholder from the mock brain. Ask for it afresh.", 409)
    earlier = Source("What a murder of crows made of it", clip(murder.output, 2000))
    text = "\n".join(filter(None, (request.text, row.item.notes)))
    if (listed := context.archive.listed(request.nest)) is None:
        post = Post(text=text, kind="request", to=DEBATE, sources=(*request.sources, earlier))
        asked = posts.admit(context, OWNER, request.nest, post, new_id())
        return [asked], asked.id
    # It stays in the list's nest, with the crows and the sources that the item had.
    terms = (sources_key(listed.sources), listed.crows)
    if listed.id not in context.flock.runs or terms != (row.sources, context.archive.crows_named_for(id)):
        raise _other_run()
    check_rate(context, OWNER, listed.id)
    asked = Posted(new_id(), listed.id, OWNER, "request", text, DEBATE, id, (*listed.sources, earlier))
    return [asked], asked.id


def _other_run() -> Refusal:
    return Refusal(
        "That murder belongs to an earlier run. First run the list with the same files and crows.",
        409,
    )
