"""Standing notes, and the owner's reasons from which Quill proposes them."""

from crows_shared.fold.registry import folds
from crows_shared.protocol.events import Answered, Asked, NoteAdded, NoteRemoved
from crows_shared.protocol.text import Text
from crows_shared.state import Flock, Job
from crows_shared.state.inbox import Reason

KEPT = 30


@folds(NoteAdded)
def _added(flock: Flock, note: NoteAdded) -> bool:
    flock.notes[note.id] = note
    return True


@folds(NoteRemoved)
def _removed(flock: Flock, event: NoteRemoved) -> bool:
    if note := flock.notes.pop(event.id, None):
        _never_propose(flock, note.text)
    return note is not None


def note_reason(flock: Flock, id: str, job: Job, text: Text) -> None:
    flock.reasons = [*flock.reasons[1 - KEPT :], Reason(id, job.id, job.task_type, text)]


def proposed(flock: Flock, ask: Asked) -> None:
    flock.reasons = [reason for reason in flock.reasons if reason.id not in ask.reasons]
    _never_propose(flock, ask.shown)


def _never_propose(flock: Flock, text: Text) -> None:
    flock.proposed_notes = [*flock.proposed_notes[1 - KEPT :], text]


def proposal_answered(flock: Flock, ask: Asked, answer: Answered) -> None:
    if answer.approved:
        _added(flock, NoteAdded(ask.id, ask.shown, None if ask.task_type == "general" else ask.task_type))
