"""Replies that are only a sentence."""

from msgspec import Struct


class Problem(Struct):
    message: str


class Done(Struct):
    message: str
