"""Messages that wait for a verdict or for a service's answer."""

from msgspec import Struct

from crows_shared.protocol.events import Asked, Decision, HistoryAsked, HistoryRead, Posted
from crows_shared.protocol.names import OWNER
from crows_shared.protocol.text import Text
from crows_shared.state.jobs import Work


class Unjudged(Struct, omit_defaults=True):
    """A claim or delivery that has no verdict yet."""

    post: Posted
    budget: str = ""  # which pays for its check. Empty until Boss has placed it
    subtask: Text = ""
    counts: bool = False  # it is an attempt's delivery or the merge, so its job takes it to the owner
    after_breach: bool = False


class OwnerCommand(Struct, omit_defaults=True):
    """Words of the owner's that a service has yet to answer. A reply that refers to them ends it."""

    id: str
    nest: str
    text: Text
    refers_to: str | None = None
    consent: Asked | None = None  # the ask that the owner said yes to
    cases: dict[str, str] = {}  # for a ruling: the quarantines that stood when it was typed
    wants: HistoryAsked | None = None  # Quill's, as are the next two
    history: HistoryRead | None = None
    work: Work | None = None

    @property
    def flight(self) -> str:
        return f"{self.id}-errand"

    def reply(self, author: str, text: Text) -> Posted:
        return Posted(f"{self.id}-reply", self.nest, author, "say", text, to=OWNER, refers_to=self.id)

    def refuse(self, author: str, why: str) -> Decision:
        return [self.reply(author, why)]
