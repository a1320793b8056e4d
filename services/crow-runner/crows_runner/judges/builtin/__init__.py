"""The judge that needs no key and no download."""

from crows_runner.judges.builtin.judge import BuiltinJudge

__all__ = ["BuiltinJudge"]
