"""One call to an OpenAI-compatible `/chat/completions`, and what it cost.

Every call streams, since a local model's speed is not known.
"""

import logging
import re
from functools import cache
from typing import Any

import httpx2
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crows_runner import progress
from crows_runner.apis import ollama
from crows_runner.apis.chat import (
    THINKING,
    Request,
    Stop,
    Tokens,
    called,
    schema,
    verbatim_of,
    with_verbatim,
    written,
)
from crows_runner.apis.completions_calls import Fragment, StreamedCalls, Thoughts, messages
from crows_runner.apis.declarations import Schemas
from crows_runner.apis.posting import error_detail, post, reporting
from crows_runner.apis.transport import check_header_settings, http_client, is_event_stream
from crows_runner.failures import Endpoint, error_words
from crows_shared.errors import Refusal
from crows_shared.protocol.bounds import declarations_bound, granted_bound, turn_bound
from crows_shared.protocol.calls import Outcome, Turn
from crows_shared.settings import Effort, Settings, variable

log = logging.getLogger(__name__)

OPENAI_URL = "https://api.openai.com/v1"
OPTIONAL = {
    "max_tokens": re.compile(r"use .?max_completion_tokens", re.IGNORECASE),
    "reasoning_effort": re.compile(
        r"reasoning.?effort|support (thinking|reasoning)|think value", re.IGNORECASE
    ),
    "response_format": re.compile(r"response.format|json.schema", re.IGNORECASE),
    "stream_options": re.compile(r"stream.options", re.IGNORECASE),
}
"""Fields that some servers or models refuse, and how they say so. None can be asked beforehand."""
NO_TOOLS = re.compile(
    r"supports? (tools?|function call)|tool.choice requires|tools param requires"
    r"|\b(tools|tool use|tool calling|function calling)\W+((is|are) )?not (supported|enabled)"
    r"|(unrecognized|unknown|unsupported|not permitted)[^.]*\btools\b",
    re.IGNORECASE,
)
"""How servers say that a model cannot call tools. Most do so with a 400, and some with a 404 or a 500."""
TOO_LONG = re.compile(r"context.(length|size|window)", re.IGNORECASE)
INLINE_THINKING = re.compile(r"\A\s*<think>.*?(</think>\s*|\Z)", re.DOTALL)
NO_WEB = "Only Claude has a web search of its own. Ask again with a search server from CROWS_TOOLS."
MORE_CONTEXT = "Give the server a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH)"


class InputDetails(Struct):
    cached_tokens: Tokens = None
    cache_write_tokens: Tokens = None


class Usage(Struct):
    prompt_tokens: Tokens = None  # the cached included
    completion_tokens: Tokens = None  # thinking included
    prompt_tokens_details: InputDetails | None = None


