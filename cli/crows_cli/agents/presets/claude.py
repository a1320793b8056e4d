"""Claude Code, run unattended with `--output-format stream-json`."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from crows_cli.agents.command import Command
from crows_cli.agents.presets.agent import Agent
from crows_cli.agents.presets.transcript import Transcript, list_price, sum_of
from crows_shared.protocol.agent_views import Assignment

OUT_OF_MONEY = "Daily spending limit reached."
"""Worded as a usage limit, so that the work waits and does not fail."""

_CAP = "--max-budget-usd"
_USAGE = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_TOTALS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_SUBJECTS = ("file_path", "notebook_path", "pattern", "url", "query", "description")


class Claude(Agent):
    KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")

    def options(self, work: Assignment, sandboxed: bool) -> list[str]:
        options = ["--print", "--output-format", "stream-json", "--verbose", "--no-session-persistence"]
        options += ["--permission-prompts", "none"]
        if not self._has("--permission-mode"):
            options += ["--permission-mode", "acceptEdits"]
        if work.dollars_left is not None and not self._has(_CAP):
            options += [_CAP, f"{max(math.ceil(work.dollars_left * 100), 1) / 100:.2f}"]
        # Not `bypassPermissions`: the owner's MCP servers act beyond any sandbox.
        allowed = ["Bash"] if sandboxed else [f"Bash({step} *)" for step in _checking(work)]
        return [*options, "--allowedTools", *allowed] if allowed else options

    def state(self, environment: Mapping[str, str]) -> tuple[Path, ...]:
        home = Path(environment.get("HOME") or Path.home())
        if chosen := environment.get("CLAUDE_CONFIG_DIR"):
            return (Path(chosen),)
        return home / ".claude", home / ".claude.json"

    @contextmanager
    def _reading(self, command: Command, secrets: Collection[str]) -> Iterator[tuple[Command, Transcript]]:
        yield command, ClaudeTranscript(secrets, capped_by_day=not self._has(_CAP))


def _checking(work: Assignment) -> list[str]:
    """Claude Code needs permission for each step of a compound command."""
    checks = f"{work.repository.check if work.repository else ''};{work.own_check}"
    return [step.strip() for step in re.split(r"&&|[;|\n]", checks) if step.strip()]


class ClaudeTranscript(Transcript):
    def __init__(self, secrets: Collection[str], capped_by_day: bool = True) -> None:
        super().__init__(secrets)
        self._capped_by_day = capped_by_day
        self._replies: dict[str, tuple[str, object]] = {}  # the model and usage of each, by its id
        self._commands: set[str] = set()  # the ids of its calls to Bash
        self._total: tuple[int, float] | None = None

    def _read(self, event: dict[str, Any]) -> str:
        match event:
            case {"subtype": "permission_denied", "tool_use_id": str(id)} if id in self._unfinished:
                self._deny(self._unfinished[id])
            case {"subtype": "api_retry", "error_status": status}:  # it may time out while it retries
                self._trouble = f"API Error: {status or 'Connection error.'}"
            case {"rate_limit_info": {"status": "rejected", "resetsAt": int(moment)}}:
                self._resets_at = moment
            case {"type": "assistant", "message": {"content": list(blocks)} as message}:
                self._trouble = ""
                self._replies[str(message.get("id"))] = str(message.get("model")), message.get("usage")
                for block in blocks:
                    self._read_block(block)
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    self._read_block(block)
            case {"type": "result"}:
                return self._read_result(event)
        return ""

    def _read_block(self, block: dict[str, Any]) -> None:
        match block:
            case {"type": "tool_use", "id": str(id), "name": str(tool), "input": given}:
                self._unfinished[id] = self._call(tool, given)
                if tool == "Bash":
                    self._commands.add(id)
            case {"type": "tool_result", "tool_use_id": str(id)} if id in self._unfinished:
                call, failed = self._unfinished.pop(id), bool(block.get("is_error"))
                # What its other tools return is mostly the files that it read.
                output = _text(block.get("content")) if failed or id in self._commands else ""
                self._ran(call, not failed, re.sub(r"(?s)\A(Exit code \d+)\n(.*)", r"\2\n\1", output))

    def _read_result(self, event: dict[str, Any]) -> str:
        match event:
            case {"permission_denials": list(denials)}:
                for each in (each for each in denials if isinstance(each, dict)):
                    self._deny(self._call(str(each.get("tool_name")), each.get("tool_input")))
        match event:
            case {"total_cost_usd": int(dollars) | float(dollars)} if 0 <= dollars < math.inf:
                models = event["modelUsage"].values() if isinstance(event.get("modelUsage"), dict) else ()
                tokens = sum(sum_of(each, *_TOTALS) for each in models)
                self._total = tokens or sum_of(event.get("usage"), *_USAGE), dollars
        match event:
            case {"subtype": "error_max_budget_usd"} if self._capped_by_day:
                self._trouble = OUT_OF_MONEY
            case {"is_error": True, "errors": [*errors]} if errors:
                self._trouble = " ".join(map(str, errors))
            case {"is_error": True}:
                self._trouble = _text(event.get("result")) or str(event.get("subtype"))
            case _:
                self._trouble = ""
                return _text(event.get("result"))
        return ""

    def _settle(self) -> tuple[int, float | None]:
        """Its own total, or for a run that was cut short, the list price of the replies that it had."""
        if self._total:
            return self._total
        replies = [
            (model, [sum_of(usage, name) for name in _USAGE]) for model, usage in self._replies.values()
        ]
        prices = [list_price(model, *counts) for model, counts in replies]
        return sum(sum(counts) for _, counts in replies), None if None in prices else sum(
            filter(None, prices)
        )

    def _call(self, tool: str, given: object) -> str:
        fields = given if isinstance(given, dict) else {}
        if tool == "Bash":
            return str(fields.get("command"))
        subject = next((fields[name] for name in _SUBJECTS if name in fields), "")
        return self._tool(*(("Call", tool) if tool.startswith("mcp__") else (tool, subject)))


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(str(each.get("text", "")) for each in content if isinstance(each, dict))
    return content if isinstance(content, str) else ""
