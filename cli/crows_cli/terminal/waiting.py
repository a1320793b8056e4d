"""Telling the owner what the flock waits for, and knowing when a command has waited long enough."""

import time

from crows_cli.terminal.screen import Screen
from crows_shared.protocol.views import Wait

LONGEST_LOOK = 5.0
"""No more than this is counted between two looks: time asleep, or at a prompt, is not time waited."""


class Waiting:
    def __init__(self, screen: Screen, patience: float) -> None:
        self.too_long = False
        self._screen = screen
        self._patience = patience
        self._told: dict[str, str] = {}
        self._mark: object = None
        self._waited = 0.0
        self._looked = time.monotonic()

    def look(self, waits: list[Wait], mark: object, absent: bool = False) -> None:
        """`mark` changes whenever work gets done. `absent`: an outside crow has not turned up."""
        for wait in waits:
            if self._told.get(wait.who) not in (wait.state, "down"):
                self._told[wait.who] = wait.state
                self._screen.line((wait.text, "yellow"))
        now = time.monotonic()
        stuck = (waits or absent) and mark == self._mark
        self._waited = self._waited + min(now - self._looked, LONGEST_LOOK) if stuck else 0
        self._mark, self._looked = mark, now
        self.too_long = self._waited >= self._patience

    def why_it_stops(self, private: bool, again: str) -> str:
        waited = f"{self._patience / 60:g} minutes" if self._patience >= 120 else f"{self._patience:g} s"
        then = again if private else "The flock goes on waiting without you."
        return f"Nothing has moved for {waited} (CROWS_PATIENCE). The work is kept. {then}"
