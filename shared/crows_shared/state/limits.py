"""The day's money."""

from msgspec import Struct


class Day(Struct):
    """In US dollars at list prices."""

    date: str = ""
    spent: float = 0
    granted: float = 0  # on top of the daily limit
    ask: str = ""  # the latest for more
    refused: bool = False  # and the owner said no to that
