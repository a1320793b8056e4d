"""Reading the `mcpServers` file that CROWS_TOOLS names, as Claude Code and Cursor write it."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from crows_shared.errors import Refusal
from crows_shared.files import read_text
from crows_shared.protocol.servers import WEB
from crows_shared.settings import ENV_FILE, read_dotenv
from crows_tools.mcp_client import secrets
from crows_tools.mcp_client.secrets import Mask

EXAMPLE = '{"mcpServers": {"NAME": {"command": "...", "args": ["..."]}}}'
VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
INHERITED = (
    *("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"),
)
HTTP_TYPES = ("", "http", "streamable-http", "streamableHttp", "streamable_http", "sse")
HEADER_NAME, HEADER_VALUE = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII), re.compile(r"[ -~]*")

Scalar = str | int | float | bool


class Entry(Struct, rename="camel"):
    """A server as it is written. Other programs' own fields are passed over."""

    type: str = ""
    command: str = ""
    args: list[Scalar] = []
    env: dict[str, Scalar] = {}
    env_file: str = ""
    cwd: str = ""
    url: str = ""
    headers: dict[str, Scalar] = {}
    tools: list[str] = field(default_factory=lambda: ["*"])
    disabled: bool = False


class Server(Struct, frozen=True, dict=True):
    """How to reach a server, with its variables filled in."""

    name: str
    command: tuple[str, ...]
    env: dict[str, str]
    cwd: str
    url: str
    headers: dict[str, str]
    sse: bool
    tools: tuple[str, ...]
    secrets: frozenset[str]

    @cached_property
    def identity(self) -> str:
        """A new token in `env` or `headers` keeps it. No password is hashed, since one could be guessed."""
        guessable = Mask(each for each in self.secrets if len(each) < secrets.UNGUESSABLE)
        named = sorted([*self.env.items(), *self.headers.items()])
        values = [(name, "" if secrets.names_one(name) else guessable(text)) for name, text in named]
        address = [guessable(each) for each in (*self.command, self.cwd, self.url)]
        return hashlib.sha256(json.dumps([address, values]).encode()).hexdigest()[:16]

    @property
    def environment(self) -> dict[str, str]:
        return {name: os.environ[name] for name in INHERITED if name in os.environ} | self.env

    @property
    def settings_mask(self) -> Mask:
        """For what it prints when it fails, where every value may as well be hidden."""
        values = (*self.env.values(), *self.headers.values())
        return Mask(each for each in values if len(each) >= secrets.SHORTEST and not secrets.is_path(each))

    def __repr__(self) -> str:
        return f"Server({self.name!r})"  # it holds secrets, which must not reach a traceback


