"""A loopback stand-in for the Anthropic Messages, OpenAI chat completions and TypeSafe System One APIs.

In a test:

    async with StandIn(latency_ms=20) as api:
        settings = load(api.environ)  # or give api.url to either SDK
        api.control(status={"messages": 529})
        api.stats()["peak"]["combined"]

As a process, `python -m tests.support.stand_in --port P` prints its address (port 0 picks a free
one). POST /control merges settings (see `Control`), GET /stats reports, and POST /reset clears both.

It checks no keys, counts a token per four characters, and cuts only a `long` answer at `max_tokens`.
It refuses a conversation whose tool calls, replies or thinking blocks are out of order or changed.
On the Messages API it bills for the prompt cache, except in a reply that uses the web: see `stand_in_cache`.
"""

import argparse
import asyncio
import contextlib
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial, reduce
from typing import Any, Self

from aiohttp import web

from tests.support import stand_in_tools as tools
from tests.support import stand_in_web as browsing
from tests.support import stand_in_wire as wire
from tests.support.stand_in_cache import INPUTS, Cache, tokens

Json = dict[str, Any]
APIS = {"messages": "/v1/messages", "systemone": "/v1/systemone"}
COMPLETIONS = "/v1/chat/completions"
MODEL = "a-local-model"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
LETTERS = str.maketrans("0123456789", "abcdefghij")
CLEAR = {
    "answers_request": 0.95,
    "states_fact_without_source": 0.05,
    "contradicts_earlier": 0.05,
    "diverge": 0.05,
}


@dataclass(frozen=True)
class Control:
    """Run-time behaviour. Maps are keyed by API: "messages" (chat completions too) or "systemone"."""

    latency_ms: float | dict[str, float] = 0
    status: dict[str, int] = field(default_factory=dict)  # a forced HTTP error
    failures: int | None = None  # `status` hits only this many more calls
    retry_after: float | str | None = None  # the header sent with a forced error
    error: Json = field(default_factory=dict)  # fields laid over a forced error's own
    per_second: float | None = None  # a rate limit over both APIs, met with 429 and `Retry-After: 1`
    workspace: str | None = None  # the workspace that a call to Anthropic must name
    malformed: dict[str, bool | str] = field(default_factory=dict)  # true: cut-off JSON; string: that body
    trickle: dict[str, bool] = field(default_factory=dict)  # a 200 whose body drips in and never ends
    drop: dict[str, bool] = field(default_factory=dict)  # read the request, then close the connection
    # {"contains", "question", "p"}, for Jev and a Claude judge alike. The first match wins.
    noul_rules: list[Json] = field(default_factory=list)
    modes: bool = False  # triage obeys "[split]" (three subtasks) or "[murder]" in the item
    text: str | None = None  # replaces the reply text, even when a schema was sent
    stop_reason: str | None = None
    words: int = 0  # a reply without a schema runs to this many words, or as many as `max_tokens` allows
    long: int = 0  # such a reply is `long_answer(long)`, cut off at `max_tokens` and continued on request
    fill: bool = False  # bill all of max_tokens
    spare_schemas: bool = False  # replies to a schema ignore `text`, `stop_reason`, `fill` and `breaks`
    # For each step, its calls as {"name", "input"}. The answer follows, or comes once no tool may be called.
    calls: list[list[Json]] = field(default_factory=list)
    web: list[Json] = field(default_factory=list)  # a script for a call that has the web: see stand_in_web
    preamble: str = ""  # the text before a step's calls
    thinking: bool = False  # lead with a thinking block, as current models may, and want it back with calls
    thoughts: int = 0  # with `thinking`, it has this many pieces
    piece_ms: float = 0  # the wait before each event of a stream
    breaks: str = ""  # halfway through, a stream does this: "drop", "end", "error", or "ping" for ever
    one_at_a_time: bool = False  # other calls wait their turn
    refuses: dict[str, str] = field(default_factory=dict)  # a request's fields, with the words of their 400
    context: int = 0  # a longer prompt is cut to this many tokens without a word
    ollama: bool = False  # it signs its completions as Ollama does, and /api/ps gives the `context`
    keep_requests: bool = True  # bodies pile up in memory until a reset

    def __post_init__(self) -> None:
        delays = self.latency_ms if isinstance(self.latency_ms, dict) else {}
        if unknown := {*self.status, *self.malformed, *self.trickle, *self.drop, *delays} - APIS.keys():
            raise ValueError(f"unknown API {sorted(unknown)}, expected {list(APIS)}")
        if any(set(rule) != {"contains", "question", "p"} for rule in self.noul_rules):
            raise ValueError("each noul rule needs exactly: contains, question, p")


