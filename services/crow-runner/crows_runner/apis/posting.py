"""Posting JSON to a chat API, and reading what went wrong."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import aclosing, asynccontextmanager

import httpx2
import msgspec

from crows_runner.failures import Endpoint, error_words
from crows_shared.protocol.calls import Outcome


@asynccontextmanager
async def post(
    client: httpx2.AsyncClient, url: httpx2.URL | str, body: object
) -> AsyncIterator[httpx2.Response]:
    """Leaving hangs up on a stream that has not ended."""
    request = client.build_request(
        "POST", url, content=msgspec.json.encode(body), headers={"content-type": "application/json"}
    )
    async with aclosing(await client.send(request, stream=True)) as response:
        yield response


async def reporting(to: Endpoint, call: Awaitable[Outcome]) -> Outcome:
    """The outcome of `call`, also if the connection or the reply is broken."""
    try:
        return await call
    except httpx2.ConnectError:
        return to.unreachable()
    except httpx2.TransportError:
        return to.dropped()
    except (ValueError, RecursionError):  # msgspec also refuses bad UTF-8 and lone surrogates here
        return to.garbled()


def error_detail(response: httpx2.Response) -> str:
    try:
        body = msgspec.json.decode(response.content)
        words = error_words(body.get("error", body) if isinstance(body, dict) else body)
    except (ValueError, RecursionError):
        words = ""
    return words or response.reason_phrase
