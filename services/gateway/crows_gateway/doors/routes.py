"""What the routes of the API and the page share: their query parameters, and how they are collected."""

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


def routes_in(*modules: ModuleType) -> list[HTTPRouteHandler]:
    return [
        each for module in modules for each in vars(module).values() if isinstance(each, HTTPRouteHandler)
    ]
