"""One call to Anthropic's Messages API, and what it cost.

It is plain HTTP. The SDK takes a second to import, doubles the CPU of a call, and in `messages.parse` hides
the usage of a reply that was cut off. A test holds these requests to the ones that the SDK makes.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import httpx2
import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from crows_runner import progress
from crows_runner.apis import messages_web
from crows_runner.apis.chat import THINKING, Request, Stop, Tokens, called, schema, with_verbatim, written
from crows_runner.apis.declarations import Schemas
from crows_runner.apis.messages_blocks import CACHE, Block, Delta, Json, StreamedBlocks, messages
from crows_runner.apis.messages_cache import Openings
from crows_runner.apis.posting import error_detail, post, reporting
from crows_runner.apis.transport import check_header_settings, http_client, is_event_stream
from crows_runner.failures import Endpoint, error_words
from crows_shared.protocol.calls import Outcome, ToolCall
from crows_shared.settings import Effort, Settings, variable

API_VERSION = "2026-10-21"
NO_EFFORT = re.compile(r"claude-(3|haiku-4|sonnet-4-[05]|sonnet-4-2|opus-4-[012])")
"""Models from before `output_config.effort`, which answer it with a 400."""
NO_ADAPTIVE_THINKING = "claude-opus-4-5"
STOPS = {
    "refusal": "refused to answer",
    "model_context_window_exceeded": "was cut off at the end of its context window",
}
SURE_RATE, LONGEST_SILENCE = 25, 60
"""Tokens a second, and seconds. A reply that is sure to end in time is not streamed, which saves CPU."""
LONGEST_EVENT = 48 << 20
"""Bytes. A fetched PDF comes whole, in one."""
WEB_IS_OFF = re.compile(r"web.(search|fetch).{0,80}(not enabled|disabled|not supported)", re.IGNORECASE)


class ServerToolUse(Struct, frozen=True):
    web_search_requests: Tokens = None


class Usage(Struct, frozen=True):
    input_tokens: Tokens = None
    output_tokens: Tokens = None  # thinking included
    cache_creation_input_tokens: Tokens = None
    cache_read_input_tokens: Tokens = None
    server_tool_use: ServerToolUse | None = None

    @property
    def read(self) -> int:
        counts = self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens
        return sum(filter(None, counts))


class Message(Struct):
    model: str = ""
    content: list[Json] | None = None
    stop_reason: str | None = None
    usage: Usage | None = None


class StreamEvent(Struct):
    message: Message | None = None
    index: int | None = None
    content_block: Json | None = None
    delta: Delta | None = None
    usage: Usage | None = None  # running totals
    error: Any = None


_decode = msgspec.json.Decoder(Message).decode
_decode_event = msgspec.json.Decoder(StreamEvent).decode


class MessagesApi:
    def __init__(self, settings: Settings) -> None:
        check_header_settings(settings, "anthropic_api_key", "anthropic_workspace_id")
        large, small = settings.claude_models
        self.large, self.small = (
            _endpoint(settings, large, "model"),
            _endpoint(settings, small, "small_model"),
        )
        self._schemas = Schemas()
        self._openings = Openings()
        self._client, self._url = connection(settings)

    def thinking(self, model: str, effort: Effort) -> int:
        return THINKING[_thinks(model, effort)]

    async def send(self, request: Request) -> Outcome:
        return await reporting(request.to, self._send(request))

    async def _send(self, request: Request) -> Outcome:
        request = request if request.has_tools else request.without_tools()
        if not self._openings.is_worth_marking(request):
            return await self._post(request, None)
        so_far = progress.current.get()
        if await self._openings.wait_for_writer(request, so_far.timeout / 2):
            if not so_far.is_wanted():
                return progress.NOT_WANTED
            so_far.restart()
        with self._openings.sending(request):
            return await self._post(request, partial(self._openings.note_begun, request))

    async def _post(self, request: Request, on_cached: Callable[[], None] | None) -> Outcome:
        """With `on_cached`, its opening is marked for the cache. A stream tells when that can be read."""
        marked = on_cached is not None
        stream = request.max_tokens > SURE_RATE * min(progress.current.get().timeout, LONGEST_SILENCE)
        stream |= bool(request.web)  # nothing bounds how long it browses
        stream |= marked
        to, body = request.to, _body(request, stream, marked, self._schemas)
        async with post(self._client, self._url, body) as response:
            if is_event_stream(response):
                return await _follow(response, request, on_cached)
        if response.is_success:
            return _outcome(_decode(response.content), request)
        detail = error_detail(response)
        if response.status_code == 400:
            if self._schemas.give_up(to.model, request.granted, len(request.tools), detail):
                return await self._post(request, on_cached)  # the refusal cost nothing
            if request.web and WEB_IS_OFF.search(detail):
                way_on = "Have it turned on in the Claude Console, or ask again without --tool web."
                return Outcome(to.model, error=f"Anthropic refused the web ({to.quote(detail)}). {way_on}")
        return to.refused(response.status_code, detail, response.headers)

    async def close(self) -> None:
        await self._client.aclose()


def connection(settings: Settings) -> tuple[httpx2.AsyncClient, httpx2.URL]:
    client = http_client(settings.anthropic_base_url, variable("anthropic_base_url"))
    client.headers["authorization"] = f"Bearer {settings.anthropic_api_key}"
    client.headers["anthropic-version"] = API_VERSION
    if settings.anthropic_workspace_id:
        client.headers["anthropic-workspace-id"] = settings.anthropic_workspace_id
    return client, httpx2.URL(settings.anthropic_base_url.rstrip("/") + "/v1/messages")


def _endpoint(settings: Settings, model: str, model_field: str) -> Endpoint:
    return Endpoint(
        "Anthropic",
        model,
        model_variable=variable(model_field),
        key_variable=variable("anthropic_api_key"),
        url_variable=variable("anthropic_base_url"),
        key=settings.anthropic_api_key,
        workspace_variable=variable("anthropic_workspace_id"),
    )


def _thinks(model: str, effort: Effort) -> Effort:
    """Only Haiku can be told not to think. Older models think only if told to, which they never are."""
    if NO_EFFORT.search(model):
        return "none"
    return "low" if effort == "none" and not model.startswith("claude-haiku") else effort


def _body(request: Request, stream: bool, marked: bool, schemas: Schemas) -> dict[str, Any]:
    model = request.to.model
    body = {"model": model, "max_tokens": request.max_tokens, "messages": messages(request, marked)}
    if request.has_tools:
        body["tools"] = [
            {"name": name, "description": description, "input_schema": arguments}
            for name, description, arguments in request.declared(schemas)
        ] + [*messages_web.declared(request.web)]
        if request.last:
            body["tool_choice"] = {"type": "none"}  # the cache then serves no turn
        elif request.turns[-1].replies or request.web:  # each search has all before it read again
            # A write pays if one step in four reads it. After a first step, most crows answer or must.
            body["cache_control"] = CACHE
    effort = _thinks(model, request.effort)
    output: dict[str, Any] = {} if NO_EFFORT.search(model) else {"effort": effort.replace("none", "low")}
    if request.shape:
        output["format"] = {"type": "json_schema", "schema": schema(request.shape)}
    if output:
        body["output_config"] = output
    if request.system:
        body["system"] = request.system
    if effort == "none" and model.startswith("claude-haiku"):
        body["thinking"] = {"type": "disabled"}
    elif (stream or request.has_tools) and effort != "none" and not model.startswith(NO_ADAPTIVE_THINKING):
        # Thinking that is not shown sends no tokens, and would look like a stalled call.
        # All steps of a conversation ask alike, streamed or not, since a change empties the cache.
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
    if stream:
        body["stream"] = True
    return body


async def _follow(
    response: httpx2.Response, request: Request, on_begun: Callable[[], None] | None
) -> Outcome:
    message, blocks, so_far = Message(), StreamedBlocks(), progress.current.get()
    at_first = 0
    async for sent in httpx2.EventSource(response, max_event_size=LONGEST_EVENT):
        event = _decode_event(sent.data or "{}")
        if event.error:
            return request.to.dropped(error_words(event.error))
        if event.message:
            message, at_first = event.message, (event.message.usage or Usage()).read
            if on_begun:
                on_begun()
        if event.content_block:
            blocks.begin(event.index or 0, event.content_block)
            if "tool_use_id" in event.content_block:  # what a search or fetch found
                so_far.token()
        if delta := event.delta:
            message.stop_reason = delta.stop_reason or message.stop_reason
            if delta.text or delta.thinking or delta.signature or delta.partial_json or delta.citation:
                blocks.add(event.index or 0, delta)
                so_far.token(delta.text)
        if event.usage:
            counts = {name: count for name, count in asdict(event.usage).items() if count is not None}
            message.usage = replace(message.usage or Usage(), **counts)
    if not message.stop_reason:
        return request.to.dropped()
    message.content = blocks.whole()
    return _outcome(message, request, at_first)


def _outcome(message: Message, request: Request, at_first: int = 0) -> Outcome:
    """`at_first` is the tokens that the model had read before it used the web."""
    to, usage = request.to, message.usage or Usage()
    cost = Outcome(
        model=to.quote(message.model) if message.model not in ("", to.model) else to.model,
        input_tokens=usage.read,
        output_tokens=usage.output_tokens or 0,
        cached_tokens=usage.cache_read_input_tokens or 0,
        stored_tokens=usage.cache_creation_input_tokens or 0,
        unmetered=usage.input_tokens is None or usage.output_tokens is None,
        searches=min(1000, (usage.server_tool_use or ServerToolUse()).web_search_requests or 0),
    )
    content, stop = message.content or [], message.stop_reason or "no reason given"
    paused = stop == "pause_turn" and bool(request.web)
    blocks = msgspec.convert(content, list[Block])
    text, found, waiting = "".join(block.text for block in blocks if block.type == "text"), 0, False
    if request.web:
        web = messages_web.Reply(request, content)
        text, browsing = web.read(has_ended=not paused)
        cost, found, waiting = (
            replace(cost, browsing=browsing),
            web.tokens_found(usage.read, at_first),
            web.waiting,
        )
    if not paused and stop not in ("end_turn", "max_tokens", "tool_use"):
        return replace(cost, error=f"{to.model} {STOPS.get(stop) or f'stopped early ({to.quote(stop)})'}.")
    calls = [
        ToolCall(block.id, block.name, msgspec.json.encode(block.input).decode())
        for block in blocks
        if block.type == "tool_use"
    ]
    how: Stop = "max_tokens" if stop == "max_tokens" else "finished"
    if calls or paused:
        reply = [block for block in content if block.get("text") != ""]  # an empty one is refused
        outcome = called(request, replace(cost, paused=not calls), text, how, calls)
        return with_verbatim(request, outcome, "claude", reply, found, waiting)
    if stop == "tool_use":
        return replace(cost, error=f"{to.model} stopped early (tool_use), and called no tool.")
    return written(request, cost, text, how)
