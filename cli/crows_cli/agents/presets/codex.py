"""Codex, run unattended with `exec --json`."""

import json
import re
import shlex
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crows_cli.agents.command import Command
from crows_cli.agents.presets.agent import Agent
from crows_cli.agents.presets.transcript import Transcript, list_price, sum_of
from crows_shared.protocol.agent_views import Assignment

_RESET = r"[Tt]ry again at (?:(\w{3} \d\d?)\w\w(, \d{4}) )?(\d\d?:\d\d [AP]M)"
_REFUSED = (
    r"(?s)^(?:approval request failed|.{0,100}\brejected by user|user cancelled MCP tool call)"
    r"|^.{0,200}exited with code [1-9].*(?:Read-only file system|Operation not permitted)"
)


class Codex(Agent):
    KEYS = ("CODEX_API_KEY",)

    def options(self, work: Assignment, sandboxed: bool) -> list[str]:
        options = ["exec", "--json", "--skip-git-repo-check"]
        if self._has("--sandbox", "-s", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox"):
            return options
        # Its own sandbox may not start inside ours, and would keep it from the network and the caches.
        return [*options, "--sandbox", "danger-full-access" if sandboxed else "workspace-write"]

    def state(self, environment: Mapping[str, str]) -> tuple[Path, ...]:
        return (_home(environment),)

    @contextmanager
    def _reading(self, command: Command, secrets: Collection[str]) -> Iterator[tuple[Command, Transcript]]:
        sessions = _home(command.environment) / "sessions"
        if not command.sandbox.enabled:
            yield command, CodexTranscript(secrets, sessions)
            return
        # The sandbox throws its copy of Codex's state away before the session could be read.
        with TemporaryDirectory(prefix="crows-codex-", ignore_cleanup_errors=True) as ours:
            yield command._replace(records=[(sessions, Path(ours))]), CodexTranscript(secrets, Path(ours))


def _home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("CODEX_HOME") or Path(environment.get("HOME") or Path.home(), ".codex"))


class CodexTranscript(Transcript):
    """The stream lacks the model, refused calls and a failed run's usage. Its saved session has them."""

    def __init__(self, secrets: Collection[str], sessions: Path) -> None:
        super().__init__(secrets)
        self._sessions = sessions
        self._thread = ""
        self._said = ""
        self._tokens = 0

    def _read(self, event: dict[str, Any]) -> str:
        match event:
            case {"type": "thread.started", "thread_id": str(thread)} if re.fullmatch(r"[\w-]+", thread):
                self._thread = thread
            case {"type": "item.started", "item": {"id": str(id)} as item} if call := self._call(item):
                self._unfinished[id] = call
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self._said, self._trouble = text, ""
            case {"type": "item.completed", "item": {"id": str(id)} as item} if call := self._call(item):
                self._unfinished.pop(id, None)
                self._ran(call, *_outcome(item))
                self._trouble = ""
            case {"type": "error", "message": str(text)} | {"error": {"message": str(text)}}:
                self._trouble, self._resets_at = text, _reset(text)
            case {"type": "turn.completed"}:
                self._tokens += sum_of(event.get("usage"), "input_tokens", "output_tokens")
                self._trouble = ""
                return self._said
        return ""

    def _settle(self) -> tuple[int, float | None]:
        tokens, prices, calls = 0, [], {}
        for kind, entry in self._session():
            match entry:
                case {"model": str(model), "usage": usage} if kind == "token_usage_record":
                    given, written = sum_of(usage, "input_tokens"), sum_of(usage, "output_tokens")
                    cached = sum_of(usage, "cached_input_tokens"), sum_of(usage, "cache_write_input_tokens")
                    tokens += given + written
                    prices.append(list_price(model, max(0, given - sum(cached)), written, *cached))
                case {"call_id": str(id), "name": str()}:
                    calls[id] = self._asked(entry)
                case {"call_id": str(id), "output": str(output)} if re.search(_REFUSED, output):
                    self._deny(calls.get(id, "A call"))
        known = [each for each in prices if each is not None]
        is_priced = len(known) == len(prices) and (prices or not self._tokens)
        return max(tokens, self._tokens), sum(known) if is_priced else None

    def _session(self) -> Iterator[tuple[object, Any]]:
        for path in self._sessions.glob(f"*/*/*/rollout-*-{self._thread}.jsonl") if self._thread else ():
            if path.is_file() and not path.is_symlink():  # the agent can write here
                with suppress(OSError, ValueError), path.open(errors="replace") as lines:
                    entries = (each for each in map(json.loads, lines) if isinstance(each, dict))
                    yield from ((each.get("type"), each.get("payload")) for each in entries)

    def _call(self, item: dict[str, Any]) -> str:
        match item:
            case {"type": "command_execution", "command": str(command)}:
                with suppress(ValueError):
                    match shlex.split(command):
                        case [_, "-c" | "-lc", script]:
                            return str(script)
                return command
            case {"type": "file_change", "changes": list(changes)}:
                return self._tool("Edit", *(each.get("path") for each in changes if isinstance(each, dict)))
            case {"type": "mcp_tool_call", "server": server, "tool": tool}:
                return self._tool("Call", f"mcp__{server}__{tool}")
            case {"type": "web_search", "query": query}:
                return self._tool("WebSearch", query)
        return ""

    def _asked(self, call: dict[str, Any]) -> str:
        """A call as the session holds it."""
        with suppress(ValueError, LookupError, TypeError):
            return str(json.loads(call["arguments"])["cmd"])
        files = re.findall(r"(?m)^\*\*\* \w+ File: (.+)", str(call.get("input")))
        return self._tool("Edit", *files) if files else self._tool("Call", call["name"])


def _outcome(item: dict[str, Any]) -> tuple[bool, str]:
    match item:
        case {"exit_code": int(status), "aggregated_output": str(output)}:
            return status == 0, f"{output.rstrip()}\nExit code {status}" if status else output
        case {"error": {"message": str(message)}}:
            return False, message
    return item.get("status", "completed") == "completed", ""


def _reset(message: str) -> float:
    """It names a minute by this machine's clock, with a date unless that is today. 0 if there is none."""
    if found := re.search(_RESET, message):
        day = found[1] + found[2] if found[1] else time.strftime("%b %d, %Y")
        with suppress(ValueError):
            return datetime.strptime(f"{day} {found[3]}", "%b %d, %Y %I:%M %p").astimezone().timestamp() + 60
    return 0