def strings(value: Any) -> Iterator[str]:
    """Every string value inside `value`, so that rules match text as it was before JSON escaping."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def instance(schema: Json, root: Json, seen: tuple[str, ...] = ()) -> Any:
    """A minimal value for `schema`: required properties only, "solo" first, then null where allowed."""
    if ref := schema.get("$ref"):
        target = reduce(lambda node, key: node[key], ref.split("/")[1:], root)
        return None if ref in seen else instance(target, root, (*seen, ref))  # a cycle ends in null
    if allowed := [schema["const"]] if "const" in schema else schema.get("enum"):
        return "solo" if "solo" in allowed else allowed[0]
    kind = schema.get("type", "object")
    options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    if options or isinstance(kind, list):
        values = [instance(option, root, seen) for option in options or [{**schema, "type": t} for t in kind]]
        return min(values, key=lambda value: ('"solo"' not in json.dumps(value), value is not None))
    if kind == "object":
        return {key: instance(schema["properties"][key], root, seen) for key in schema.get("required", [])}
    if kind == "array":
        return [instance(schema.get("items", {}), root, seen) for _ in range(schema.get("minItems", 0))]
    if kind == "string":
        return "caw"
    if kind in ("integer", "number"):
        return schema.get("minimum", 1)
    return False if kind == "boolean" else None


def noul(question: str, state: Any, control: Control) -> float:
    for rule in control.noul_rules:
        if rule["question"] == question and any(rule["contains"] in text for text in strings(state)):
            return float(rule["p"])
    return CLEAR.get(question, 0.05)


def structured(schema: Json, messages: list[Json], control: Control) -> Json:
    reply: Json = instance(schema, schema)
    if reply.keys() <= CLEAR.keys():
        return {question: noul(question, messages, control) for question in reply}
    item = "\n".join(strings(messages))
    if "plans" in reply:
        plan = schema["properties"]["plans"]["items"]
        items = re.findall(r"^Item (\w):\n<item>(.*?)</item>", item, re.DOTALL | re.MULTILINE)
        return {"plans": [structured(plan, [text], control) | {"item": label} for label, text in items]}
    if "words" in reply:  # what the item asks for, such as "a 2,500-word paper"
        asked = re.search(r"([1-9][0-9,]*)[ -]words?\b", item)
        reply["words"] = int(asked[1].replace(",", "")) if asked else control.words or 150
    if control.modes and "mode" in reply:
        if "[split]" in item:
            return {**reply, "mode": "split", "subtasks": ["First part", "Second part", "Third part"]}
        if "[murder]" in item:
            return {**reply, "mode": "murder"}
    return reply


def long_answer(words: int) -> str:
    """No two words are alike, so that a piece which is lost or repeated shows."""
    return " ".join("caw" + str(n).translate(LETTERS) for n in range(words)) + "."


def next_piece(answer: str, body: Json) -> tuple[str, bool]:
    """What follows the assistant's last turn, up to `max_tokens`, and whether that is cut off."""
    own = [turn["content"] for turn in body["messages"] if turn["role"] == "assistant"]
    said = own[-1] if own and isinstance(own[-1], str) else ""
    rest = (answer.partition(said)[2] if said else "") or answer
    room = 4 * body["max_tokens"] - 1
    return (rest, False) if len(rest) <= room else (rest[:room].rpartition(" ")[0], True)


def message(body: Json, control: Control) -> Json:
    text = "Caw. Here is the answer."
    if control.words:
        text += " word" * min(control.words, body["max_tokens"] // 2)
    if uses := tools.tool_uses(body, control.calls):
        control = replace(control, text=control.preamble, stop_reason=control.stop_reason or "tool_use")
    elif output := body.get("output_config", {}).get("format"):
        text = json.dumps(structured(output["schema"], body["messages"], control))
        if control.spare_schemas:
            control = replace(control, text=None, stop_reason=None, fill=False)
    elif control.long:
        text, cut_off = next_piece(long_answer(control.long), body)
        control = replace(control, stop_reason="max_tokens", fill=True) if cut_off else control
    text = text if control.text is None else control.text
    thoughts = "Hm. " * control.thoughts
    thinking = [tools.thinking_block(body, body["messages"], thoughts)] if control.thinking else []
    read = tokens([body.get("system"), tools.as_read(body["messages"])])
    read += tools.TOOL_TOKENS + tokens(body["tools"]) if body.get("tools") else 0
    written = tokens(thoughts + text + "".join(json.dumps([use["name"], use["input"]]) for use in uses))
    return {
        "id": "msg_fake",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [*thinking, *[{"type": "text", "text": text}] * bool(text or not uses), *uses],
        "stop_reason": control.stop_reason or "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": min(read, control.context or 10**9),
            "output_tokens": body["max_tokens"] if control.fill else min(written, body["max_tokens"]),
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": 0,
        },
    }


