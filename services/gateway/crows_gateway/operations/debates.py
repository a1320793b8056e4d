"""Sending a murder that disagreed on to a debate."""

from msgspec.structs import replace

from crows_gateway.access import posts
from crows_gateway.gateway import RuleContext, new_id
from crows_gateway.history.documents import is_forgotten
from crows_gateway.operations import revisions
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Contested, Decision
from crows_shared.protocol.names import DEBATE, OWNER, quoted
from crows_shared.protocol.views import Post

WISH = "Debate this."


def contest(context: RuleContext, id: str) -> tuple[Decision, str]:
    """A murder that waits for approval goes on as a debate. One that has closed is revised by one."""
    row, request = context.archive.job(id), context.archive.post(id)
    if row is None or request is None:
        raise Refusal(f"There is no request {quoted(id)}.", 404)
    job = context.flock.jobs.get(id)
    murder = job or row.finished
    if (later := revisions.latest_version(context, row).id) != id:
        raise Refusal(f"That has been debated or revised already. Its later version is {later}.", 409)
    if murder and murder.mode == "debate":
        raise Refusal("That has gone to debate already.", 409)
    if not (murder and murder.mode == "murder" and murder.disagreed and murder.output):
        raise Refusal("Only a murder whose crows disagreed can go on to a debate.", 409)
    if job:
        if job.stage != "output_asked":
            raise Refusal("That murder is flying again. Wait for its result.", 409)
        if job.detached:
            advice = "First run the list with the same files and crows."
            raise Refusal(f"That murder belongs to an earlier run. {advice}", 409)
        if not all(work.passed for work in job.works):
            raise Refusal("Not all of that murder's answers passed the watch.", 409)
        said = posts.admit(context, OWNER, job.nest, Post(text=WISH, refers_to=id), new_id())
        return [Contested(id), said], said.id
    if row.finished and row.finished.status != "accepted":
        raise Refusal("That murder's result was not accepted. Ask for a debate afresh.", 409)
    real_crows = any(crow.token_hash for crow in context.flock.members(request.nest))
    if murder.mock and (real_crows or not context.flock.mock):
        raise Refusal("That murder's result is a placeholder from the mock brain. Ask for it afresh.", 409)
    texts, words = context.flock.texts, (request.text, request.thread, row.item, murder.output)
    if texts.is_forgotten(words) or any(is_forgotten(texts, each) for each in request.sources):
        raise Refusal("Some of that murder has been forgotten. Ask for a debate afresh.", 409)
    asked = replace(revisions.of_closed(context, row, WISH), to=DEBATE)
    return [asked], asked.id
