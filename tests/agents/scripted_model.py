"""A model on loopback that follows a script, streamed as Anthropic's Messages or OpenAI's Responses."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from uuid import uuid4

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1000, 400, 50
TOKENS = INPUT_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS
"""Of each reply."""


class Shell(NamedTuple):
    command: str


class Write(NamedTuple):
    """A new file, by the agent's own editing tool."""

    path: str
    text: str


class Mcp(NamedTuple):
    tool: str
    arguments: dict[str, Any]


class Refuse(NamedTuple):
    status: int
    error: dict[str, Any]
    headers: dict[str, str]


Step = Shell | Write | Mcp | Refuse | str
Script = Callable[[str, list[str]], Step]
"""From the user's messages and the tools' results so far, the next step. Text ends the turn."""
Json = dict[str, Any]


def steps(*all: Step) -> Script:
    return lambda prompt, results: all[len(results)]


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: Script = steps("Hello.")
        self.keys: set[str] = set()
        self.last: Json = {}


@contextmanager
def scripted_model() -> Iterator[ScriptedModel]:
    with ScriptedModel() as model:
        threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: ScriptedModel

    def do_GET(self) -> None:
        self._send(426 if self.headers["Upgrade"] else 404, "{}", {})  # 426: Codex then uses no WebSocket

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        if path not in ("/v1/messages", "/v1/responses"):
            self._send(404, "{}", {})
            return
        request = self.server.last = json.loads(body)
        self.server.keys.add(self.headers["x-api-key"] or self.headers.get("Authorization", "")[7:])
        read, reply = (_read_messages, _message) if path == "/v1/messages" else (_read_input, _response)
        step = self.server.script(*read(request))
        if isinstance(step, Refuse):
            self._send(step.status, json.dumps({"type": "error", "error": step.error}), step.headers)
            return
        events = (f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in reply(request, step))
        self._send(200, "".join(events), {"Content-Type": "text/event-stream"})

    def _send(self, status: int, body: str, headers: dict[str, str]) -> None:
        with suppress(ConnectionError):  # the agent was stopped
            self.send_response(status)
            usual = {"Content-Type": "application/json", "Content-Length": str(len(body.encode()))}
            for name, value in (usual | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "\n".join(each.get("text", "") for each in content)


def _read_messages(request: Json) -> tuple[str, list[str]]:
    said = [each["content"] for each in request["messages"] if each["role"] == "user"]
    blocks = (block for content in said if isinstance(content, list) for block in content)
    results = [_text(block.get("content", "")) for block in blocks if block["type"] == "tool_result"]
    return "\n".join(map(_text, said)), results


def _message(request: Json, step: Step) -> Iterator[Json]:
    match step:
        case Shell(command):
            tool, given = "Bash", {"command": command}
        case Write(path, text):
            tool, given = "Write", {"file_path": path, "content": text}
        case Mcp(name, given):
            tool = f"mcp__crows__{name}"
    block: Json
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
    usage = {"input_tokens": INPUT_TOKENS, "cache_read_input_tokens": CACHED_TOKENS, "output_tokens": 1}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": request["model"]}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": "end_turn" if isinstance(step, str) else "tool_use"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


def _read_input(request: Json) -> tuple[str, list[str]]:
    items = request["input"]
    said = [_text(each["content"]) for each in items if each.get("role") == "user"]
    return "\n".join(said), [_text(each["output"]) for each in items if "output" in each]


def _response(request: Json, step: Step) -> Iterator[Json]:
    call: Json = {"type": "function_call", "call_id": f"call_{uuid4().hex}"}
    match step:
        case Shell(command):
            given = {"cmd": command, "login": False, "yield_time_ms": 30_000}
            item = call | {"name": "exec_command", "arguments": json.dumps(given)}
        case Write(path, text):
            added = "".join(f"+{line}\n" for line in text.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
            item = call | {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
        case Mcp(tool, arguments):
            item = call | {"namespace": "mcp__crows", "name": tool, "arguments": json.dumps(arguments)}
        case _:
            content = [{"type": "output_text", "text": step}]
            item = {"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant", "content": content}
    usage = {
        "input_tokens": INPUT_TOKENS + CACHED_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": TOKENS,
    }
    id = f"resp_{uuid4().hex}"
    yield {"type": "response.created", "response": {"id": id}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": id, "usage": usage}}