def with_web(reply: Json, body: Json, control: Control) -> Json:
    """Each round of the model is billed for all that it reads."""
    turn = browsing.Turn(body, control.web)
    before = reply["usage"]["input_tokens"] + browsing.INSTRUCTIONS
    read = [before + tokens(turn.content[:end]) for end in turn.rounds]
    written = tokens([each.get("text") or each.get("input") for each in turn.content])
    thinking = [block for block in reply["content"] if block["type"] == "thinking"]
    usage = {"input_tokens": sum(read), "output_tokens": written, "server_tool_use": dict(turn.billed)}
    return reply | {
        "content": [*thinking, *turn.content],
        "stop_reason": control.stop_reason or turn.stop,
        "usage": reply["usage"] | usage,
        "read_at_first": read[0],
    }


def system_one(body: Json, control: Control) -> Json:
    return {
        "model": "jev-1.14.0" if body["model"] in ("jev-latest", "jev-preview") else body["model"],
        "answers": {q: {"type": "noul", "noul": noul(q, body["state"], control)} for q in body["questions"]},
        "usage": {"input_tokens": tokens(body), "output_tokens": 8},
    }


def error(api: str, status: int, fields: Json, retry_after: float | str | None = None) -> web.Response:
    kind = ERROR_TYPES.get(status, "api_error")
    body: Json = {"type": "error", "error": {"type": kind, **fields}}
    if api == "systemone":
        body = {"detail": {"error_type": kind, **fields}}
    headers = {} if retry_after is None else {"retry-after": str(retry_after)}
    return web.json_response(body, status=status, headers=headers)


async def trickle(request: web.Request) -> web.StreamResponse:
    response = web.StreamResponse(headers={"content-type": "application/json"})
    await response.prepare(request)
    with contextlib.suppress(ConnectionError):
        while True:
            await response.write(b" ")
            await asyncio.sleep(0.02)
    return response


