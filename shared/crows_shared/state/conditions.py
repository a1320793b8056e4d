"""How a provider or an outside crow is doing, as the whole flock sees it."""

from msgspec import Struct

from crows_shared.protocol.calls import Setback
from crows_shared.protocol.events import Availability
from crows_shared.protocol.text import Text


class Condition(Struct, omit_defaults=True):
    """The flock keeps one only from a first setback until Boss finds its subject up again."""

    since: float
    why: Text = ""  # the latest setback, in words
    setback: Setback | None = None  # until Boss has answered it

    state: Availability = "up"
    paced: int = 0  # the seq at which Boss last said so
    paced_at: float = 0
    wait: float = 0
    gap: float = 0
    streak: int = 0  # how many times in a row it has been found down
    lasting: int = 0  # the seq at which it became worth a notification

    called_at: float = 0
    answers: int = 0  # since its last setback

    @property
    def ready_at(self) -> float:
        return self.paced_at + self.wait


def provider_key(name: str) -> str:
    """Providers and crows share one table, and a crow may well be called Claude."""
    return f"provider:{name}"
