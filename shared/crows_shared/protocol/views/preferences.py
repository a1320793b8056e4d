"""The owner's notes and limits."""

from msgspec import Struct

from crows_shared.protocol.calls import TaskType


class NewNote(Struct):
    text: str
    task_type: TaskType | None = None


class NoteView(Struct):
    id: str
    text: str
    task_type: TaskType | None


class Notes(Struct):
    notes: list[NoteView]


class Limits(Struct):
    limits: dict[str, float]  # in force
    changed: dict[str, float]  # of those that the owner has changed, what their settings say
