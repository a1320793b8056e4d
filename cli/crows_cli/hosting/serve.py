"""`crows serve`: the same as a service's own entry point, chosen by name."""

from pathlib import Path

from crows_cli.service_host import service_named
from crows_shared.errors import Refusal
from crows_shared.hosting.process import refusals
from crows_shared.hosting.standalone import run
from crows_shared.protocol.names import quoted
from crows_shared.protocol.subjects import SERVICES


def serve(name: str, host: str, port: int, health_file: Path | None) -> None:
    with refusals():
        if name not in SERVICES:
            raise Refusal(f"There is no service {quoted(name)}. Choose from: {', '.join(SERVICES)}.")
    if name == "gateway":
        from crows_gateway.service import StandaloneGateway

        run(StandaloneGateway(host, port), health_file)
    else:
        run(service_named(name), health_file)
