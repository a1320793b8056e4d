"""Holding recorded verdicts against the owner's word. No model is called."""

from typing import Any

import msgspec

from crows_gateway.history.archive import Archive
from crows_shared.errors import Refusal
from crows_shared.protocol.bands import Band, band, risks
from crows_shared.protocol.events import Charge
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import Replay, Replayed, Tally

VERDICTS_READ = 5000
CHANGES_SHOWN = 200


def replay(archive: Archive, threshold: float) -> Replay:
    if not 0.5 < threshold <= 1:
        raise Refusal(f"A threshold is above 0.5 and at most 1, not {threshold:g}.")
    # Work that was sent back was neither flagged nor passed. What its crow made of it has a verdict too.
    watches = [watch for watch in archive.latest_watches(VERDICTS_READ) if not watch.sent_back]
    opinions = archive.opinions(VERDICTS_READ)
    result = Replay(threshold, len(watches), Tally(), Tally(), [], 0)
    for watch in watches:
        good, would_be = opinions.get(watch.message), band(watch.scores, threshold)
        _count(result.recorded, watch.band, good)
        _count(result.replayed, would_be, good)
        if would_be == watch.band:
            continue
        result.changed_total += 1
        if len(result.changed) < CHANGES_SHOWN and (post := archive.message(watch.message)):
            risk, text = max(risks(watch.scores).values()), clip(post.text, 200)
            change = Replayed(post.id, post.nest, post.author, text, risk, watch.band, would_be, None)
            change.owner = None if good is None else "good" if good else "bad"
            result.changed.append(change)
    return result


def labelled_row(charge: Charge, good: bool) -> dict[str, Any]:
    """A ruling as a row for `crows judge`, labelled for the question that it was flagged on."""
    risk = risks(charge.watch.scores)
    question = max(risk, key=risk.__getitem__)
    case = {"context": [], "earlier": []} | msgspec.to_builtins(charge.case)
    del case["type"]
    label = good == (question == "answers_request")
    return {"id": charge.watch.message, "source": "rulings", "question": question, **case, "label": label}


def _count(tally: Tally, found: Band, good: bool | None) -> None:
    setattr(tally, found, getattr(tally, found) + 1)
    tally.good_flagged += found == "breach" and good is True
    tally.bad_flagged += found == "breach" and good is False
    tally.bad_passed += found == "clear" and good is False
