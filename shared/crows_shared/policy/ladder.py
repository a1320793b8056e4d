"""What it takes to rise in trust. Boss promotes by it, and the gateway shows how far there is to go."""

from typing import NamedTuple

from crows_shared.protocol.names import FLOCK


class Ladder(NamedTuple):
    """Approvals in a row that lift a record one level."""

    crow: int = 10
    flock: int = 20

    def streak_to_rise(self, who: str) -> int:
        return self.flock if who == FLOCK else self.crow


LADDER = Ladder()
