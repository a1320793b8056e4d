"""Which names and origins the page answers to."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from litestar.connection import ASGIConnection
from litestar.datastructures import State

from crows_shared.errors import Refusal

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def is_ours(address: str, allowed_hosts: str) -> bool:
    """Whether a host or an origin has one of our names. Any other may be a web page's, pointed at us."""
    names = {_hostname(each) for each in (*LOOPBACK, *re.findall(r"[^,\s]+", allowed_hosts))}
    return _hostname(address) in names - {None}


def _hostname(address: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(address if "://" in address else f"//{address}").hostname
    return None


def refuse_other_origins(request: ASGIConnection[Any, Any, Any, State], _: object) -> None:
    """Another origin, which another port is too, may do nothing but link to the page."""
    headers, host = request.headers, request.headers.get("host", "").lower()
    if not is_ours(host, request.app.state.gateway.settings.allowed_hosts):
        raise Refusal("The page is not served under this host name. Add it to CROWS_ALLOWED_HOSTS.", 403)
    origin = headers.get("origin", f"http://{host}").lower()
    foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    navigates = request.scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
    if origin not in (f"http://{host}", f"https://{host}") or (foreign and not navigates):
        raise Refusal("The page takes no requests from another origin.", 403)
