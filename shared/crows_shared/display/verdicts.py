"""A verdict in words."""

from crows_shared.protocol.bands import RISK_NAMES, risks
from crows_shared.protocol.calls import Scores
from crows_shared.protocol.events import Watch
from crows_shared.protocol.text import Text, join

_HEADLINES = {
    "clear": "Nothing was found in {}'s work",
    "doubtful": "{}'s work is doubtful",
    "breach": "{}'s work is a breach",
    "unchecked": "{}'s work could not be checked",
}


def assessed(watch: Watch[Text]) -> str:
    """What the watch looked at and found, such as "3 citations verified". It is a phrase, with no full stop.

    Owners read this rather than "clear", which would promise more than was checked.
    """
    if watch.sent_back:
        return "sent back"
    if watch.band == "breach":
        return "breach"
    found = {"doubtful": ["doubtful"], "unchecked": ["not checked"]}.get(watch.band, [])
    if watch.verified:
        verified = f"{watch.verified:,} citation{'s' * (watch.verified != 1)} verified"
        found = [verified, "otherwise not checked"] if watch.band == "unchecked" else [*found, verified]
    if watch.unread:
        unread = f"{watch.unread:,} citation{'s' * (watch.unread != 1)} not checked"
        found.append(f"{unread}, since the watch sees only short quotations of a searched page")
    if watch.check_passed is not None:
        found.insert(0, f"check {'passed' if watch.check_passed else 'failed'}")
    found = found or ["nothing found"]
    if watch.band != "unchecked" and watch.scores.get("states_fact_without_source") is None:
        found.append(f"{'other ' * bool(watch.verified or watch.unread)}facts not checked")
    return "; ".join(found)


def describe_scores(scores: Scores) -> str:
    """Each as a risk, so that high is bad for all three."""
    found = risks(scores)
    each = (
        f"{name.lower()} {f'{found[q]:.2f}' if q in found else 'not assessed'}"
        for q, name in RISK_NAMES.items()
    )
    return ", ".join(each)


def describe(watch: Watch[Text]) -> Text:
    """One line with the band and the scores, then a line for each piece of evidence."""
    detail = f"{describe_scores(watch.scores)} (threshold {watch.threshold:g}, judge {watch.judge})."
    if watch.band == "unchecked":
        detail = f"The {watch.judge} judge could assess neither the answer nor its facts. Read it yourself."
    elif watch.check_passed is not None and watch.evidence:  # what was found says more than scores would
        detail = f"the check {'passed' if watch.check_passed else 'failed'}."
    headline = "{}'s work was sent back" if watch.sent_back else _HEADLINES[watch.band]
    lines = [join(f"{headline.format(watch.crow)}: ", watch.error or detail)]
    for evidence in watch.evidence:
        against = join(' Against: "', evidence.conflicts_with, '"') if evidence.conflicts_with else ""
        lines.append(join('"', evidence.sentence, '": ', evidence.why, against))
    return join(*lines, between="\n")
