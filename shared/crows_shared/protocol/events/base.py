"""What every event has in common."""

from crows_shared.protocol.text import Value


class Event(Value, frozen=True, tag_field="event"):
    """Its `tag` is its name in the log, and its docstring is its entry in the reference."""

    @property
    def subject(self) -> str:
        """What it is about, which each event names first."""
        first = getattr(self, self.__struct_fields__[0]) if self.__struct_fields__ else ""
        return str(first[0] if type(first) is tuple and first else first)
