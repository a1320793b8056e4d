"""What of the owner's a sandboxed command must not read."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from crows_shared import settings as configuration
from crows_shared.errors import Refusal

_IN_HOME = [
    ".ssh",
    ".gnupg",
    ".netrc",
    ".git-credentials",
    ".password-store",
    ".vault-token",
    ".pgpass",
    ".pypirc",
    ".Xauthority",
    ".ICEauthority",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".oci",
    ".boto",
    ".s3cfg",
    ".terraform.d/credentials.tfrc.json",
    ".gem/credentials",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".cache/git",
    ".git-credential-cache",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".mozilla",
    ".thunderbird",
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
]
_IN_CONFIG = [
    "git/credentials",
    "gh",
    "hub",
    "glab-cli",
    "gcloud",
    "doctl",
    "rclone",
    "op",
    "sops",
    "containers/auth.json",
    "google-chrome",
    "chromium",
    "BraveSoftware",
    "microsoft-edge",
]
_NAMED_BY = [
    "XAUTHORITY",
    "GNUPGHOME",
    "GH_CONFIG_DIR",
    "DOCKER_CONFIG",
    "KUBECONFIG",
    "NETRC",
    "CLOUDSDK_CONFIG",
    "AWS_SHARED_CREDENTIALS_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
]
_GIT_PASSWORD = re.compile(rb"(?<=://)[^/\s]+@|^[ \t]*extraheader[ \t]*=.*$", re.IGNORECASE | re.MULTILINE)


def dotenv_files(repository: Path | None) -> list[Path]:
    """The first is the one that the next `crows` here reads, if it exists by then."""
    named = os.environ.get(configuration.ENV_FILE, "").strip()
    return [Path(named or ".env").absolute(), *(folder / ".env" for folder in projects(repository))]


def projects(repository: Path | None) -> list[Path]:
    """The current folder and `repository`, each with the top of the git repository that holds it."""
    folders = [Path.cwd(), *([repository.resolve()] if repository else [])]
    return [*folders, *filter(None, map(repository_top, folders))]


def repository_top(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)


def flock_secrets(settings: configuration.Settings, repository: Path | None) -> list[Path]:
    named = (settings.home, settings.nats_creds, settings.nats_key, settings.tools, *_env_files(settings))
    homes = [folder / configuration.Settings().home for folder in projects(repository)]
    return [*(Path(os.path.expanduser(name)).absolute() for name in named if name), *homes]


def _env_files(settings: configuration.Settings) -> list[str]:
    """Those that hold tool servers' secrets."""
    if not settings.tools:
        return []
    from crows_tools.mcp_client.servers_file import ServersFile

    try:
        return [path for path in ServersFile(settings.tools).env_files if os.path.isfile(path)]
    except Refusal:
        return []


def credentials(home: Path, environment: Mapping[str, str]) -> list[Path]:
    config = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    named = [
        path for name in _NAMED_BY for path in os.environ.get(name, "").split(":") if os.path.isabs(path)
    ]
    return [*(home / name for name in _IN_HOME), *(config / name for name in _IN_CONFIG), *map(Path, named)]


def git_settings(home: Path, folders: list[Path]) -> Iterator[tuple[Path, bytes]]:
    """Each git configuration that holds a password or a token, and its text without them."""
    for path in {
        home / ".gitconfig",
        home / ".config/git/config",
        *(each / ".git/config" for each in folders),
    }:
        with suppress(OSError):
            text, found = _GIT_PASSWORD.subn(_without_password, path.read_bytes())
            if found:
                yield path, text


def _without_password(found: re.Match[bytes]) -> bytes:
    return found[0] if found[0] == b"git@" else b""
