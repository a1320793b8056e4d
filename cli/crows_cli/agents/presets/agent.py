"""An agent about which nothing is known: the brief goes in, and what it prints is its delivery."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath

from crows_cli.agents.command import Command, Result
from crows_cli.agents.presets.transcript import Transcript
from crows_cli.agents.secrets import hide, long_enough
from crows_shared.protocol.agent_views import Assignment
from crows_shared.protocol.coding import AgentRun


class Agent:
    def __init__(self, words: Sequence[str], variables: tuple[str, ...]) -> None:
        self.words = list(words)  # as the owner gave them, the program first
        self.variables = variables  # naming the agent asks for these, if exported, as `--pass` does

    @property
    def name(self) -> str:
        return PurePath(self.words[0]).name

    @property
    def is_preset(self) -> bool:
        return type(self) is not Agent

    def options(self, work: Assignment, sandboxed: bool) -> list[str]:
        """To follow `words`."""
        return []

    def state(self, environment: Mapping[str, str]) -> tuple[Path, ...]:
        """What it must be able to write besides its folder."""
        return ()

    async def run(
        self,
        command: Command,
        prompt: str,
        limit: int,
        secrets: Collection[str] = (),
        stopped: Callable[[AgentRun[str]], None] = lambda run: None,
    ) -> tuple[Result, AgentRun[str]]:
        """A run that is cancelled has spent money too: `stopped` is given its record."""
        with self._reading(command, secrets) as (command, transcript):
            if transcript is None:
                result = await command.run(prompt, limit)
                return result._replace(
                    text=hide(result.text, long_enough(secrets), in_addresses=False)
                ), AgentRun()
            transcript.folder = str(command.folder)
            try:
                result = await command.run(prompt, limit, transcript.sift)
            except BaseException:
                stopped(transcript.record())
                raise
            return transcript.conclude(result), transcript.record()

    def _has(self, *options: str) -> bool:
        """Whether the owner chose one of these, which the preset then leaves alone."""
        return any(word.partition("=")[0] in options for word in self.words[1:])

    @contextmanager
    def _reading(
        self, command: Command, secrets: Collection[str]
    ) -> Iterator[tuple[Command, Transcript | None]]:
        """The command as it is to be run, and what reads its stream."""
        yield command, None
