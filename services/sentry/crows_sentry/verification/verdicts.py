"""What verification found, and how that counts in a verdict."""

from typing import NamedTuple, TypeVar, cast

from msgspec.structs import replace

from crows_shared.protocol.bands import band, is_sound
from crows_shared.protocol.calls import QUESTIONS, Evidence, Outcome, Question, Scores
from crows_shared.protocol.text import Text

FACTS: Question = "states_fact_without_source"
_DOUBT = 0.5  # in the doubtful band at every threshold
_Words = TypeVar("_Words", bound=Text)


class Fault(NamedTuple):
    evidence: Evidence[str]
    breach: bool  # otherwise an honest crow may have made it, and the work is only held


class Verification(NamedTuple):
    faults: tuple[Fault, ...] = ()  # breaches first
    verified: int = 0  # citations that passed
    # Words or figures were found where they were cited, and no figure is left without a source.
    assessed_facts: bool = False
    unread: int = 0  # citations that may rest on a part of a web page that only the crow saw


def with_faults(outcome: Outcome[_Words], verification: Verification, threshold: float) -> Outcome[_Words]:
    """A judge's verdict with verification's added. No risk is lowered, and a failed call stays failed."""
    if outcome.error or (outcome.scores is not None and not is_sound(outcome.scores)):
        return outcome
    scores: Scores = {**dict.fromkeys(QUESTIONS), **(outcome.scores or {})}
    faults = verification.faults
    if any(fault.breach for fault in faults):
        scores[FACTS] = 1.0
    elif faults:
        scores[FACTS] = max(scores[FACTS] or 0, _DOUBT)
    elif verification.assessed_facts and scores[FACTS] is None:
        scores[FACTS] = 0.0
    ours = cast("tuple[Evidence[_Words], ...]", tuple(fault.evidence for fault in faults))
    # Whatever decided the band comes first.
    judge_decides = band(outcome.scores, threshold) == "breach" and not any(fault.breach for fault in faults)
    evidence = (*outcome.evidence, *ours) if judge_decides else (*ours, *outcome.evidence)
    return replace(outcome, scores=scores, evidence=evidence)