class Said(Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[Fragment] | None = None


class Choice(Struct):
    delta: Said | None = None
    message: Said | None = None  # from a server that does not stream
    finish_reason: str | None = None


class Chunk(Struct):
    model: str | None = None
    system_fingerprint: str | None = None
    choices: list[Choice] | None = None
    usage: Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(Chunk).decode


class Reply:
    """What the chunks so far add up to."""

    def __init__(self) -> None:
        self.progress = progress.current.get()
        self.model = self.fingerprint = self.stop = self.error = ""
        self.usage = Usage()
        self.refused = False
        self.calls = StreamedCalls()
        self.reasoning: list[str] = []

    def add(self, chunk: Chunk) -> None:
        self.model = chunk.model or self.model
        self.fingerprint = chunk.system_fingerprint or self.fingerprint
        self.usage = chunk.usage or self.usage
        self.error = error_words(chunk.error) or self.error
        for choice in (chunk.choices or ())[:1]:
            self.stop = choice.finish_reason or self.stop
            said = choice.delta or choice.message or Said()
            self.refused |= bool(said.refusal)
            for fragment in said.tool_calls or ():
                self.calls.add(fragment)
            if said.reasoning_content:
                self.reasoning.append(said.reasoning_content)
            if said.content or said.reasoning or said.reasoning_content or said.tool_calls:
                self.progress.token(said.content or "")


class CompletionsApi:
    def __init__(self, settings: Settings) -> None:
        if not settings.openai_is_set_up:
            raise Refusal("CROWS_BRAIN=openai needs CROWS_MODEL, and OPENAI_BASE_URL or OPENAI_API_KEY.")
        check_header_settings(settings, "openai_api_key")
        url, key = (settings.openai_base_url or OPENAI_URL).rstrip("/"), settings.openai_api_key
        self._client = http_client(url, variable("openai_base_url"))
        if key:
            self._client.headers["authorization"] = f"Bearer {key}"
        address = httpx2.URL(url)
        self._url = url + "/v1" * (address.path == "/")
        self.large, self.small = (
            Endpoint(
                address.netloc.decode(),
                getattr(settings, field),
                model_variable=variable(field),
                key_variable=variable("openai_api_key"),
                url_variable=variable("openai_base_url"),
                key=key,
            )
            for field in ("model", "small_model" if settings.small_model else "model")
        )
        self._refused: dict[tuple[str, Effort], set[str]] = {}
        self._without_tools: set[str] = set()  # models
        self._schemas = Schemas()

    def thinking(self, model: str, effort: Effort) -> int:
        """Any model may turn out to think, whatever it is told."""
        return max(THINKING[effort], THINKING["low"])

    async def send(self, request: Request) -> Outcome:
        return await reporting(request.to, self._send(request))

    async def close(self) -> None:
        await self._client.aclose()

    async def _send(self, request: Request) -> Outcome:
        to, reply = request.to, Reply()
        if request.web:  # the brain has been changed since it was granted
            return Outcome(to.model, error=NO_WEB)
        if request.granted and to.model in self._without_tools:
            way_on = f"Change {to.model_variable}, or ask again without --tool."
            return Outcome(to.model, error=f"{to.model} cannot call the tools that you granted. {way_on}")
        # Ollama ignores `tool_choice`, so the one sure way to an answer is to declare no tools.
        if not request.has_tools or request.last or to.model in self._without_tools:
            request = request.without_tools()
        refused = self._refused.setdefault((to.model, request.effort), set())
        body = _body(request, refused, self._schemas)
        async with post(self._client, f"{self._url}/chat/completions", body) as response:
            if is_event_stream(response):
                async for event in httpx2.EventSource(response):
                    if event.data not in ("", "[DONE]"):
                        reply.add(_decode(event.data))
            elif response.is_success:
                reply.add(_decode(response.content))
        if response.is_success:
            return await self._outcome(request, reply)
        detail = error_detail(response)
        if self._schemas.give_up(to.model, request.granted, len(request.tools), detail):
            return await self._send(request)
        if request.has_tools and NO_TOOLS.search(detail[:2000]):
            if to.model not in self._without_tools:
                log.warning("%s cannot call tools, so its crows get the best passages alone.", to.model)
            self._without_tools.add(to.model)
            return await self._send(request)
        if response.status_code in (400, 422):
            if fields := {name for name, words in OPTIONAL.items() if name in body and words.search(detail)}:
                refused |= fields
                return await self._send(request)  # the refusal cost nothing
            if TOO_LONG.search(detail):
                error = f"The call is too long for {to.model} ({to.quote(detail)}). {MORE_CONTEXT}."
                return Outcome(to.model, error=error)
        return to.refused(response.status_code, detail, response.headers)

    async def _outcome(self, request: Request, reply: Reply) -> Outcome:
        to, usage = request.to, reply.usage
        if reply.error or not reply.stop:
            return to.dropped(reply.error)
        read, details = usage.prompt_tokens or 0, usage.prompt_tokens_details or InputDetails()
        cost = Outcome(
            model=to.quote(reply.model) or to.model,
            input_tokens=read,
            output_tokens=usage.completion_tokens or 0,
            cached_tokens=details.cached_tokens or 0,
            stored_tokens=details.cache_write_tokens or 0,
            unmetered=not read or usage.completion_tokens is None,
        )
        if reply.refused or reply.stop == "content_filter":
            return replace(cost, error=f"{to.model} refused to answer.")
        calls = reply.calls.whole(request)
        if reply.stop not in ("stop", "eos", "length") and not (calls and reply.stop == "tool_calls"):
            return replace(cost, error=f"{to.model} stopped early ({to.quote(reply.stop)}).")
        context = 0
        if reply.fingerprint == ollama.FINGERPRINT:
            context = await ollama.context_length(self._client, self._url, to.model)
        if not cost.unmetered and (error := _overflow(request, cost, reply.stop, context)):
            return replace(cost, error=error)
        text = INLINE_THINKING.sub("", "".join(reply.progress.pieces))
        stop: Stop = "max_tokens" if reply.stop == "length" else "finished"
        if not calls:
            return written(request, cost, text, stop)
        if cost.output_tokens >= request.max_tokens:  # some servers say "tool_calls" however it ended
            stop = "max_tokens"
        thoughts = Thoughts("".join(reply.reasoning), reply.calls.extra_content())
        return with_verbatim(request, called(request, cost, text, stop, calls), "openai", thoughts)


def _body(request: Request, refused: set[str], schemas: Schemas) -> dict[str, Any]:
    system = "\n".join(filter(None, (request.system, _form(request.shape) if request.shape else "")))
    body = {
        "model": request.to.model,
        "messages": [{"role": "system", "content": system}] * bool(system) + messages(request),
        "max_completion_tokens" if "max_tokens" in refused else "max_tokens": request.max_tokens,
        "reasoning_effort": "high" if request.effort in ("xhigh", "max") else request.effort,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if request.has_tools:
        body["tools"] = [
            {"type": "function", "function": {"name": name, "description": what, "parameters": arguments}}
            for name, what, arguments in request.declared(schemas)
        ]
    if request.shape:
        format = {"name": "reply", "strict": True, "schema": schema(request.shape)}
        body["response_format"] = {"type": "json_schema", "json_schema": format}
    return {name: value for name, value in body.items() if name not in refused}


@cache
def _form(shape: type[Struct]) -> str:
    """A local server holds a model to a schema without showing it, and some servers ignore it."""

    def kind(field: dict[str, Any]) -> str:
        if fields := field.get("properties"):
            return "{" + ", ".join(f'"{name}": {kind(each)}' for name, each in fields.items()) + "}"
        return (
            f"[{kind(field['items'])}]" if "items" in field else "|".join(field.get("enum", [field["type"]]))
        )

    return f"Reply in JSON only: {kind(msgspec.json.decode(schema(shape)))}"


def _overflow(request: Request, cost: Outcome, stop: str, context: int) -> str:
    """Why the model cannot have seen all of the call, if so. `context` is 0 if it is not known."""
    model, read = request.to.model, cost.input_tokens
    sent = "\n".join((request.system, *map(_words, request.conversation())))
    cut = read < _fewest_tokens(sent)
    cut |= _lost_a_turn(request, read, context)
    if context:
        # Of a conversation, Ollama drops whole turns, so what is left may be well under the context.
        cut |= read >= context - 1 or (len(request.turns) > 1 and len(sent.encode()) / 4 > max(context, read))
    size = f" of {context:,} tokens" * bool(context)
    if cut:
        return (
            f"The prompt did not fit {model}'s context{size}, and the server cut it to {read:,} tokens. "
            f"{MORE_CONTEXT}, or send less."
        )
    stopped_short = stop == "length" and cost.output_tokens < request.max_tokens - 1
    if stopped_short or 0 < context <= read + cost.output_tokens:
        return f"The reply filled {model}'s context{size}. {MORE_CONTEXT}, or ask for a shorter answer."
    return ""


def _lost_a_turn(request: Request, read: int, context: int) -> bool:
    """After a tool call, the step before has shown what all but the last two turns come to."""
    if len(request.turns) < 2 or not (before := verbatim_of(request.turns[-2], "openai")):
        return False
    added = _words(request.turns[-1])
    least = before.read + _fewest_tokens(added)
    if 0 < context < before.read + sum(map(turn_bound, request.turns[-2:])):
        return read < least or before.read + len(added.encode()) / 4 > max(context, 1.1 * read)
    # Some templates stop showing the tools.
    return read < least - declarations_bound(request.tools) - granted_bound(request.granted)


def _words(turn: Turn) -> str:
    """What every chat template shows of a turn. Of one with calls, some leave out the text."""
    return "" if turn.calls else "\n".join((*(reply.text for reply in turn.replies), turn.text))


def _fewest_tokens(text: str) -> float:
    """No tokenizer in use makes fewer tokens than words."""
    return 0.9 * len(text.split())
