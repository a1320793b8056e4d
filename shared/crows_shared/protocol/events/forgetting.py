"""Erasing text."""

from crows_shared.protocol.events.base import Event
from crows_shared.protocol.text import Ref


class Forgotten(Event, frozen=True, tag="forgotten"):
    """These texts read as forgotten from now on, and are to be erased. `what` is empty for mere leftovers.

    So are the bundles up to `through` that no record names. One that names such a bundle later is void.
    """

    what: str
    through: int
    texts: tuple[Ref, ...] = ()
    dispensable: tuple[str, ...] = ()  # kinds of receipt of which an open job can lose a line, and go on


class Erased(Event, frozen=True, tag="erased"):
    """All that was to be erased as of the seq `upto` is gone from the text store."""

    upto: int
    through: int
