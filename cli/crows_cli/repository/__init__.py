"""All that touches git: checkouts for attempts, the proof of a change, and its landing."""

from crows_cli.repository.checkouts import Checkout, Checkouts, SetupFailed
from crows_cli.repository.origin import BranchInUse, Origin

__all__ = ["BranchInUse", "Checkout", "Checkouts", "Origin", "SetupFailed"]
