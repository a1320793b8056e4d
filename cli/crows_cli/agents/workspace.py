"""What an agent's command is given: its arguments, its working folder and its environment."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from crows_shared import settings as configuration
from crows_shared.errors import Refusal
from crows_shared.protocol.names import quoted

MODEL_KEYS = ("ANTHROPIC_API_KEY", "TYPESAFE_API_KEY")
_WITHHELD = ("CROWS_", "NATS_", "OLDPWD", *MODEL_KEYS)
_SECRET = re.compile(r".*(TOKEN|SECRET|PASSWORD|PASSWD|_KEY|_KEY_ID|_KEY_BASE)", re.IGNORECASE)
_SIGN_IN = re.compile(r"(?!.*(SECRET|ACCESS|PRIVATE)).*_KEY|ANTHROPIC_AUTH_TOKEN|CLAUDE_CODE_OAUTH_TOKEN")


def arguments(command: Sequence[str], folder: Path) -> list[str]:
    """The command runs elsewhere, so its program and any file that it names here get their full paths."""
    program = shutil.which(command[0])
    if program is None:
        hint = " No shell reads it, so give each word separately." if " " in command[0] else ""
        raise Refusal(f"{quoted(command[0])} is not a program that can be run.{hint}")

    def located(word: str) -> str:
        is_here = ("." in word or "/" in word) and os.path.isfile(word)
        return os.path.abspath(word) if is_here and not os.path.exists(folder / word) else word

    return [os.path.abspath(program), *map(located, command[1:])]


def choose_folder(chosen: Path | None, name: str, home: str) -> Path:
    """By default it is away from the current folder too, where the flock's `.env` usually lies."""
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    folder = Path(os.path.realpath(os.path.expanduser(chosen or Path(data, "crows", "agents", name.lower()))))
    if folder.is_relative_to(os.path.realpath(os.path.expanduser(home))):
        raise Refusal(f"{folder} is inside CROWS_HOME, with the flock's secrets. Choose another with --dir.")
    return folder


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        cause = str(error.strerror).lower()
        raise Refusal(f"Cannot make the folder {folder}: {cause}. Choose another with --dir.") from None


def environment(
    environ: Mapping[str, str], folder: Path, token: str, passed: Sequence[str], signs_in: bool = False
) -> dict[str, str]:
    """The user's own, less the flock's settings and every secret, unless named in `passed`.

    A command that `signs_in` in a way that is not known keeps the keys that it may need for its model.
    """
    saved = configuration.load({configuration.ENV_FILE: environ.get(configuration.ENV_FILE, "")})
    secrets = {token, saved.token, *saved.model_keys}
    if saved.model or environ.get("CROWS_MODEL", "").strip():  # otherwise an exported key is the agent's own
        secrets.add(environ.get("OPENAI_API_KEY", ""))
    secrets.discard("")
    others = {name for name in secret_names(environ) if not (signs_in and _SIGN_IN.fullmatch(name))}
    kept = {
        name: value
        for name, value in environ.items()
        if name in passed
        or not (name.startswith(_WITHHELD) or name in others or secrets & {value, *value.split()})
    }
    return kept | {"PWD": str(folder)}


def secret_names(environ: Mapping[str, str]) -> list[str]:
    """The variables that are named like a secret, and are not the flock's."""
    return sorted(name for name in environ if _SECRET.fullmatch(name) and not name.startswith(_WITHHELD))
