"""Letting outside crows in, and changing the tokens that they hold. Only a token's hash is stored."""

import hmac
import secrets

from crows_gateway.gateway import Gateway, Once, RuleContext, hash_token
from crows_shared.errors import Refusal
from crows_shared.protocol.agent_views import TOKEN_PREFIX
from crows_shared.protocol.events import Decision, Enrolled, TokenChanged
from crows_shared.protocol.names import check_crow_name, check_persona, quoted
from crows_shared.protocol.views import CrowToken, Done, Enrolment
from crows_shared.state import Crow, Flock


def new_token(owner_token: str, once: Once | None) -> str:
    """Random or, under an `Idempotency-Key`, derived: a repeat gets the same token, and none is stored."""
    if once is None:
        return TOKEN_PREFIX + secrets.token_hex(24)
    return TOKEN_PREFIX + hmac.digest(owner_token.encode(), " ".join(once).encode(), "sha256").hex()[:48]


def enrol(context: RuleContext, wish: Enrolment, token: str) -> Enrolled:
    check_crow_name(wish.name)
    if taken := context.flock.crow(wish.name):
        kept = " It is retired, and keeps its name." if taken.retired else ""
        raise Refusal(f"There is already a crow named {taken.name}.{kept}", 409)
    check_persona(wish.persona)
    for nest in wish.nests:
        if nest not in context.flock.nests:
            raise Refusal(f"There is no nest named {quoted(nest)}.", 404)
    return Enrolled(wish.name, hash_token(token), wish.nests, wish.persona or "an outside agent")


async def rotate(gateway: Gateway, name: str, once: Once | None) -> CrowToken:
    """A new token ends the old one. The crow keeps its trust, its claims and any quarantine."""
    token = new_token(gateway.settings.token, once)
    name = await _change_token(gateway, name, hash_token(token), once)
    if hash_token(token) not in gateway.flock.token_holders:
        raise Refusal(f"{name} has been retired, or its token has changed again.", 409)
    return CrowToken(name, token)


async def revoke(gateway: Gateway, name: str, once: Once | None) -> Done:
    name = await _change_token(gateway, name, "", once)
    return Done(f"{name}'s token is revoked. It keeps its record, and `crows token {name}` lets it back in.")


async def _change_token(gateway: Gateway, name: str, token_hash: str, once: Once | None) -> str:
    def rule(context: RuleContext) -> tuple[Decision, str]:
        crow = outside_crow(context.flock, name)
        return [TokenChanged(crow.name, token_hash)], crow.name

    return await gateway.commit(rule, once)


def outside_crow(flock: Flock, name: str) -> Crow:
    crow = flock.crow(name)
    if crow is None:
        raise Refusal(f"There is no crow named {quoted(name)}.", 404)
    if not crow.outside:
        raise Refusal(f"{crow.name} is a built-in crow, and holds no token. Choose another name.", 409)
    if crow.retired:
        raise Refusal(f"{crow.name} is retired, and its token ended then. Choose another name.", 409)
    return crow
