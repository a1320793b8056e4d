"""Proposing a standing note when the owner gives much the same reason twice. No model is called."""

import re

from crows_shared.protocol.events import Asked, Decision
from crows_shared.protocol.names import LOBBY, QUILL
from crows_shared.protocol.text import join
from crows_shared.state import Flock

ALIKE = 0.6
"""The share of their key words that two reasons must have in common."""
STEM = 5  # letters

_FILLER = frozenset(
    """a an the it its is was be are this that to of in on for and or but so as i we you me my our your
    please make use keep write should would much far way bit very again always still just all with""".split()  # noqa: SIM905
)
_NEGATIONS = frozenset(["no", "not", "never", "don", "dont", "without", "avoid", "stop", "drop"])
_OPPOSITES = ({"more", "less"}, {"more", "fewer"}, {"long", "short"}, {"longe", "short"})


def propose(flock: Flock) -> Decision:
    """The later of two such reasons, in the owner's own words. Nothing is proposed twice."""
    reasons = [
        (each, _key_words(flock.read(each.text)))
        for each in flock.reasons
        if not flock.texts.is_forgotten(each)
    ]
    known = [
        _key_words(flock.read(text))
        for text in (*flock.proposed_notes, *(n.text for n in flock.notes.values()))
    ]
    for at, (reason, words) in enumerate(reasons):
        earlier = [each for each, other in reasons[:at] if each.job != reason.job and _alike(words, other)]
        if earlier and not any(_alike(words, other) for other in known):
            kind = (
                reason.task_type if all(each.task_type == reason.task_type for each in earlier) else "general"
            )
            reach = "every brief" if kind == "general" else f"every brief for {kind}"
            question = join(
                f"You have said much the same twice. Keep it as a note in {reach}? Answer y or n."
            )
            ids = tuple(each.id for each in (*earlier, reason))
            return [
                Asked(
                    f"{reason.id}-note",
                    LOBBY,
                    QUILL,
                    "note",
                    question,
                    reason.text,
                    task_type=kind,
                    reasons=ids,
                )
            ]
    return []


def _key_words(text: str) -> set[str]:
    words = (word for word in re.findall(r"\w{2,}|\d", text.casefold()) if word not in _FILLER)
    return {"not" if word in _NEGATIONS else word[:STEM] for word in words}


def _alike(one: set[str], other: set[str]) -> bool:
    if "not" in one ^ other or any(pair <= one ^ other for pair in _OPPOSITES):
        return False
    one, other = one - {"not"}, other - {"not"}
    return bool(one) and 2 * len(one & other) >= ALIKE * (len(one) + len(other))
