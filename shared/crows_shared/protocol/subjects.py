"""Every NATS subject, and who may use it."""

from typing import Literal, NamedTuple, get_args

Service = Literal["gateway", "boss", "sentry", "elder", "crow-runner", "quill"]
SERVICES: tuple[Service, ...] = get_args(Service)

STREAM = "CROWS"
SNAPSHOTS = "CROWS_SNAPSHOT"

# Public
POST = "crows.post"  # .<nest>
NEST = "crows.nest"  # .<nest>.<kind>
FLOCK = "crows.flock"  # .<event>

# Between services
LOG = "crows.log"  # .<service>: its records, which the stream stores
FEED = "crows.feed"  # .<service>: the server repeats each record here once it is stored
PULSE = "crows.pulse"  # .<service>: "I am here", once a second
SNAPSHOT = "crows.snapshot"


class Permissions(NamedTuple):
    publish: list[str]
    subscribe: list[str]


def inbox(service: Service) -> str:
    """Each service hears only its own replies."""
    return f"_CROWS.{service}"


def permissions(user: Service | Literal["owner"]) -> Permissions:
    """What a NATS user may do. Nobody may create a consumer, or change or delete a stream."""
    if user == "owner":
        return Permissions([f"{POST}.*"], ["crows.>", "_INBOX.>"])
    streams = (STREAM, SNAPSHOTS)
    publish = [f"{LOG}.{user}", f"{PULSE}.{user}"]
    publish += [f"$JS.API.STREAM.{verb}.{stream}" for verb in ("INFO", "MSG.GET") for stream in streams]
    subscribe = [f"{FEED}.*", f"{PULSE}.*", f"{inbox(user)}.>"]
    if user == "boss":
        publish += [f"$JS.API.STREAM.CREATE.{stream}" for stream in streams]
    if user == "gateway":
        publish += [f"{NEST}.>", f"{FLOCK}.>", SNAPSHOT, "_INBOX.>"]
        subscribe.append(f"{POST}.*")
    return Permissions(publish, subscribe)
