"""The one error that people are meant to read."""


class Refusal(Exception):
    """An ordinary no: one sentence naming the cause and, where there is one, the way forward.

    `status` is the HTTP status that every door reports it under.
    """

    def __init__(self, message: str, status: int = 400, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.retry_after = retry_after
