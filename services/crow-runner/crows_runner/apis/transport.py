"""Every provider's HTTP client: an ordinary httpx client, with a transport that sends through aiohttp.

The aiohttp transport that ships inside `anthropic` reports a connection lost mid-call as one that was never
made. Only the second is certainly unbilled. This one keeps them apart.
"""

from collections.abc import AsyncIterator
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
MAX_STREAM_BYTES = 64 << 20
"""Each token of a stream comes wrapped in some hundred bytes."""
EVENT_STREAM = "text/event-stream"
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
USED_HEADERS = (b"content-type", b"retry-after", b"retry-after-ms")
"""The reply's other headers are not passed on, so the client sees no cookie and no address to redirect to."""


def http_client(base_url: str, variable: str) -> httpx2.AsyncClient:
    """A client for one provider. `variable` names the setting to fix if the address is bad."""
    transport = AiohttpTransport(_address(base_url, variable))
    client = httpx2.AsyncClient(transport=transport, timeout=None, follow_redirects=False, trust_env=False)
    client.headers.clear()  # aiohttp decompresses replies, so it must be the one to offer encodings
    return client


class AiohttpTransport(httpx2.AsyncBaseTransport):
    """Raises `httpx2.ConnectError` only if no request can have reached the provider."""

    def __init__(self, address: URL) -> None:
        tls = httpx2.create_ssl_context() if address.scheme == "https" else True
        self._session = aiohttp.ClientSession(
            # No limit here: the flock's cap is the only queue.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS, ssl=tls),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            proxy=None if proxy_bypass(address.host or "") else getproxies().get(address.scheme),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        sent, content = request.headers.multi_items(), await request.aread()
        try:
            response = await self._session.request(
                request.method, str(request.url), headers=sent, data=content, allow_redirects=False
            )
            headers = [(name, value) for name, value in response.raw_headers if name.lower() in USED_HEADERS]
            if response.status == 200 and response.content_type == EVENT_STREAM:
                events = httpx2.Response(
                    200, headers={"content-type": EVENT_STREAM}, stream=_Stream(response)
                )
                events.encoding = "utf-8"  # as every event stream is, so its type need not be parsed
                return events
            async with response:
                body = await _read(response)
        except NEVER_SENT as error:
            raise httpx2.ConnectError(type(error).__name__) from None
        except (aiohttp.ClientError, OSError) as error:
            raise httpx2.ReadError(type(error).__name__) from None
        return httpx2.Response(response.status, headers=headers, content=body)

    async def aclose(self) -> None:
        await self._session.close()


class _Stream(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            while chunk := await self._response.content.readany():
                if (size := size + len(chunk)) > MAX_STREAM_BYTES:
                    raise httpx2.ReadError("reply too large")
                yield chunk
        except (aiohttp.ClientError, OSError) as error:
            raise httpx2.ReadError(type(error).__name__) from None

    async def aclose(self) -> None:
        self._response.release()  # this hangs up on a reply that has not ended


def is_event_stream(response: httpx2.Response) -> bool:
    """Any other reply has been read already."""
    return response.status_code == 200 and response.headers.get("content-type") == EVENT_STREAM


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
    if address.scheme not in ("http", "https") or not address.host or address.user:
        raise Refusal(f"{variable} must be a plain http:// or https:// address, with no user name.")
    return address


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise httpx2.ReadError("reply too large")
    return bytes(body)
