"""How a provider's failure is reported, and whether it may be tried again."""


class TurnedAway(Exception):
    """The provider certainly billed nothing, and may take the same call later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