async def stream(request: web.Request, events: list[bytes], control: Control) -> web.StreamResponse:
    if not (control.piece_ms or control.breaks):
        return web.Response(body=b"".join(events), content_type="text/event-stream")
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    with contextlib.suppress(ConnectionError):
        for event in events[: len(events) // 2] if control.breaks else events:
            await asyncio.sleep(control.piece_ms / 1000)
            await response.write(event)
        if control.breaks == "drop":
            request.transport.abort()
        if control.breaks == "error":
            await response.write(wire.ERROR)
        while control.breaks == "ping":
            await response.write(wire.PING)
            await asyncio.sleep(0.02)
    return response


class StandIn:
    """Listens at `url` inside `async with`. Keyword arguments are the first `Control`."""

    url: str
    script: Callable[[Json], Json] | None = None
    """Given a request's body, the settings that hold for that call alone."""

    def __init__(self, port: int = 0, host: str = "127.0.0.1", **control: Any) -> None:
        self._address = host, port
        self._turn = asyncio.Lock()
        self.reset()
        self.control(**control)

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=32 << 20)
        app.add_routes(web.post(path, partial(self._call, api)) for api, path in APIS.items())
        app.add_routes([web.post("/control", self._on_control), web.post("/reset", self._on_reset)])
        app.add_routes([web.get("/stats", self._on_stats), web.get("/api/ps", self._on_ps)])
        app.add_routes([web.post(COMPLETIONS, partial(self._call, "messages"))])
        self._server = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._server.setup()
        await web.TCPSite(self._server, *self._address, backlog=1024).start()
        self.url = f"http://{self._address[0]}:{self._server.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._server.cleanup()

    @property
    def environ(self) -> dict[str, str]:
        """Settings for a Claude brain and a Jev judge, both here. Add CROWS_JUDGE for another judge."""
        return {
            "ANTHROPIC_API_KEY": "stand-in-anthropic-key",
            "ANTHROPIC_BASE_URL": self.url,
            "TYPESAFE_API_KEY": "stand-in-typesafe-key",
            "TYPESAFE_BASE_URL": self.url,
        }

    @property
    def openai_environ(self) -> dict[str, str]:
        """Settings for an OpenAI-compatible brain here."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "stand-in-openai-key",
            "CROWS_MODEL": MODEL,
        }

    def control(self, **changes: Any) -> None:
        self._control = replace(self._control, **changes)

    def stats(self) -> Json:
        """Per API: calls (retries count), those open now, the most at once, tokens billed, and bodies."""
        counts = {"calls": self._calls, "active": self._active, "peak": self._peak, "tokens": self._tokens}
        return {**{name: dict(count) for name, count in counts.items()}, "requests": self._requests}

    def reset(self) -> None:
        self._control = Control()
        self._admitted = float("-inf")
        self._cache = Cache()
        self.bills: list[tuple[Json, Json]] = []  # with `keep_requests`: each answered body, and its usage
        self._calls = Counter(dict.fromkeys(APIS, 0))
        self._active, self._peak, self._tokens = (
            Counter(dict.fromkeys([*APIS, "combined"], 0)) for _ in range(3)
        )
        self._requests: dict[str, list[Json]] = {api: [] for api in APIS}

    async def _call(self, api: str, request: web.Request) -> web.StreamResponse:
        active = self._active  # held across a reset
        active.update((api, "combined"))
        self._peak.update(active - self._peak)
        self._calls[api] += 1
        try:
            async with self._turn if self._control.one_at_a_time else contextlib.nullcontext():
                return await self._respond(api, request)
        except tools.Malformed as fault:
            return error(api, 400, {"message": str(fault)})
        except (LookupError, TypeError, ValueError, AttributeError) as fault:
            return error(api, 422 if api == "systemone" else 400, {"message": f"bad request: {fault!r}"})
        finally:
            active.subtract((api, "combined"))

    async def _respond(self, api: str, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        control = replace(self._control, **self.script(body)) if self.script else self._control
        if control.keep_requests:
            self._requests[api].append(body)
        if (status := control.status.get(api)) and control.failures != 0:
            self.control(failures=control.failures and control.failures - 1)
            await self._wait(api, control)
            return error(api, status, {"message": "forced failure", **control.error}, control.retry_after)
        if api == "messages" and request.headers.get("anthropic-workspace-id") != control.workspace:
            return error(api, 400, {"message": "This key needs an anthropic-workspace-id header."})
        for name in control.refuses.keys() & body.keys():
            return error(api, 400, {"message": control.refuses[name]})
        if control.per_second:
            if time.monotonic() < self._admitted + 1 / control.per_second:
                return error(api, 429, {"message": "Too many requests."}, retry_after=1)
            self._admitted = time.monotonic()
        completion = request.path == COMPLETIONS
        if completion:
            tools.check_completion(body, control.thinking and control.thoughts and not control.ollama)
        elif api == "messages":
            tools.check_messages(body, control.thinking)
            browsing.check(body)
        asked = wire.as_messages_request(body) if completion else body
        reply = message(asked, control) if api == "messages" else system_one(body, control)
        entries = []
        if control.web and browsing.is_declared(body):
            reply = with_web(reply, body, control)
        elif api == "messages" and not completion:
            entries = self._cache.bill(body, reply["usage"])
        if control.keep_requests:
            self.bills.append((body, reply["usage"]))
        # Billed before the wait, as a provider bills a call that its client gives up on.
        billed = sum(reply["usage"].get(kind, 0) for kind in (*INPUTS, "output_tokens"))
        self._tokens.update({api: billed, "combined": billed})
        await self._wait(api, control)
        self._cache.keep(entries)
        if control.trickle.get(api):
            return await trickle(request)
        if control.drop.get(api) and request.transport:
            request.transport.abort()
        if body.get("stream") and not control.malformed.get(api):
            events = wire.message_events(reply)
            if completion:
                events = wire.completion_events(reply, control.ollama, "stream_options" in body)
            if control.spare_schemas and asked.get("output_config", {}).get("format"):
                control = replace(control, breaks="")
            return await stream(request, list(events), control)
        text = json.dumps(reply)
        if broken := control.malformed.get(api):
            text = broken if isinstance(broken, str) else text[: len(text) // 2]
        return web.Response(text=text, content_type="application/json")

    @staticmethod
    async def _wait(api: str, control: Control) -> None:
        delay = control.latency_ms
        await asyncio.sleep((delay.get(api, 0) if isinstance(delay, dict) else delay) / 1000)

    async def _on_control(self, request: web.Request) -> web.Response:
        try:
            self.control(**await request.json())
        except (TypeError, ValueError) as fault:
            return web.json_response({"error": str(fault)}, status=400)
        return web.json_response(asdict(self._control))

    async def _on_ps(self, _: web.Request) -> web.Response:
        return web.json_response(
            {"models": [{"name": f"{MODEL}:latest", "context_length": self._control.context}]}
        )

    async def _on_stats(self, _: web.Request) -> web.Response:
        return web.json_response(self.stats())

    async def _on_reset(self, request: web.Request) -> web.Response:
        self.reset()
        return await self._on_stats(request)


async def serve(port: int, host: str) -> None:
    async with StandIn(port, host) as api:
        print(api.url, flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    import uvloop

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--host", default="127.0.0.1")
    with contextlib.suppress(KeyboardInterrupt):
        uvloop.run(serve(**vars(parser.parse_args())))
