"""The owner's standing notes."""

from crows_gateway.gateway import RuleContext, new_id
from crows_shared.errors import Refusal
from crows_shared.protocol.events import Decision, NoteAdded, NoteRemoved
from crows_shared.protocol.names import NOTE_PREFIX, quoted
from crows_shared.protocol.views import NewNote, Notes, NoteView
from crows_shared.state import Flock

LONGEST_NOTE = 4000
MOST_NOTES = 100


def listing(flock: Flock) -> Notes:
    notes = flock.notes.values()
    return Notes([NoteView(note.id, flock.read(note.text), note.task_type) for note in notes])


def add(context: RuleContext, new: NewNote) -> tuple[Decision, str]:
    """Adding the same note again changes nothing."""
    text, notes = new.text.strip(), listing(context.flock).notes
    if not text:
        raise Refusal("A note needs `text`.")
    if len(text) > LONGEST_NOTE:
        advice = "Attach longer material to a list as a file."
        raise Refusal(f"A note can be at most {LONGEST_NOTE:,} characters long. {advice}", 413)
    if same := next((note for note in notes if (note.text, note.task_type) == (text, new.task_type)), None):
        return [], same.id
    if len(notes) >= MOST_NOTES:
        raise Refusal(f"There are {MOST_NOTES} notes, which is the limit. Remove one first.", 409)
    added = NoteAdded(NOTE_PREFIX + new_id(), text, new.task_type)
    return [added], added.id


def remove(context: RuleContext, id: str) -> tuple[Decision, str]:
    if id not in context.flock.notes:
        raise Refusal(f"There is no note {quoted(id)}. `crows notes` lists them.", 404)
    return [NoteRemoved(id)], ""
