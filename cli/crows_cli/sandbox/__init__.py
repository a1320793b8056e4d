"""Confines agents, set-up and checks with bubblewrap. `agents.command.Command` is how it is used."""

from crows_cli.sandbox.agent_state import known_state
from crows_cli.sandbox.overlay import Overlay
from crows_cli.sandbox.sandbox import Sandbox

__all__ = ["Overlay", "Sandbox", "known_state"]
