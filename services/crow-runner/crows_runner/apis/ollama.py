"""Ollama's context. It cuts a prompt to fit, and writes on past the end, without saying so."""

import httpx2
import msgspec
from msgspec import Struct

FINGERPRINT = "fp_ollama"


class _Loaded(Struct):
    name: str = ""
    context_length: int = 0


class _Running(Struct):
    models: list[_Loaded]


async def context_length(client: httpx2.AsyncClient, base_url: str, model: str) -> int:
    """That of a model which has just answered, or 0 if the server does not say."""
    try:
        response = await client.get(base_url.removesuffix("/v1") + "/api/ps")
        running = msgspec.json.decode(response.content, type=_Running)
    except (httpx2.HTTPError, httpx2.StreamError, ValueError, RecursionError):
        return 0
    names = (model.lower(), f"{model.lower()}:latest")
    return next((each.context_length for each in running.models if each.name.lower() in names), 0)
