"""Codex, run unattended with `exec --json`."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from crows_cli.agents.presets.agent import Agent
from crows_cli.agents.presets.transcript import Transcript, count
from crows_shared.protocol.agent_views import Assignment


class Codex(Agent):
    KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")

    def options(self, work: Assignment, sandboxed: bool) -> list[str]:
        mode = "danger-full-access" if sandboxed else "workspace-write"  # its sandbox cannot run inside ours
        return ["exec", "--json", "--skip-git-repo-check", "--ephemeral", "--sandbox", mode]

    def state(self, environment: Mapping[str, str]) -> tuple[Path, ...]:
        home = Path(environment.get("HOME") or Path.home())
        return (Path(environment.get("CODEX_HOME") or home / ".codex"),)

    def _transcript(self, environment: Mapping[str, str], secrets: Collection[str]) -> Transcript:
        return CodexTranscript(secrets)


class CodexTranscript(Transcript):
    def __init__(self, secrets: Collection[str]) -> None:
        super().__init__(secrets)
        self._said = ""
        self._tokens = 0

    def _read(self, event: dict[str, Any]) -> str:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self._said = text
            case {"type": "item.completed", "item": {"type": "command_execution"} as item}:
                self._ran(item["command"], item["exit_code"] == 0, item["aggregated_output"])
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self._trouble = message
            case {"type": "turn.completed", "usage": usage}:
                self._tokens += count(usage, "input_tokens", "output_tokens")
                return self._said
        return ""

    def _spent(self) -> tuple[int, float]:
        return self._tokens, 0
