from crows_gateway.service import StandaloneGateway
from crows_shared.hosting.options import HOST, PORT, HealthFile, Host, Port
from crows_shared.hosting.standalone import parse_and_call, run


def command(host: Host = HOST, port: Port = PORT, health_file: HealthFile = None) -> None:
    run(StandaloneGateway(host, port), health_file)


parse_and_call(command)
