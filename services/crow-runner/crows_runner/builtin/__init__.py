"""The judge that needs no key and no download."""

from crows_runner.builtin.judge import BuiltinJudge

__all__ = ["BuiltinJudge"]
