"""Every NATS subject, and who may use it."""

from typing import Literal, NamedTuple, get_args

Service = Literal["gateway", "boss", "sentry", "elder", "crow-runner", "tool-runner", "quill"]
SERVICES: tuple[Service, ...] = get_args(Service)

STREAM = "CROWS_LOG"
TEXTS = "CROWS_TEXT"
SNAPSHOTS = "CROWS_STATE"
OLD_STREAM, OLD_SNAPSHOTS = "CROWS", "CROWS_SNAPSHOT"  # of format 1: Boss converts and then deletes them

# Public
POST = "crows.post"  # .<nest>
NEST = "crows.nest"  # .<nest>.<kind>
FLOCK = "crows.flock"  # .<event>

# Between services
LOG = "crows.record"  # .<service>: its records, which the stream stores
IMPORTED = "imported"  # after LOG, before a service: its records from an older format, written by Boss
READY = f"{LOG}.{IMPORTED}.ready"  # ends a conversion or a restore. No service starts before it
TEXT = "crows.text"  # .<service>: the bundles of text that its records name
KEPT = f"{TEXT}.kept"  # .<bundle>: what is left of one after some of its texts were erased
FEED = "crows.feed"  # .<service>: the server repeats each record here once it is stored
PULSE = "crows.pulse"  # .<service>: "I am here", once a second
SNAPSHOT = "crows.snapshot"  # .<part>


class Permissions(NamedTuple):
    publish: list[str]
    subscribe: list[str]


def inbox(service: Service) -> str:
    """Each service hears only its own replies."""
    return f"_CROWS.{service}"


def permissions(user: Service | Literal["owner"]) -> Permissions:
    """What a NATS user may do. None may create a consumer, or change or delete the flock's streams."""
    if user == "owner":
        return Permissions([f"{POST}.*"], ["crows.>", "_INBOX.>"])
    streams = (STREAM, TEXTS, SNAPSHOTS)
    publish = [f"{LOG}.{user}", f"{TEXT}.{user}", f"{PULSE}.{user}"]
    publish += [f"$JS.API.STREAM.{verb}.{stream}" for verb in ("INFO", "MSG.GET") for stream in streams]
    subscribe = [f"{FEED}.*", f"{PULSE}.*", f"{inbox(user)}.>"]
    if user == "boss":
        publish += [f"$JS.API.STREAM.CREATE.{stream}" for stream in streams]
        publish += [f"{LOG}.{IMPORTED}.*", f"$JS.API.STREAM.INFO.{OLD_STREAM}"]
        old = (OLD_STREAM, OLD_SNAPSHOTS)
        publish += [f"$JS.API.STREAM.{verb}.{stream}" for verb in ("MSG.GET", "DELETE") for stream in old]
    if user == "gateway":
        publish += [f"{NEST}.>", f"{FLOCK}.>", f"{SNAPSHOT}.*", "_INBOX.>"]
        publish += [f"{KEPT}.*", f"$JS.API.STREAM.MSG.DELETE.{TEXTS}"]
        subscribe.append(f"{POST}.*")
    return Permissions(publish, subscribe)
