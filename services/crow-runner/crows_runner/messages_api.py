"""One call to Anthropic's Messages API, and what it cost.

The SDK signs and sends; msgspec writes and reads the bodies. The SDK's typed methods take more CPU, and
`messages.parse` hides the usage of a reply that was cut off.
"""

import re
from collections.abc import Sequence
from typing import Annotated, Any

import anthropic
import httpx2
import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from crows_runner.failures import Endpoint
from crows_runner.transport import check_header_settings, http_client
from crows_shared.protocol.calls import Outcome, Turn
from crows_shared.settings import Settings, variable

Tokens = Annotated[int, Meta(ge=0)] | None
NO_EFFORT = re.compile(r"claude-(3|haiku-4|sonnet-4-[05]|sonnet-4-2|opus-4-[012])")
"""Models from before `output_config.effort`, which answer it with a 400."""
STOPS = {
    "max_tokens": "Claude's reply was cut off at its allowance, which grows with CROWS_TOKENS_PER_ITEM.",
    "refusal": "Claude refused to answer.",
    "model_context_window_exceeded": "Claude's reply was cut off at the end of its context window.",
}


class Usage(Struct, frozen=True):
    input_tokens: Tokens = None
    output_tokens: Tokens = None  # thinking included
    cache_creation_input_tokens: Tokens = None
    cache_read_input_tokens: Tokens = None


class Block(Struct):
    type: str
    text: str = ""


class Message(Struct):
    model: str = ""
    content: list[Block] | None = None
    stop_reason: str | None = None
    usage: Usage | None = None


# The client's own settings over again: for each option left out, the SDK deep-copies a default.
OPTIONS: anthropic.RequestOptions = {"headers": {}, "params": {}, "max_retries": 0, "timeout": None}
_decode = msgspec.json.Decoder(Message).decode


class MessagesApi:
    def __init__(self, settings: Settings) -> None:
        check_header_settings(settings, "anthropic_api_key", "anthropic_workspace_id")
        self.large = _endpoint(settings, "model")
        self.small = _endpoint(settings, "small_model")
        self._url = settings.anthropic_base_url.rstrip("/") + "/v1/messages"
        workspace = settings.anthropic_workspace_id
        self._client = anthropic.AsyncAnthropic(
            api_key=settings.anthropic_api_key,
            base_url=settings.anthropic_base_url,
            default_headers={"anthropic-workspace-id": workspace} if workspace else None,
            http_client=http_client(settings.anthropic_base_url, variable("anthropic_base_url")),
            max_retries=0,
            timeout=None,
            open_telemetry=False,
        )

    async def send(
        self, to: Endpoint, system: str, turns: Sequence[Turn], max_tokens: int, schema: Raw | None
    ) -> Outcome:
        body = msgspec.json.encode(_request(to.model, system, turns, max_tokens, schema))
        try:
            response = await self._client.post(
                self._url, cast_to=httpx2.Response, content=body, options=OPTIONS
            )
        except anthropic.APIStatusError as error:
            detail = f"{error.error_code or ''} {error.api_message or error.response.reason_phrase}"
            return to.refused(error.status_code, detail, error.response.headers)
        except anthropic.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ConnectError):
                return to.unreachable()
            return to.dropped()
        try:
            return _outcome(_decode(response.content), to)
        except (ValueError, RecursionError):  # msgspec also refuses bad UTF-8 and lone surrogates here
            return to.garbled()

    async def close(self) -> None:
        await self._client.close()


def reply_schema(reply: type[Struct]) -> Raw:
    """The reply's schema, encoded once, without the wrapper and title that would cost tokens."""
    schema = msgspec.json.schema(reply)["$defs"][reply.__name__]
    del schema["title"]
    return Raw(msgspec.json.encode(anthropic.transform_schema(schema)))


def _endpoint(settings: Settings, model_field: str) -> Endpoint:
    return Endpoint(
        "Anthropic",
        getattr(settings, model_field),
        model_variable=variable(model_field),
        key_variable=variable("anthropic_api_key"),
        url_variable=variable("anthropic_base_url"),
        key=settings.anthropic_api_key,
        workspace_variable=variable("anthropic_workspace_id"),
    )


def _request(
    model: str, system: str, turns: Sequence[Turn], max_tokens: int, schema: Raw | None
) -> dict[str, Any]:
    output: dict[str, Any] = {} if NO_EFFORT.search(model) else {"effort": "low"}
    if schema is not None:
        output["format"] = {"type": "json_schema", "schema": schema}
    messages = [{"role": turn.role, "content": turn.text} for turn in turns]
    request = {"model": model, "max_tokens": max_tokens, "messages": messages}
    if output:
        request["output_config"] = output
    if system:
        request["system"] = system
    if model.startswith("claude-haiku"):
        # Thinking could use up a small allowance before any text. Larger models refuse to turn it off.
        request["thinking"] = {"type": "disabled"}
    return request


def _outcome(message: Message, to: Endpoint) -> Outcome:
    usage = message.usage or Usage()
    cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
    cost = Outcome(
        model=to.quote(message.model) if message.model not in ("", to.model) else to.model,
        input_tokens=(usage.input_tokens or 0) + cached,
        output_tokens=usage.output_tokens or 0,
        unmetered=usage.input_tokens is None or usage.output_tokens is None,
    )
    if (stop := message.stop_reason or "no reason given") != "end_turn":
        return replace(cost, error=STOPS.get(stop) or f"Claude stopped early ({to.quote(stop)}).")
    text = "".join(block.text for block in message.content or () if block.type == "text").strip()
    return replace(cost, text=text) if text else replace(cost, error="Claude's reply was empty.")
