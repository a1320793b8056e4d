"""The connection pool under both SDKs.

The aiohttp transport that ships inside `anthropic` reports a connection lost mid-call as one that was
never made. Only the second is certainly unbilled, and so safe to retry; this one keeps them apart.
"""

from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from crows_shared.errors import Refusal
from yarl import URL

CONNECT_SECONDS = 5
IDLE_SECONDS = 4
"""Below common servers' idle limits: a call sent as the server hangs up would be charged in full."""
MAX_REPLY_BYTES = 8 << 20
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


def http_client(base_url: str, variable: str) -> httpx2.AsyncClient:
    """A client for one provider. It follows no redirect, and only connecting has a timeout of its own."""
    try:
        address = URL(str(httpx2.URL(base_url)))
    except (ValueError, httpx2.InvalidURL):
        address = URL()
    if not address.host or address.user:
        raise Refusal(f"{variable} must be a plain http:// or https:// address, with no user name.")
    return httpx2.AsyncClient(transport=Transport(address), timeout=None, trust_env=False)


class Transport(httpx2.AsyncBaseTransport):
    """Raises `httpx2.ConnectError` only if no byte of the request can have reached the provider."""

    def __init__(self, address: URL) -> None:
        tls = httpx2.create_ssl_context() if address.scheme == "https" else True
        self._session = aiohttp.ClientSession(
            # No limit here: the flock's cap is the only queue.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS, ssl=tls),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            proxy=None if proxy_bypass(address.host or "") else getproxies().get(address.scheme),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        headers = request.headers.multi_items()
        try:
            async with self._session.request(
                request.method, str(request.url), headers=headers, data=request.content, allow_redirects=False
            ) as response:
                body = await _read(response)
        except NEVER_SENT as error:
            raise httpx2.ConnectError(type(error).__name__) from None
        except (aiohttp.ClientError, OSError) as error:
            raise httpx2.ReadError(type(error).__name__) from None
        return httpx2.Response(response.status, headers=response.raw_headers, stream=httpx2.ByteStream(body))

    async def aclose(self) -> None:
        await self._session.close()


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise httpx2.ReadError("reply too large")
    return bytes(body)
