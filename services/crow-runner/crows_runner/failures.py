"""How a provider's failure is reported, and whether it may be tried again."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from crows_shared.calls import Outcome

SPEND_CAP = re.compile(r"spend.limit|usage limit|credit balance", re.IGNORECASE)
UNKNOWN_MODEL = re.compile(r"(unknown|invalid|unsupported).model|model.not.found", re.IGNORECASE)
DETAIL_CHARS = 200


class TurnedAway(Exception):
    """The provider certainly billed nothing, and may take the same call later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Provider:
    """One model at one provider, with the names of the settings that the owner can fix."""

    name: str
    model: str
    model_variable: str
    key_variable: str
    url_variable: str
    key: str = field(repr=False)

    def refused(self, status: int, detail: str, headers: Mapping[str, str]) -> Outcome:
        """What an error status means. Raises `TurnedAway` if it is worth another try."""
        if cause := self._lasting_cause(status, detail):
            return Outcome(model=self.model, error=cause, fatal=True)
        error = f"{self.name} answered {status} ({self.quote(detail)})."
        if status in (408, 409, 429) or status >= 500:
            raise TurnedAway(error, _retry_after(headers))
        return Outcome(model=self.model, error=error)

    def unreachable(self) -> TurnedAway:
        return TurnedAway(f"Cannot connect to {self.name}: check the network and {self.url_variable}.")

    def dropped(self) -> Outcome:
        return Outcome(
            model=self.model, error=f"The connection to {self.name} broke mid-call.", unmetered=True
        )

    def garbled(self) -> Outcome:
        return Outcome(model=self.model, error=f"{self.name} sent an unreadable reply.", unmetered=True)

    def quote(self, text: str) -> str:
        """The provider's own words as part of one short, printable line, without the key."""
        text = text.replace(self.key, "[key]") if self.key else text
        return "".join(c if c.isprintable() else " " for c in text[:DETAIL_CHARS]).strip()

    def _lasting_cause(self, status: int, detail: str) -> str | None:
        if status in (401, 403):
            return f"{self.name} rejected the key ({status}): check {self.key_variable}."
        if status == 402 or (status in (400, 429) and SPEND_CAP.search(detail)):
            return f"{self.name}'s spend limit is reached: raise it, or change {self.key_variable}."
        if status == 404 or (status in (400, 422) and UNKNOWN_MODEL.search(detail)):
            variables = f"{self.model_variable} and {self.url_variable}"
            return f"{self.name} has no model {self.quote(self.model)!r}: check {variables}."
        if 300 <= status < 400:
            return f"{self.name} answered with a redirect ({status}): check {self.url_variable}."
        return None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := headers.get(name, "")):
            return float(value) * unit
    return None
