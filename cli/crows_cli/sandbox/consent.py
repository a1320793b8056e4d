"""Where there is no sandbox, the owner is told what that exposes and asked, once."""

import os
import sys
from contextlib import suppress

from crows_cli import programs
from crows_cli.text import note
from crows_shared.errors import Refusal

EXPOSED = (
    "Without a sandbox, an agent and the code that it writes run as you. They can read the owner's token and "
    ".env, and so approve their own work or lift their quarantine. They can change any file of yours, and "
    "push with your keys."
)


async def ask(cause: str) -> None:
    """Returns only if the owner agrees, or has agreed before."""
    from crows_cli.terminal.keyboard import Keyboard
    from crows_cli.terminal.screen import Screen

    agreed, missing = programs.cache() / "no-sandbox-agreed", f"There is no sandbox: {cause}."
    if agreed.exists():
        note(f"{missing} You agreed to go on without one. To be asked again, delete {agreed}.")
        return
    if not os.isatty(0):
        raise Refusal(f"{missing} {EXPOSED} To accept that, add --no-sandbox.")
    note(f"{missing}\n{EXPOSED}")
    answer = await Keyboard(Screen(sys.stderr)).ask("Go on without one, now and from now on? [y/N] ")
    if answer.lower() not in ("y", "yes"):
        raise Refusal("Nothing was run. To go without a sandbox just once, add --no-sandbox.")
    with suppress(OSError):  # the owner is then asked again
        agreed.parent.mkdir(parents=True, exist_ok=True)
        agreed.touch()
