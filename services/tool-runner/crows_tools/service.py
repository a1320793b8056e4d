"""How the tool-runner starts."""

from crows_shared.hosting.host import HostedService


class ToolService(HostedService):
    name = "tool-runner"
