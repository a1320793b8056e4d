"""Finding the flock: the one at `CROWS_URL`, else the one running in `CROWS_HOME`, else a private one."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar, cast

from crows_cli.home import Home, Running
from crows_cli.local import local_flock
from crows_cli.outages import Retrying
from crows_cli.text import note
from crows_shared.display.model_names import describe_models
from crows_shared.errors import Refusal
from crows_shared.protocol.calls import Models
from crows_shared.protocol.subjects import SERVICES, Service
from crows_shared.settings import GUARDRAILS, Settings, variable

if TYPE_CHECKING:
    from crows_cli.remote import RemoteOwner
    from crows_gateway.operations.owner import Owner
    from crows_shared.state import Flock

Client: TypeAlias = "Owner | RemoteOwner"
T = TypeVar("T")

REPORTING: tuple[Service, ...] = ("gateway",)
ANSWERING: tuple[Service, ...] = ("gateway", "boss", "sentry", "elder", "quill")
FLYING = SERVICES
PAST_ALL_NEWS = 2**61
"""A seq that no event reaches."""


@asynccontextmanager
async def attach(
    settings: Settings, services: tuple[Service, ...] = FLYING, since: int = 0
) -> AsyncIterator[Client]:
    """A client for the flock. If it has to be a private one, it runs just `services`, and flies
    only what is asked for from now on, or after the seq `since`.

    A flock that does not answer at first is an error. After that, each call waits out an outage.
    """
    if settings.url:
        async with _remote(settings, settings.url, _token_for_url(settings)) as remote:
            yield retrying(remote)
        return
    home = Home(settings.home)
    # A private flock ends with its own command, so only a quick report may lean on it.
    if running := await take_turn(home, lambda running: not running.private or services == REPORTING):
        locate = None if running.private else locator(settings)
        async with _remote(settings, running.url, home.secret("token"), locate) as remote:
            yield remote if running.private else retrying(remote)  # a private one never comes back
        return
    if settings.nats_url:
        note(f"CROWS_NATS_URL is for `crows up` and `crows serve`. This is a private flock in {home.path}.")
    try:
        async with local_flock(settings, home, services, since=since) as service_host:
            from crows_gateway.gateway import Once
            from crows_gateway.operations.owner import Owner

            yield cast("Owner", Retrying(lambda key: Owner(service_host.gateway, Once(key, ""))))
    finally:
        home.unlock()


async def report(settings: Settings, read: Callable[[Client], Awaitable[T]]) -> T:
    """Read something from the flock. If another command's private flock ends meanwhile, start again."""
    for _ in range(0 if settings.url else 3):
        try:
            async with attach(settings, REPORTING) as client:
                return await read(client)
        except Refusal as refusal:
            from crows_cli.remote import Unreachable

            if not isinstance(refusal, Unreachable):
                raise
    async with attach(settings, REPORTING) as client:
        return await read(client)


async def take_turn(home: Home, will_do: Callable[[Running], bool]) -> Running | None:
    """Wait for the home's lock and return None, or return a running flock that `will_do`."""
    told = False
    while not home.try_lock():
        if running := home.running():
            if will_do(running):
                return running
            if not told:
                note(
                    f"Another crows command (pid {running.pid}) is using {home.path}. Waiting for it to end."
                )
                told = True
        await asyncio.sleep(0.05)
    return None


def running_here(settings: Settings) -> Running | None:
    """The flock that is running in `CROWS_HOME`, unless `CROWS_URL` names another."""
    running = Home(settings.home).running() if Path(settings.home).expanduser().is_dir() else None
    return running if running and settings.url.rstrip("/") in ("", running.url) else None


def running_flock(settings: Settings, command: str) -> tuple[str, str]:
    """The address and token of a flock that stays up, for a command that needs one."""
    if settings.url:
        return settings.url, _token_for_url(settings)
    if (running := running_here(settings)) and not running.private:
        return running.url, Home(settings.home).secret("token")
    raise Refusal(f"`crows {command}` needs a running flock. Start one with `crows up`, or set CROWS_URL.")


def address(settings: Settings) -> tuple[str, str]:
    """The address and token of the flock that this command is attached to, private or not."""
    if settings.url:
        return settings.url, _token_for_url(settings)
    home = Home(settings.home)
    return running.url if (running := home.running()) else "", home.secret("token")


def locator(settings: Settings) -> Callable[[], str] | None:
    """What finds `crows up` again, on whichever port. Its old port may be another program's by then."""
    if settings.url:
        return None
    home = Home(settings.home)

    def locate() -> str:
        from crows_cli.remote import Gone

        if (running := home.running()) and not running.private:
            return running.url
        raise Gone(f"The flock in {home.path} cannot be reached: `crows up` has stopped.")

    return locate


def is_private(client: Client) -> bool:
    """Whether the flock runs in this process, and so ends with this command."""
    return client.in_process


def private_state(client: Client) -> "Flock | None":
    return cast("Owner", client).flock if is_private(client) else None


async def latest_seq(client: Client) -> int:
    """Where the log stands, so that whatever happens next can be told from what went before."""
    return max((int(entry["seq"]) for entry in (await client.log(1)).log), default=0)


async def settle(client: Client, message: str, patience: float) -> None:
    """Wait until nothing more comes of a message without the owner."""
    await client.thread(message, after=PAST_ALL_NEWS, wait=patience)  # news would end the wait


def _token_for_url(settings: Settings) -> str:
    if not settings.token:
        raise Refusal("CROWS_URL is set, so CROWS_TOKEN must be too. `crows env` prints both.")
    return settings.token


def retrying(remote: "RemoteOwner") -> "RemoteOwner":
    from crows_cli.remote import Gone

    return cast("RemoteOwner", Retrying(remote.keyed, also=(Gone,)))


@asynccontextmanager
async def _remote(
    settings: Settings, url: str, token: str, locate: Callable[[], str] | None = None
) -> AsyncIterator["RemoteOwner"]:
    from crows_cli.remote import RemoteOwner

    async with RemoteOwner(url, token, locate) as remote:
        status = await remote.status()
        note(f"Using the flock at {url}. {describe_models(status.models)}")
        if ignored := _ignored(settings, status.limits, status.models):
            note(f"It has its own settings, so these are ignored: {', '.join(ignored)}.")
        yield remote


def _ignored(settings: Settings, limits: dict[str, float], models: Models | None) -> list[str]:
    theirs: dict[str, object] = {name: limits.get(variable(name)) for name in GUARDRAILS}
    if models:
        theirs |= {"brain": models.brain, "model": models.model}
        theirs |= {"judge": models.judge} if settings.chosen_judge != models.judge else {}
        theirs |= {"anthropic_api_key": ""} if models.brain == "mock" else {}
        theirs |= {"typesafe_api_key": ""} if models.judge != "jev" else {}
    defaults = Settings()
    return [
        variable(n)
        for n, value in theirs.items()
        if getattr(settings, n) not in (value, getattr(defaults, n))
    ]
