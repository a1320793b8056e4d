"""How a request or a list is getting on."""

from datetime import datetime

from msgspec import Struct

from crows_shared.protocol.coding import Repository
from crows_shared.protocol.events import Availability
from crows_shared.protocol.views.inbox import AskView
from crows_shared.protocol.views.lists import ItemView
from crows_shared.protocol.views.messages import Message


class Wait(Struct):
    """A provider or an outside crow that is holding work up."""

    who: str
    state: Availability
    since: datetime
    next_try: datetime
    text: str


class Writing(Struct):
    """A reply that is being written. Nobody has checked it yet, so only its length is shown."""

    job: str
    crow: str
    words: int


class Thread(Struct):
    messages: list[Message]
    settled: bool  # nothing more comes without the owner, or an outside crow that is away
    awaiting: list[str]  # outside crows that have not delivered yet
    waits: list[Wait] = []
    writing: list[Writing] = []
    acting: list[str] = []  # the tool of each action that is under way
    item: ItemView | None = None  # how a request stands, once it has settled
    asks: list[AskView] = []  # and what it then waits for


class Progress(Struct, kw_only=True):
    seq: int  # pass it back as `after`, and `finished` has only what is new
    open: int
    planning: int
    flying: int
    tokens: int
    budget: int
    settled: bool  # nothing more happens without the owner
    paused: bool
    trouble: str
    awaiting: list[str]  # outside crows that have not delivered yet
    working: int  # attempts that outside crows have claimed
    waits: list[Wait]
    asks: list[AskView]
    finished: list[ItemView]
    writing: list[Writing] = []
    acting: list[str] = []  # the tool of each action that is under way
    repository: Repository[str] | None = None  # the terms of a run by a coding agent