class ServersFile:
    """The file as it is now. A fault in one entry costs that server only."""

    def __init__(self, path: str) -> None:
        if not path:
            raise Refusal(f"CROWS_TOOLS is not set. Set it to the path of a JSON file like {EXAMPLE}.")
        self._path = path
        self._text = _text(path)
        self._entries = _entries(path, self._text)
        self._variables = {
            "userHome": os.path.expanduser("~"),
            "workspaceFolder": os.getcwd(),
            **{name: value for name, value in read_dotenv(os.environ).items() if value},
            **{name: value for name, value in os.environ.items() if value},
        }
        self._withheld = secrets.of_flock(self._variables)
        self._servers: dict[str, Server | str] = {}
        self._secrets = set(self._withheld)
        self.env_files = [self._env_file(entry) for entry in self._entries.values() if _has_env_file(entry)]
        for name, entry in self._entries.items():
            try:
                self._servers[name] = server = self._server(name, entry)
                self._secrets |= server.secrets
            except Refusal as fault:
                self._secrets |= secrets.of_server(
                    re.findall(r'"([^"]+)": "([^"$]+)"', json.dumps(entry)), ()
                )
                self._servers[name] = f"The server {name} in {path} cannot be used. {fault.message}"

    def is_unchanged(self) -> bool:
        return _text(self._path) == self._text

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._entries)

    @cached_property
    def mask(self) -> Mask:
        """For every secret, since one server may read the file that holds those of another."""
        return Mask(self._secrets)

    def server(self, name: str) -> Server:
        missing = f"{self._path} has no server named {name}. It has: {', '.join(self.names) or 'none'}."
        if isinstance(found := self._servers.get(name, missing), str):
            raise Refusal(found)
        return found

    def _env_file(self, written: dict[str, str]) -> str:
        """Also of a server that cannot be used, whose secrets are no less secret."""
        path = VARIABLE.sub(lambda found: self._variables.get(found[1], found[2] or ""), written["envFile"])
        return os.path.expanduser(path)

    def _server(self, name: str, written: Any) -> Server:
        entry = _checked(name, written)
        used: dict[str, str] = {}

        def fill(value: Scalar) -> str:
            text = value if isinstance(value, str) else json.dumps(value)
            return self._allowed(VARIABLE.sub(lambda found: self._value(found, used), text))

        saved = read_dotenv({ENV_FILE: os.path.expanduser(fill(entry.env_file))}) if entry.env_file else {}
        env = {key: self._allowed(value) for key, value in saved.items() if value is not None}
        env |= {key: fill(value) for key, value in entry.env.items()}
        headers = {key: fill(value).strip() for key, value in entry.headers.items()}
        command = (os.path.expanduser(fill(entry.command)), *map(fill, entry.args)) if entry.command else ()
        cwd = os.path.abspath(os.path.expanduser(fill(entry.cwd))) if command else ""
        url = fill(entry.url).strip()
        _check_address(url, headers)
        found = secrets.of_server([*env.items(), *headers.items(), *used.items()], (*command[1:], url))
        return Server(name, command, env, cwd, url, headers, entry.type == "sse", tuple(entry.tools), found)

    def _value(self, found: re.Match[str], used: dict[str, str]) -> str:
        name, default = found.groups()
        if secrets.FLOCK_VARIABLE.fullmatch(name):
            raise Refusal(f"It uses ${{{name}}}, which is the flock's own. Give it a key under another name.")
        if (value := self._variables.get(name, default)) is None:
            raise Refusal(
                f"It uses ${{{name}}}, which is not set. Set it in .env, or where the flock starts."
            )
        used[name] = value
        return value

    def _allowed(self, text: str) -> str:
        for secret, name in self._withheld.items():
            if secret in text:
                raise Refusal(f"It would be given the flock's {name}. Give it a key of its own.")
        if "\0" in text:
            raise Refusal("It holds a NUL character. Remove that.")
        return text


def _has_env_file(written: Any) -> bool:
    return isinstance(written, dict) and isinstance(written.get("envFile"), str)


def _text(path: str) -> str:
    try:
        return read_text(Path(os.path.expanduser(path)))
    except Refusal as fault:
        raise Refusal(f"CROWS_TOOLS: {fault.message}") from None


def _entries(path: str, text: str) -> dict[str, Any]:
    try:
        whole = json.loads(text, object_pairs_hook=_without_repeats)
        json.dumps(whole, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise Refusal(
            f"CROWS_TOOLS: {path} is not JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
            "JSON takes straight double quotes, no comments, and no comma after the last entry."
        ) from None
    except (ValueError, RecursionError):
        raise Refusal(f"CROWS_TOOLS: {path} is not valid JSON text.") from None
    entries = whole.get("mcpServers") if isinstance(whole, dict) else None
    if not isinstance(entries, dict):
        raise Refusal(f'CROWS_TOOLS: {path} has no "mcpServers" object. It should look like {EXAMPLE}.')
    return entries


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two servers with one name, JSON would silently keep the last. A null counts as left out."""
    seen = set()
    for name, _ in pairs:
        if name in seen:
            raise Refusal(f'CROWS_TOOLS: the file has "{name}" twice in one object. Rename or remove one.')
        seen.add(name)
    return {name: value for name, value in pairs if value is not None}


def _checked(name: str, written: Any) -> Entry:
    if name == WEB:
        raise Refusal(f"The name {WEB} is kept for Claude's own search and fetch. Rename it, say to search.")
    try:
        entry = msgspec.convert(written, Entry)
    except msgspec.ValidationError as error:
        raise Refusal(f"{error}.") from None
    if entry.disabled:
        raise Refusal('It is marked "disabled".')
    if bool(entry.command) == bool(entry.url):
        raise Refusal('It needs either a "command" or a "url".')
    if entry.type not in (("", "stdio") if entry.command else HTTP_TYPES):
        raise Refusal('Its "type" must be "stdio" with a command, or "http" or "sse" with a url.')
    return entry


def _check_address(url: str, headers: Mapping[str, str]) -> None:
    if url and not re.fullmatch(r"https?://[^\s/]\S*", url):
        raise Refusal('Its "url" must be an http:// or https:// address.')
    for name, value in headers.items():
        if not (HEADER_NAME.fullmatch(name) and HEADER_VALUE.fullmatch(value)):
            raise Refusal('Each of its "headers" must be one line of ASCII, under a name without spaces.')
