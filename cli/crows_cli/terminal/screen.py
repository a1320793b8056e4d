"""Lines for a person: wrapped and coloured on a terminal, plain anywhere else.

Everything passes through `plain` and nothing is read as markup, so no text can restyle or move the screen.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from crows_cli.text import plain

if TYPE_CHECKING:
    from rich.console import Console
    from rich.live import Live

Span = str | tuple[str, str]
"""Text, or text and its Rich style."""

PAUSED = "The flock is paused, so nothing flies. `crows resume` lets it go on."
GUTTER: Span = ("  │ ", "dim")
STYLES = {
    "accepted": "green",
    "clear": "green",
    "trusted": "green",
    "regular": "cyan",
    "open": "cyan",
    "waiting": "yellow",
    "doubtful": "yellow",
    "unchecked": "yellow",
    "ask_owner": "yellow",
    "rejected": "red",
    "failed": "red",
    "breach": "bold red",
    "flag": "bold red",
}
_NARROWEST = 20


def styled(word: str) -> Span:
    """A status, band or level in its colour."""
    return word, STYLES.get(word, "")


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._console: Console | None = None
        self._live: Live | None = None
        if stream.isatty() and os.environ.get("TERM") != "dumb":
            from rich import console

            self._console = console.Console(file=stream, highlight=False)

    @property
    def is_terminal(self) -> bool:
        return self._console is not None

    def line(self, *spans: Span, lead: Sequence[Span] = (), repeat: bool = False) -> None:
        """Write `spans` after `lead`. Further lines hang under the first, or `repeat` the lead."""
        first, body = list(map(_safe, lead)), list(map(_safe, spans))
        start = "".join(text for text, _ in first)
        hang = " " * len(start)
        if self._console is None:
            lines = enumerate("".join(text for text, _ in body).split("\n"))
            text = "\n".join(
                f"{start if repeat or not place else hang}{line}".rstrip() for place, line in lines
            )
            print(text, file=self._stream, flush=True)
            return
        from rich.text import Text

        rows = Text.assemble(*body).wrap(self._console, max(_NARROWEST, self._console.width - len(start)))
        for place, row in enumerate(rows):
            row.rstrip()
            rows[place] = Text.assemble(*(first if repeat or not place else [hang]), row)
        self._console.print(Text("\n").join(rows), soft_wrap=True)

    def detail(self, text: str, style: str = "dim") -> None:
        self.line((text, style), lead=["  "])

    def command(self, lead: str, command: str) -> None:
        """One to be copied, so no line break is put into it."""
        if self._console:
            self._console.print(plain(lead + command), markup=False, emoji=False, soft_wrap=True)
        else:
            print(plain(lead + command), file=self._stream, flush=True)

    def quote(self, text: str) -> None:
        """Somebody's words. Every line has the gutter, so none can pass for the command's own."""
        self.line(text.strip("\n"), lead=[GUTTER], repeat=True)

    def table(self, header: Sequence[str], rows: Sequence[Sequence[Span]]) -> None:
        """Free text goes in the last column, which wraps. A heading that starts with `>` aligns right."""
        cells = [[(name.lstrip(">"), "bold") for name in header], *([*map(_safe, row)] for row in rows)]
        widths = [max(len(row[column][0]) for row in cells) for column in range(len(header) - 1)]
        for *first, last in cells:
            lead = [
                (f"{text:{'>' if name.startswith('>') else '<'}{width}}  ", style)
                for (text, style), name, width in zip(first, header, widths, strict=False)
            ]
            self.line(last, lead=lead)

    def prompt(self, question: str) -> None:
        """Leave the cursor after `question`, with no status line to draw over it."""
        self.clear_status()
        if self._console:
            self._console.print(
                plain(question), style="bold", end=" ", markup=False, emoji=False, soft_wrap=True
            )
        else:
            print(plain(question), end=" ", file=self._stream, flush=True)

    def status(self, text: str) -> None:
        """Keep one changing line under the others. Only a terminal has it."""
        if self._console is None:
            return
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        if self._live is None:
            self._spinner = Spinner("dots", style="cyan")
            self._live = Live(
                self._spinner,
                console=self._console,
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
            )
            self._live.start()
        self._spinner.update(text=Text(plain(text)))
        self._live.refresh()

    def clear_status(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


def _safe(span: Span) -> tuple[str, str]:
    text, style = (span, "") if isinstance(span, str) else span
    return plain(text), style
