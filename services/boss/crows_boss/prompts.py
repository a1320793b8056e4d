"""What Boss says to the brain."""

from collections.abc import Sequence

from msgspec.structs import replace

from crows_boss.modes import mode_of
from crows_shared.briefing import brief, shown
from crows_shared.protocol.calls import Outcome, Prompt, ToolReply, Turn, opening
from crows_shared.protocol.events import Receipt, ToolResult
from crows_shared.protocol.names import clip
from crows_shared.protocol.text import Text, join
from crows_shared.state import Crow, Flock, Job

_ORDER = """Turn the owner's wish into orders, using only these forms:
spin up NAME
spin up NAME as regular: PERSONA (the levels are stranger, regular and trusted; name one only if asked)
spin up NAME: PERSONA
create nest NEST with NAME, NAME
add NAME to NEST
remove NAME from NEST
A name is one word. A nest is one lower-case word. If no form fits, give no orders."""


_GO_ON = "Your answer was cut off there. Go on from exactly that point: repeat nothing, and do not comment."
_FINISH = "You can call no more tools. Deliver what you have, and say what you could not find or do."


def crow_prompt(
    job: Job, place: int, crow: Crow, receipts: Sequence[Receipt], tools: tuple[str, ...]
) -> Prompt[Text]:
    mode, attempt = mode_of(job), job.attempts[place]
    told = brief(job, attempt, crow, mode.length(job, len(job.attempts)), receipts)
    return Prompt(
        "crow",
        told.instructions,
        opening(told.message),
        job.max_tokens,
        subject=attempt.subtask or job.text,
        place=place,
        round=mode.round(job),
        mode=job.mode or "solo",
        shared=told.shared,
        tools=tools,
    )


def is_alone(flock: Flock, job: Job) -> bool:
    """Whether no later call is likely to open as its crow's does. In chat, another question may follow."""
    if not job.listed or job.tools or len(job.attempts) > 1:
        return False
    others = (flock.jobs[id] for id in flock.runs[job.nest].jobs if id != job.id)
    to_come = (other for other in others if other.stage == "flying" or not other.round)
    opens_with = job.documents or job.after  # results come first only where there are no documents
    return not any((other.documents or other.after) == opens_with for other in to_come)


def with_results(prompt: Prompt[Text], reply: Outcome[Text], results: Sequence[ToolResult]) -> Prompt[Text]:
    replies = (
        ToolReply(call.id, join(*map(shown, result.receipts), result.note, between="\n\n"), result.failed)
        for call, result in zip(reply.calls, results, strict=True)
    )
    turns = Turn("assistant", reply.text, reply.calls, reply.verbatim), Turn("user", "", replies=(*replies,))
    return replace(prompt, conversation=(*prompt.conversation, *turns))


def to_finish(prompt: Prompt[Text]) -> Prompt[Text]:
    *before, results = prompt.conversation
    return replace(prompt, conversation=(*before, replace(results, text=join(_FINISH))), last=True)


def to_resume(prompt: Prompt[Text], paused: Outcome[Text]) -> Prompt[Text]:
    said = Turn("assistant", paused.text, verbatim=paused.verbatim)
    return replace(prompt, conversation=(*prompt.conversation, said))


def to_go_on(prompt: Prompt[Text], so_far: str, found: Sequence[Receipt] = ()) -> Prompt[Text]:
    """A reply that was cut off cannot be sent back as it came, so what it `found` is shown anew."""
    go_on = join(_GO_ON)
    if prompt.web:
        prompt = replace(prompt, conversation=prompt.conversation[:1], web=None)
        go_on = join(*map(shown, found), go_on, between="\n\n")
    turns: tuple[Turn[Text], ...] = Turn("assistant", so_far), Turn("user", go_on)
    return replace(
        prompt, conversation=(*prompt.conversation, *turns), last=bool(prompt.tools or prompt.granted)
    )


def order_prompt(flock: Flock, wish: Text) -> Prompt[Text]:
    crows = clip(", ".join(crow.name for crow in flock.roster()), 800)
    nests = clip(", ".join(flock.nests), 800)
    message = join(f"Crows: {crows}\nNests: {nests}\n\nWish: ", wish)
    return Prompt("order", join(_ORDER), opening(message), 600, subject=wish)
