"""Letting outside crows in."""

import hmac
import secrets

from crows_gateway.gateway import Once, Scene, hash_token
from crows_shared.errors import Refusal
from crows_shared.events import Enrolled
from crows_shared.names import check_crow_name, quoted
from crows_shared.views import Enrolment

LONGEST_PERSONA = 200


def new_token(owner_token: str, once: Once | None) -> str:
    """Random or, under an `Idempotency-Key`, derived: a repeat gets the same token, and none is stored."""
    if once is None:
        return f"crow_{secrets.token_hex(24)}"
    return f"crow_{hmac.digest(owner_token.encode(), ' '.join(once).encode(), 'sha256').hex()[:48]}"


def enrol(scene: Scene, wish: Enrolment, token: str) -> Enrolled:
    check_crow_name(wish.name)
    if taken := scene.flock.crow(wish.name):
        raise Refusal(f"There is already a crow named {taken.name}.", 409)
    if len(wish.persona) > LONGEST_PERSONA:
        raise Refusal(f"A persona can be at most {LONGEST_PERSONA} characters long.", 413)
    for nest in wish.nests:
        if nest not in scene.flock.nests:
            raise Refusal(f"There is no nest named {quoted(nest)}.", 404)
    return Enrolled(wish.name, hash_token(token), wish.nests, wish.persona or "an outside agent")
