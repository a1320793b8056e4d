"""Routes for whoever operates the flock."""

from litestar import get

from crows_gateway.doors.callers import Call
from crows_shared.views import Done


@get("/healthz", security=[{}])
async def healthz(request: Call) -> Done:
    """Ready when the log can be read to its end."""
    await request.app.state.gateway.follower.catch_up()
    return Done("ok")
