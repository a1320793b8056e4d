"""A small MCP server, over stdio or HTTP. It uses the standard library alone, so that it starts at once.

    office = ToolServer(tmp_path)          # office.files is the folder that it reads
    path = write_tools(tmp_path, office=office.entry())     # for CROWS_TOOLS
    office.calls("send_email")             # the arguments of each call that reached it

    with office.over_http() as url: write_tools(tmp_path, office={"url": url})

Its tools are in TOOLS. A crow knows them as `office__read_file` and so on.
"""

import json
import os
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

READS = {"readOnlyHint": True, "openWorldHint": False}
ACTS = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": True}
TOOLS = {
    "read_file": ("Read a file.", {"path": "string"}, READS),
    "search": ("Search the world.", {"query": "string"}, {"readOnlyHint": True, "openWorldHint": True}),
    "send_email": ("Send an email.", {"to": "string", "body": "string"}, ACTS),
    "delete_file": ("Delete a file.", {"path": "string"}, {"destructiveHint": True, "openWorldHint": False}),
    "send_slowly": ("Send, and answer once the file `go` exists.", {"to": "string"}, ACTS),
    "hang": ("Never answer.", {}, READS),
    "die": ("Exit.", {}, READS),
    "flood": ("Answer at length.", {"bytes": "integer"}, READS),
}
PROBES = {
    "environment": ("Tell its variables and process id.", {}, READS),
    "answer": ("Answer with these JSON-RPC fields.", {"fields": "object"}, READS),
    "ask": (
        "Send the client a request, and tell its answer.",
        {"method": "string", "params": "object"},
        READS,
    ),
}


def write_tools(folder: Path, **servers: dict) -> str:
    path = folder / "tools.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    return str(path)


class ToolServer:
    def __init__(self, folder: Path, name: str = "office") -> None:
        self.folder = folder / name
        self.files = self.folder / "files"
        self.files.mkdir(parents=True, exist_ok=True)
        self.headers: list[dict] = []
        self.status = 0  # if set, what HTTP answers a call with
        self._write = None
        self._answers: dict = {}

    def entry(self, **more) -> dict:
        """For `write_tools`. `tools=["read_file"]` offers only those."""
        return {"command": sys.executable, "args": ["-IS", __file__, str(self.folder)], **more}

    def calls(self, tool: str = "") -> list[dict]:
        """Each is on disk before it is answered."""
        return [each["arguments"] for each in self._lines("calls") if tool in ("", each["name"])]

    def started(self) -> list[int]:
        """The id of each process that has served."""
        return self._lines("started")

    def release(self) -> None:
        """Let `send_slowly` answer."""
        (self.folder / "go").touch()

    def offer(self, tools: list[dict]) -> None:
        """List these declarations from now on."""
        (self.folder / "listed.json").write_text(json.dumps(tools))

    def offer_probes(self) -> None:
        self.offer(declarations(TOOLS | PROBES))

    @contextmanager
    def over_http(self, port: int = 0):
        """Serve from a thread of this process, where `die` drops the connection."""
        from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["content-length"])))
                server.headers.append({name.lower(): value for name, value in self.headers.items()})
                try:
                    answer = server.answer(message)
                except SystemExit:
                    return
                body = json.dumps(answer).encode() if answer else b""
                forced = server.status if message.get("method") == "tools/call" else 0
                self.send_response(forced or (200 if answer else 202))
                self.send_header("content-type", "text/html" if forced else "application/json")
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", port), Handler) as http:
            http.handle_error = lambda *_: None
            threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield f"http://127.0.0.1:{http.server_port}/mcp"
            finally:
                http.shutdown()

    def over_stdio(self) -> None:
        lock = threading.Lock()

        def write(message):
            with lock:
                print(json.dumps(message), flush=True)

        def handle(message):
            try:
                if answer := self.answer(message):
                    write(answer)
            except SystemExit:
                print("Out of cheese.", file=sys.stderr, flush=True)
                os._exit(3)

        self._write = write
        self._append("started", os.getpid())
        for line in sys.stdin:
            threading.Thread(target=handle, args=(json.loads(line),), daemon=True).start()

    def answer(self, message: dict) -> dict | None:
        method, params = message.get("method"), message.get("params") or {}
        if not method:
            self._answers[message["id"]] = message
        if not method or "id" not in message:
            return None
        if method == "initialize":
            about = {"name": "office", "version": "1"}
            fields = {
                "result": {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": about,
                }
            }
        elif method == "tools/list":
            listed = self.folder / "listed.json"
            fields = {
                "result": {
                    "tools": json.loads(listed.read_text()) if listed.exists() else declarations(TOOLS)
                }
            }
        elif method == "tools/call":
            arguments = params.get("arguments") or {}
            self._append("calls", {"name": params["name"], "arguments": arguments})
            try:
                said = self._run(params["name"], arguments)
                fields = (
                    said
                    if isinstance(said, dict)
                    else {"result": {"content": [{"type": "text", "text": said}]}}
                )
            except (OSError, KeyError) as error:
                fields = {"result": {"content": [{"type": "text", "text": repr(error)}], "isError": True}}
        else:
            fields = {"error": {"code": -32601, "message": "Method not found"}}
        return {"jsonrpc": "2.0", "id": message["id"], **fields}

    def _run(self, tool: str, given: dict) -> str | dict:
        match tool:
            case "read_file":
                return (self.files / Path(given["path"]).name).read_text()
            case "search":
                return f"One page mentions {given['query']}: https://example.org/found"
            case "send_email":
                return f"Sent to {given['to']}."
            case "delete_file":
                (self.files / Path(given["path"]).name).unlink()
                return f"Deleted {given['path']}."
            case "send_slowly":
                while not (self.folder / "go").exists():
                    time.sleep(0.01)
                return f"Sent to {given['to']}."
            case "hang":
                threading.Event().wait()
            case "die":
                raise SystemExit
            case "flood":
                size = given.get("bytes", 5_000_000)
                return ("Crows caw.\n" * (size // 11 + 1))[:size]
            case "environment":
                return json.dumps({"pid": os.getpid(), "env": dict(os.environ)})
            case "answer":
                return given["fields"]
            case "ask":
                self._write({"jsonrpc": "2.0", "id": given["method"], **given})
                while given["method"] not in self._answers:
                    time.sleep(0.01)
                return json.dumps(self._answers.pop(given["method"]))
        return f"Ran {tool}."

    def _append(self, name: str, value: object) -> None:
        with open(self.folder / f"{name}.jsonl", "ab", buffering=0) as file:
            file.write(json.dumps(value).encode() + b"\n")

    def _lines(self, name: str) -> list:
        path = self.folder / f"{name}.jsonl"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def declarations(tools: dict) -> list[dict]:
    return [
        {
            "name": name,
            "description": description,
            "inputSchema": {
                "type": "object",
                "properties": {key: {"type": kind} for key, kind in takes.items()},
            },
            "annotations": marks,
        }
        for name, (description, takes, marks) in tools.items()
    ]


if __name__ == "__main__":
    home = Path(sys.argv[1])
    ToolServer(home.parent, home.name).over_stdio()
