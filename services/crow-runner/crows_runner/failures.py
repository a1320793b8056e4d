"""How a provider's failure is reported, and whether it may be tried again."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from crows_shared.protocol.calls import Outcome, Setback

SPEND_CAP = re.compile(r"spend.limit|usage limit|credit balance|insufficient_quota", re.IGNORECASE)
UNKNOWN_MODEL = re.compile(r"(unknown|invalid|unsupported).model|model.not.found", re.IGNORECASE)
WORKSPACE = re.compile(r"workspace", re.IGNORECASE)
UNSUPPORTED = re.compile(
    r"(?=.*\b(effort|thinking|output_config|structured outputs?|anthropic-version)\b)"
    r".*\b(not supported|does not support|unsupported|not permitted|not available|not a valid)",
    re.IGNORECASE | re.DOTALL,
)
DETAIL_CHARS = 200
OUTAGE = Setback("outage")


@dataclass(frozen=True)
class Endpoint:
    """One model at one provider, with the names of the settings that the owner can fix."""

    name: str
    model: str
    model_variable: str
    key_variable: str
    url_variable: str
    key: str = field(repr=False)
    workspace_variable: str = ""

    def refused(self, status: int, detail: str, headers: Mapping[str, str]) -> Outcome:
        """What an error status means. None of them is billed."""
        if cause := self._lasting_cause(status, detail):
            return Outcome(model=self.model, error=cause, fatal=True)
        error = f"{self.name} answered {status} ({self.quote(detail)})."
        if status in (408, 409, 429) or status >= 500:
            setback = Setback("limit" if status == 429 else "outage", _retry_after(headers))
            return Outcome(model=self.model, error=error, setback=setback)
        return Outcome(model=self.model, error=error)

    def unreachable(self) -> Outcome:
        error = f"Cannot connect to {self.name}: check the network and {self.url_variable}."
        return Outcome(model=self.model, error=error, setback=OUTAGE)

    def dropped(self, detail: str = "") -> Outcome:
        error = f"The connection to {self.name} broke mid-call{f' ({self.quote(detail)})' * bool(detail)}."
        return Outcome(model=self.model, error=error, unmetered=True, setback=OUTAGE)

    def garbled(self) -> Outcome:
        error = f"{self.name} sent an unreadable reply."
        return Outcome(model=self.model, error=error, unmetered=True, setback=OUTAGE)

    def quote(self, text: str) -> str:
        """The provider's own words as part of one short, printable line, without the key."""
        text = text.replace(self.key, "[key]") if self.key else text
        return "".join(c if c.isprintable() else " " for c in text[:DETAIL_CHARS]).strip()

    def _lasting_cause(self, status: int, detail: str) -> str | None:
        is_spend_cap = status == 402 or (status in (400, 429) and SPEND_CAP.search(detail))
        if self.workspace_variable and 400 <= status <= 404 and WORKSPACE.search(detail) and not is_spend_cap:
            return f"{self.name} wants a workspace ({self.quote(detail)}): check {self.workspace_variable}."
        if status in (401, 403):
            return f"{self.name} rejected the key ({status}): check {self.key_variable}."
        if is_spend_cap:
            return f"{self.name}'s spend limit is reached: raise it, or change {self.key_variable}."
        if status == 404 or (status in (400, 422) and UNKNOWN_MODEL.search(detail)):
            variables = f"{self.model_variable} and {self.url_variable}"
            return f"{self.name} has no model {self.quote(self.model)!r}: check {variables}."
        if status == 400 and UNSUPPORTED.match(detail[: 10 * DETAIL_CHARS]):
            return f"This model lacks what crows need ({self.quote(detail)}): change {self.model_variable}."
        if 300 <= status < 400:
            return f"{self.name} answered with a redirect ({status}): check {self.url_variable}."
        return None


def error_words(body: object) -> str:
    """The words in an error's body, whichever way a server nests them."""
    return (
        " ".join(filter(None, map(error_words, body.values()))) if isinstance(body, dict) else str(body or "")
    )


def _retry_after(headers: Mapping[str, str]) -> float:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := headers.get(name, "")):
            return float(value) * unit
    return 0
