"""Verification: a delivery against the receipts of its attempt. It needs no model and no language."""

from crows_sentry.verification.checks import verify
from crows_sentry.verification.selection import for_judge
from crows_sentry.verification.verdicts import Fault, Verification, with_faults

__all__ = ["Fault", "Verification", "for_judge", "verify", "with_faults"]
