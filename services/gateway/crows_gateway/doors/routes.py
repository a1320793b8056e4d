"""What the routes of the API and the page share: query parameters, headers, and how they are collected."""

from types import ModuleType
from typing import Annotated

from litestar.handlers import HTTPRouteHandler
from litestar.params import QueryParameter

Seq = Annotated[int, QueryParameter(ge=0, lt=2**62)]
MaybeSeq = Annotated[int | None, QueryParameter(ge=0, lt=2**62)]
Count = Annotated[int, QueryParameter(ge=1)]
Seconds = Annotated[float, QueryParameter(ge=0)]
Hours = Annotated[float, QueryParameter(gt=0, le=24 * 366)]
Start = Annotated[int, QueryParameter(ge=0)]

ON_EVERY_REPLY = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
"""A refusal must add these itself, since Litestar gives it none of the app's or its router's."""


def routes_in(*modules: ModuleType) -> list[HTTPRouteHandler]:
    return [
        each for module in modules for each in vars(module).values() if isinstance(each, HTTPRouteHandler)
    ]
