"""Choosing the services that a command runs. Only those chosen are imported."""

import socket
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, cast

from crows_shared.hosting.host import HostedService, Login, ServiceHost
from crows_shared.protocol.subjects import Service
from crows_shared.settings import Settings

if TYPE_CHECKING:
    from crows_gateway.gateway import Gateway
    from crows_gateway.service import GatewayService
    from crows_runner.caller import ModelCaller


class FlockHost(ServiceHost):
    """A host whose gateway the command calls directly."""

    @property
    def gateway(self) -> "Gateway":
        return cast("GatewayService", self.services["gateway"]).gateway


def open_host(
    settings: Settings,
    services: Sequence[Service],
    folder: Path,
    login: Login,
    *,
    listener: socket.socket | None = None,
    private: bool = False,
    since: int = 0,
    caller: "ModelCaller | None" = None,
) -> AbstractAsyncContextManager[FlockHost]:
    """Run `services`. The `folder` and the `listener` are the gateway's, and the `caller` is the runner's."""
    chosen = [service_named(name, folder, listener, caller) for name in services]
    return FlockHost(settings, chosen, private, since).running(login)


def service_named(
    name: Service,
    folder: Path = Path(),
    listener: socket.socket | None = None,
    caller: "ModelCaller | None" = None,
) -> HostedService:
    match name:
        case "gateway":
            from crows_gateway.service import GatewayService

            return GatewayService(folder, listener)
        case "boss":
            from crows_boss.service import BossService

            return BossService()
        case "sentry":
            from crows_sentry.service import SentryService

            return SentryService()
        case "elder":
            from crows_elder.service import ElderService

            return ElderService()
        case "crow-runner":
            from crows_runner.service import RunnerService

            return RunnerService(caller)
        case "tool-runner":
            from crows_tools.service import ToolService

            return ToolService()
        case "quill":
            from crows_quill.service import QuillService

            return QuillService()
