"""Settings, from the environment or `.env`. A field `flock_cap` is set by `CROWS_FLOCK_CAP`."""

import os
from collections.abc import Mapping
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from crows_shared.errors import Refusal
from crows_shared.files import read_text

ENV_FILE = "CROWS_ENV_FILE"
CLAUDE_MODEL, CLAUDE_SMALL_MODEL = "claude-sonnet-5-6", "claude-haiku-5-5"

Count = Annotated[int, Meta(ge=1, le=10**12, description="a whole number, 1 or more")]
Seconds = Annotated[float, Meta(gt=0, le=10**8, description="a number of seconds above 0")]
Url = Annotated[str, Meta(pattern=r"^https?://\S+$", description="an http:// or https:// address")]
JudgeName = Literal["jev", "claude", "brain", "local", "builtin"]
BrainName = Literal["claude", "openai", "mock"]
Effort = Literal["none", "low", "medium", "high", "xhigh", "max"]


class Settings(Struct, frozen=True, kw_only=True):
    anthropic_api_key: str = ""
    anthropic_base_url: Url = "https://api.anthropic.com"
    anthropic_workspace_id: str = ""
    openai_base_url: str = ""  # checked only if it is used: it may be set for another program
    openai_api_key: str = ""
    typesafe_api_key: str = ""
    typesafe_base_url: Url = ""
    brain: Annotated[
        Literal["auto", "claude", "openai", "mock"], Meta(description="auto, claude, openai or mock")
    ] = "auto"
    model: str = ""
    small_model: str = ""
    effort: Annotated[Effort, Meta(description="none, low, medium, high, xhigh or max")] = "medium"
    jev_model: str = "jev-latest"
    judge: Annotated[
        Literal["auto", "jev", "claude", "brain", "local", "builtin"],
        Meta(description="auto, jev, claude, brain, local or builtin"),
    ] = "auto"
    jev_threshold: Annotated[float, Meta(gt=0.5, le=1, description="a number above 0.5, at most 1")] = 0.7

    home: str = ".crows"
    url: Url = ""
    token: str = ""
    nats_url: str = ""
    nats_server: str = ""
    nats_user: str = ""
    nats_password: str = ""
    nats_creds: str = ""
    nats_ca: str = ""
    nats_cert: str = ""
    nats_key: str = ""
    nats_replicas: Annotated[int, Meta(ge=1, le=5, description="a whole number from 1 to 5")] = 1
    tools: str = ""
    bwrap: str = ""
    sandbox_read: str = ""
    sandbox_write: str = ""
    allowed_hosts: str = ""
    notify: str = ""
    notify_text: Annotated[bool, Meta(description="true or false")] = False

    flock_cap: Count = 5
    murder_size: Annotated[int, Meta(ge=2, le=9, description="a whole number from 2 to 9")] = 3
    max_items: Count = 20
    max_subtasks: Annotated[int, Meta(ge=2, le=9, description="a whole number from 2 to 9")] = 4
    tokens_per_item: Count = 20_000
    tokens_per_list: Count = 100_000
    dollars_per_day: Annotated[float, Meta(gt=0, le=10**9, description="a number of dollars above 0")] = 20
    crow_timeout: Seconds = 60
    requests_per_minute: Count = 5
    max_spun_crows: Annotated[int, Meta(ge=0, description="a whole number, 0 or more")] = 8
    max_hops: Count = 6
    lease: Seconds = 120
    patience: Seconds = 30 * 60
    idle_after: Seconds = 7 * 24 * 3600
    spot_checks: Annotated[float, Meta(ge=0, le=1, description="a share from 0 to 1")] = 0.1

    @property
    def openai_is_set_up(self) -> bool:
        """It takes a model too, so that a key exported for another program spends nothing here."""
        return bool(self.model and (self.openai_base_url or self.openai_api_key))

    @property
    def chosen_brain(self) -> BrainName:
        if self.brain != "auto":
            return self.brain
        if self.anthropic_api_key:
            return "claude"
        return "openai" if self.openai_is_set_up else "mock"

    @property
    def chosen_judge(self) -> JudgeName:
        if self.judge == "brain" and self.chosen_brain == "claude":
            return "claude"
        if self.judge != "auto":
            return self.judge
        if self.typesafe_api_key or self.typesafe_base_url:
            return "jev"
        return "claude" if self.chosen_brain == "claude" else "builtin"

    @property
    def claude_models(self) -> tuple[str, str]:
        """The large and the small. Beside another brain, the two settings name that brain's models."""
        if self.chosen_brain == "openai":
            return CLAUDE_MODEL, CLAUDE_SMALL_MODEL
        return self.model or CLAUDE_MODEL, self.small_model or CLAUDE_SMALL_MODEL

    @property
    def model_keys(self) -> tuple[str, ...]:
        return self.anthropic_api_key, self.openai_api_key, self.typesafe_api_key

    def __repr__(self) -> str:
        return "Settings(...)"  # it holds keys, which must not reach a log or a traceback


GUARDRAILS = (
    "flock_cap",
    "murder_size",
    "max_items",
    "max_subtasks",
    "tokens_per_item",
    "tokens_per_list",
    "dollars_per_day",
    "crow_timeout",
    "requests_per_minute",
    "max_spun_crows",
    "max_hops",
    "lease",
    "idle_after",
    "spot_checks",
    "jev_threshold",
)


def variable(field: str) -> str:
    """The environment variable that sets `field`."""
    return (
        field.upper()
        if field.startswith(("anthropic_", "openai_", "typesafe_"))
        else f"CROWS_{field.upper()}"
    )


def load(environ: Mapping[str, str] = os.environ, dotenv: Path = Path(".env")) -> Settings:
    """Read the settings. The environment wins over `dotenv`, and blank counts as unset."""
    saved = read_dotenv(environ, dotenv)
    values = {}
    for field in msgspec.structs.fields(Settings):
        name = variable(field.name)
        if text := environ.get(name, "").strip() or (saved.get(name) or "").strip():
            values[field.name] = _convert(name, text, field.type)
    return Settings(**values)


def read_dotenv(environ: Mapping[str, str], default: Path = Path(".env")) -> Mapping[str, str | None]:
    """The variables in the file that `CROWS_ENV_FILE` names, or else in `default` if there is one."""
    named = environ.get(ENV_FILE, "").strip()
    if not (named or default.is_file()):
        return {}
    from dotenv import dotenv_values

    return dotenv_values(stream=StringIO(read_text(Path(named or default)), newline=None), interpolate=False)


def read_limit(field: str, text: str) -> float:
    """A guardrail's value, held to the same rule as its setting."""
    kind = next(each.type for each in msgspec.structs.fields(Settings) if each.name == field)
    value: float = _convert(field, text, kind)
    return value


def _convert(name: str, text: str, kind: Any) -> Any:
    try:
        return msgspec.convert(text, kind, strict=False)
    except msgspec.ValidationError:
        raise Refusal(f"{name} must be {kind.__metadata__[0].description}, not {text!r}.") from None
