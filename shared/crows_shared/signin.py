"""Sign-in links and session keys for the owner's page.

Both are a nonce and an expiry, signed with the owner's token. So a command can mint a link offline,
every gateway can check one, neither reveals the token, and a new token ends them all.
"""

import hmac
import secrets
import time
from typing import Literal

Purpose = Literal["link", "key"]
LIFETIME: dict[Purpose, int] = {"link": 15 * 60, "key": 14 * 24 * 3600}


def link(url: str, owner_token: str) -> str:
    """A link that signs one browser in to the page at `url`, once.

    The ticket is in the fragment, which no preview, prefetch or proxy log ever receives.
    """
    return f"{url.rstrip('/')}/signin#{issue('link', owner_token, time.time())}"


def issue(purpose: Purpose, owner_token: str, now: float) -> str:
    claim = f"{int(now) + LIFETIME[purpose]}.{secrets.token_hex(8)}"
    return f"{claim}.{sign(f'{purpose} {claim}', owner_token)}"


def is_valid(ticket: str, purpose: Purpose, owner_token: str, now: float) -> bool:
    """Whether `ticket` was issued for `purpose` with this token, and has not expired."""
    claim, _, signature = ticket.rpartition(".")
    return (
        bool(owner_token)
        and ticket.isascii()
        and hmac.compare_digest(signature, sign(f"{purpose} {claim}", owner_token))
        and now < int(claim.partition(".")[0])
    )


def sign(text: str, owner_token: str) -> str:
    return hmac.new(owner_token.encode(), text.encode(), "sha256").hexdigest()[:32]
