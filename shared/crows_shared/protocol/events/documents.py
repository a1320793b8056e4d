"""The owner's files, once they have been read."""

from crows_shared.protocol.calls import Source, Unit
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.text import Text, join


class DocumentStored(Event, frozen=True, tag="document_stored"):
    """A file's text is in the store, so that lists and requests can name it."""

    id: str  # under which its texts are stored
    name: Text
    digest: Text  # of the file's bytes. It would confirm a guess at them, so it is forgotten with the rest
    pieces: tuple[Text, ...]
    weight: int
    pages: int = 0
    unit: Unit = "page"
    warning: Text = ""

    @property
    def source(self) -> Source[Text]:
        """Only for one that has been folded: `join` would keep a plain string in the log."""
        return Source(self.name, join(*self.pieces), self.unit, self.pages, self.weight)
