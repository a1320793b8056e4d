"""Routes for whoever operates the flock."""

from typing import Literal

from litestar import Response, get
from msgspec import Struct

from crows_gateway.doors.callers import Call, TheOwner
from crows_gateway.gateway import Gateway
from crows_gateway.reports import overview
from crows_shared.log.bus import STORAGE_DOWN, Unavailable

PROMETHEUS_TEXT = "text/plain; version=0.0.4"


class Health(Struct):
    """Anyone may read it, so it names what is down and what to do, and tells nothing else."""

    message: str
    down: list[str]


@get("/healthz", security=[{}])
async def healthz(request: Call) -> Response[Health]:
    """200 when the log can be read and written and every service is up. Else 503, naming what is down."""
    return _verdict(await _down(request.app.state.gateway, "flock"))


@get("/healthz/gateway", security=[{}])
async def healthz_gateway(request: Call) -> Response[Health]:
    """For a load balancer: 200 when this gateway can read the log, whatever the other services are doing."""
    return _verdict(await _down(request.app.state.gateway, "gateway"))


@get("/metrics", media_type=PROMETHEUS_TEXT)
async def metrics(owner: TheOwner) -> str:
    """Flights, queue depth, tokens, verdicts, quarantines and open asks, for Prometheus."""
    from crows_gateway.reports.metrics import Figures

    return Figures(await owner.status(), owner.gateway.archive).render().decode()


async def _down(gateway: Gateway, scope: Literal["flock", "gateway"]) -> list[str]:
    try:
        await gateway.follower.catch_up()
    except (Unavailable, ConnectionError):
        return ["nats"]
    status = overview.status(gateway.context, gateway.service.pulse)
    return [*status.down, *(f"{name} (a bug)" for name in status.faults)] if scope == "flock" else []


def _verdict(down: list[str]) -> Response[Health]:
    if down:
        advice = f" {STORAGE_DOWN}" if "storage" in down else ""
        return Response(Health(f"Down: {', '.join(down)}.{advice}", down), status_code=503)
    return Response(Health("ok", []))
