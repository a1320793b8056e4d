"""The owner's standing notes, which go into every brief."""

from crows_shared.protocol.calls import TaskType
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.text import Text


class NoteAdded(Event, frozen=True, tag="note_added"):
    """The owner added a standing note, for all work or for one task type."""

    id: str
    text: Text
    task_type: TaskType | None = None


class NoteRemoved(Event, frozen=True, tag="note_removed"):
    """The owner removed a standing note."""

    id: str
