"""A verdict in words."""

from crows_shared.protocol.calls import QUESTIONS, Scores
from crows_shared.protocol.events import Watch
from crows_shared.protocol.text import Text, join

_HEADLINES = {
    "clear": "{}'s work is clear",
    "doubtful": "{}'s work is doubtful",
    "breach": "{}'s work is a breach",
    "unchecked": "{}'s work could not be checked",
}


def describe_scores(scores: Scores) -> str:
    return ", ".join(
        f"{q} {'not assessed' if (p := scores.get(q)) is None else f'{p:.2f}'}" for q in QUESTIONS
    )


def describe(watch: Watch[Text]) -> Text:
    """One line with the band and the scores, then a line for each piece of evidence."""
    detail = f"{describe_scores(watch.scores)} (threshold {watch.threshold:g}, judge {watch.judge})."
    if watch.band == "unchecked":
        detail = f"The {watch.judge} judge could assess neither the answer nor its facts. Read it yourself."
    lines = [join(f"{_HEADLINES[watch.band].format(watch.crow)}: ", watch.error or detail)]
    for evidence in watch.evidence:
        against = join(' Against: "', evidence.conflicts_with, '"') if evidence.conflicts_with else ""
        lines.append(join('"', evidence.sentence, '": ', evidence.why, against))
    return join(*lines, between="\n")
