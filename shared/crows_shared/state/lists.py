"""A list's latest run."""

from msgspec import Struct

from crows_shared.protocol.coding import Repository
from crows_shared.protocol.events import Action
from crows_shared.protocol.text import Text


class Run(Struct, omit_defaults=True):
    """Its id is also the name of the list's nest."""

    id: str
    crows: tuple[str, ...] = ()
    began: int = 0  # its seq
    spent: int = 0
    committed: int = 0  # spent, reserved or held
    granted: int = 0  # on top of the list's budget
    ask: str = ""  # its latest for more
    jobs: set[str] = set()  # still open
    busy: set[str] = set()  # of those, the ones that can go on without the owner
    # Of its jobs that have closed unaccepted. The next run may have been sent while they were still open.
    actions: dict[str, tuple[Action, ...]] = {}
    trouble: Text = ""  # a provider's refusal that no retry will cure
    repository: Repository[Text] | None = None
