"""The judge that adds small language models to the built-in rules, and still needs no key."""

from crows_runner.judges.local.judge import LocalJudge

__all__ = ["LocalJudge"]
