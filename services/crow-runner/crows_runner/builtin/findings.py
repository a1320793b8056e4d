"""What the rules hand to a judge: findings, which carry their own risk, and suspects, which are weighed."""

from typing import NamedTuple

from crows_shared.calls import Evidence

# A rule is not fitted. It names the band that it deserves at the default threshold.
BREACH = 0.9
DOUBT = 0.5


class Finding(NamedTuple):
    risk: float
    evidence: Evidence


class Suspect(NamedTuple):
    """A sentence that may be at fault, with the measurements that a fitted `Scale` turns into a risk."""

    features: dict[str, float]
    evidence: Evidence
    ceiling: float = 1.0  # the most risk that measurements of this kind can justify


class Reading(NamedTuple):
    """All that was noticed about one question."""

    findings: list[Finding]
    suspects: list[Suspect]
    blind: bool = False  # finding nothing proves nothing here, so the judge abstains instead of clearing
