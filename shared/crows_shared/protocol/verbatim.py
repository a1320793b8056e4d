"""What a provider keeps of a reply with tool calls, for the conversation's later steps."""

from typing import Self

import msgspec
from msgspec import Raw, Struct

from crows_shared.settings import BrainName


class Verbatim(Struct, frozen=True):
    """As JSON, this is the `verbatim` of an outcome and of a turn."""

    brain: BrainName  # no other can read `reply`
    read: int  # the input tokens of the call that it answered
    written: int  # its own tokens, hidden thinking and what it found on the web included
    reply: Raw
    waiting: bool = False  # it ends on a search or fetch that the provider has yet to run

    def as_text(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def of(cls, text: str) -> Self | None:
        try:
            return msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError:  # there is none, or it was forgotten
            return None
