"""The owner's reply to an answer continues its thread."""

from crows_gateway.gateway import RuleContext
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Posted, Said
from crows_shared.protocol.names import OWNER, QUILL
from crows_shared.state import Crow

LONGEST_THREAD = 200  # messages


def thread(context: RuleContext, referent: Posted) -> tuple[Said, ...]:
    """All that led up to the answer that `referent` is, asks about, or got. Empty if there is none."""
    answer = _answer(context, referent)
    request = context.archive.post(answer.refers_to or "") if answer else None
    if not (answer and request):
        return ()
    if len(request.thread) >= LONGEST_THREAD:
        raise Refusal(f"This thread has {LONGEST_THREAD} messages, which is the limit. Start a new one.", 409)
    asked = request.revises.request if request.revises else request.text
    said = Said(0, request.author, "request", asked), Said(0, answer.author, "deliver", answer.text)
    return (*request.thread, *said)


def crow_to_go_on(context: RuleContext, said: tuple[Said, ...], nest: str) -> Crow | None:
    """The one that gave the last answer, if it still may."""
    crow = context.flock.crow(said[-1].author)
    return crow if crow and crow.in_good_standing and context.flock.is_member(crow, nest) else None


def made_from_files(context: RuleContext, referent: Posted) -> bool:
    post: Posted | None = referent
    while post and not (post.sources or post.tools):
        post = context.archive.post(post.refers_to or "")
    return post is not None or context.archive.had_private_history(referent.id)


def _answer(context: RuleContext, post: Posted) -> Posted | None:
    """The owner has read it, which stands in for a verdict that assessed nothing, but not for a breach."""
    archive = context.archive
    if post.kind == "request" and post.author == OWNER:
        ids = [reply.id for reply in reversed(archive.replies(post.id)) if reply.kind == "deliver"]
    else:
        ids = [post.refers_to or "" if post.kind == "ask_owner" else post.id]
    for message in filter(None, map(archive.message, ids)):
        is_answer = message.kind == "deliver" and message.author != QUILL
        is_real = context.flock.mock or not message.mock
        if is_answer and is_real and message.verdict and message.verdict.stands:
            return archive.post(message.id)
    return None
