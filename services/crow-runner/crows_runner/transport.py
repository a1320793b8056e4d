"""The HTTP client under both SDKs.

The aiohttp client that ships inside `anthropic` reports a connection lost mid-call as one that was never
made. Only the second is certainly unbilled, and so safe to retry; this one keeps them apart. It also
leaves out httpx's cookies, redirects and header merging, which cost CPU on every call.
"""

from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from yarl import URL

from crows_shared.errors import Refusal
from crows_shared.settings import Settings, variable

CONNECT_SECONDS = 5
IDLE_SECONDS = 4
"""Below common servers' idle limits: a call sent as the server hangs up would be charged in full."""
MAX_REPLY_BYTES = 8 << 20
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
USED_HEADERS = (b"content-type", b"retry-after", b"retry-after-ms")


class HttpClient(httpx2.AsyncClient):
    """Talks to one provider. Raises `httpx2.ConnectError` only if no request can have reached it."""

    def __init__(self, base_url: str, variable: str) -> None:
        address = _address(base_url, variable)
        super().__init__(transport=_Unused(), timeout=None, trust_env=False)
        tls = httpx2.create_ssl_context() if address.scheme == "https" else True
        self._session = aiohttp.ClientSession(
            # No limit here: the flock's cap is the only queue.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS, ssl=tls),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            proxy=None if proxy_bypass(address.host or "") else getproxies().get(address.scheme),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    def build_request(self, method: str, url: httpx2.URL | str, **parts: Any) -> httpx2.Request:
        # As a stream, httpx leaves the Host and length headers to aiohttp, which adds them anyway.
        request = httpx2.Request(
            method, url, headers=parts["headers"], stream=httpx2.ByteStream(parts["content"])
        )
        request.read()
        return request

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        sent = request.headers.multi_items()
        try:
            async with self._session.request(
                request.method, str(request.url), headers=sent, data=request.content, allow_redirects=False
            ) as response:
                body = await _read(response)
        except NEVER_SENT as error:
            raise httpx2.ConnectError(type(error).__name__) from None
        except (aiohttp.ClientError, OSError) as error:
            raise httpx2.ReadError(type(error).__name__) from None
        headers = [(name, value) for name, value in response.raw_headers if name.lower() in USED_HEADERS]
        return httpx2.Response(response.status, headers=headers, content=body, request=request)

    async def aclose(self) -> None:
        await self._session.close()
        await super().aclose()


class _Unused(httpx2.AsyncBaseTransport):
    """Stops httpx from building a pool and loading certificates of its own."""


def check_header_settings(settings: Settings, *fields: str) -> None:
    """Refuse a key or an id that cannot be sent in a header, without quoting it."""
    for field in fields:
        value = getattr(settings, field)
        if not (value.isascii() and value.isprintable()) or " " in value:
            name = variable(field)
            raise Refusal(f"{name} holds a space, a line break or a non-ASCII character. Paste it again.")


def _address(base_url: str, variable: str) -> URL:
    try:
        address = URL(str(httpx2.URL(base_url)))
    except (ValueError, httpx2.InvalidURL):
        address = URL()
    if not address.host or address.user:
        raise Refusal(f"{variable} must be a plain http:// or https:// address, with no user name.")
    return address


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise httpx2.ReadError("reply too large")
    return bytes(body)
