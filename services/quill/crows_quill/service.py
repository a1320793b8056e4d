"""How Quill starts."""

from crows_quill.rules import Quill
from crows_shared.hosting.host import HostedService, ServiceHost
from crows_shared.log.loop import ServiceContext


class QuillService(HostedService):
    name = "quill"

    def start(self, host: ServiceHost, context: ServiceContext) -> None:
        host.spawn(context.serve(Quill(host.settings)))
