"""Claude Code, run unattended with `--output-format stream-json`."""

import math
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from crows_cli.agents.presets.agent import Agent
from crows_cli.agents.presets.transcript import Transcript, count
from crows_shared.prices import Rates, rates
from crows_shared.protocol.agent_views import Assignment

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
        if work.dollars_left is not None and not self._has("--max-budget-usd"):
            options += ["--max-budget-usd", f"{max(work.dollars_left, 0.01):.2f}"]
        checks = filter(None, (work.repository and work.repository.check, work.own_check))
        allowed = ["Bash"] if sandboxed else [f"Bash({check} *)" for check in checks]
        return [*options, "--allowedTools", *allowed] if allowed else options

    def state(self, environment: Mapping[str, str]) -> tuple[Path, ...]:
        home = Path(environment.get("HOME") or Path.home())
        if chosen := environment.get("CLAUDE_CONFIG_DIR"):
            return (Path(chosen),)
        return home / ".claude", home / ".claude.json"

    def _transcript(self, environment: Mapping[str, str], secrets: Collection[str]) -> Transcript:
        return ClaudeTranscript(secrets)


class ClaudeTranscript(Transcript):
    def __init__(self, secrets: Collection[str]) -> None:
        super().__init__(secrets)
        self._folder = ""
        self._replies: dict[str, tuple[str, object]] = {}  # the model and usage of each, by its id
        self._total: tuple[int, float] | None = None

    def _read(self, event: dict[str, Any]) -> str:
        match event:
            case {"type": "system", "subtype": "init", "cwd": str(folder)}:
                self._folder = folder
            case {"type": "assistant", "message": {"content": list(blocks)} as message}:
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
            case {"type": "tool_result", "tool_use_id": str(id)} if id in self._unfinished:
                call, failed = self._unfinished.pop(id), bool(block.get("is_error"))
                self._ran(call, not failed, _text(block.get("content")))

    def _read_result(self, event: dict[str, Any]) -> str:
        for denial in event.get("permission_denials") or ():
            self._deny(self._call(denial["tool_name"], denial.get("tool_input")))
        tokens = sum(count(each, *_TOTALS) for each in (event.get("modelUsage") or {}).values())
        if isinstance(dollars := event.get("total_cost_usd"), int | float) and 0 <= dollars < math.inf:
            self._total = tokens or count(event.get("usage"), *_USAGE), dollars
        text = _text(event.get("result"))
        self._trouble = (text or str(event.get("subtype"))) if event.get("is_error") else ""
        return "" if self._trouble else text

    def _call(self, tool: str, given: object) -> str:
        fields = given if isinstance(given, dict) else {}
        if tool == "Bash":
            return str(fields.get("command"))
        subject = next((str(fields[name]) for name in _SUBJECTS if name in fields), "")
        return f"{tool} {subject.removeprefix(self._folder + os.sep)}".strip()

    def _spent(self) -> tuple[int, float]:
        """Its own total, or for a run that was cut short, the list price of the replies that it had."""
        if self._total:
            return self._total
        tokens, dollars = 0, 0.0
        for model, usage in self._replies.values():
            counts = [count(usage, name) for name in _USAGE]
            tokens += sum(counts)
            dollars += sum(n * rate for n, rate in zip(counts, rates(model) or Rates(), strict=True)) / 10**6
        return tokens, dollars


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(str(each.get("text", "")) for each in content if isinstance(each, dict))
    return content if isinstance(content, str) else ""
