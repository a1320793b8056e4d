"""How to start an agent and read what it did: `claude` and `codex` in detail, any other command as it is."""

import shlex
from collections.abc import Sequence
from pathlib import PurePath

from crows_cli.agents.presets.agent import Agent
from crows_cli.agents.presets.claude import Claude
from crows_cli.agents.presets.codex import Codex
from crows_shared.errors import Refusal

__all__ = ["Agent", "agent_named", "agent_of"]


def agent_named(text: str) -> Agent:
    """From `--agent`, which is split like a shell's command line."""
    try:
        return agent_of(shlex.split(text))
    except ValueError as error:
        raise Refusal(f"--agent cannot be split into words: {str(error).lower()}.") from None


def agent_of(words: Sequence[str]) -> Agent:
    """A preset takes further options. `claude -p` or `codex exec` with options of its own is run as is."""
    if not words:
        raise Refusal("Name an agent: claude, codex, or a command that reads its brief on standard input.")
    program, *options = words
    match PurePath(program).name, options:
        case "claude", ["-p" | "--print"]:
            return Claude([program], variables=())  # this spelling has always needed `--pass` for a key
        case "claude", _ if not {"-p", "--print"} & {*options}:
            return Claude(words, Claude.KEYS)
        case "codex", ["exec"]:
            return Codex([program], variables=())
        case "codex", _ if "exec" not in options:
            return Codex(words, Codex.KEYS)
    return Agent(words, variables=())
