"""What Boss says to the brain."""

from crows_boss.modes import mode_of
from crows_shared.briefing import brief
from crows_shared.protocol.calls import Prompt, Turn, opening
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


def crow_prompt(job: Job, place: int, crow: Crow, so_far: str = "") -> Prompt[Text]:
    mode, attempt = mode_of(job), job.attempts[place]
    told = brief(job, attempt.subtask, crow, mode.length(job, len(job.attempts)), job.receipts)
    more: tuple[Turn[Text], ...] = (Turn("assistant", so_far), Turn("user", join(_GO_ON))) if so_far else ()
    return Prompt(
        "crow",
        told.instructions,
        (*opening(told.message), *more),
        job.max_tokens,
        subject=attempt.subtask or job.text,
        place=place,
        round=mode.round(job),
        mode=job.mode or "solo",
        shared=told.shared,
    )


def order_prompt(flock: Flock, wish: Text) -> Prompt[Text]:
    crows = clip(", ".join(crow.name for crow in flock.roster()), 800)
    nests = clip(", ".join(flock.nests), 800)
    message = join(f"Crows: {crows}\nNests: {nests}\n\nWish: ", wish)
    return Prompt("order", join(_ORDER), opening(message), 600, subject=wish)
