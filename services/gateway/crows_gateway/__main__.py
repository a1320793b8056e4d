from pathlib import Path

from crows_gateway.service import StandaloneGateway
from crows_shared.hosting import options
from crows_shared.hosting.standalone import parse_and_call, run


@options.host
@options.port
@options.health_file
def command(host: str, port: int, health_file: Path | None) -> None:
    run(StandaloneGateway(host, port), health_file)


parse_and_call(command)
