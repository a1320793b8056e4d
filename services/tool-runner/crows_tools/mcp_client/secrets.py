"""Telling which of a server's settings are secrets, and keeping them out of what it says.

Hiding every value would garble results: `NODE_ENV=production` must not take that word out of a file.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote, unquote

from crows_shared.settings import Settings

HIDDEN = "[secret]"
SHORTEST = 6
UNGUESSABLE = 20

FLOCK_VARIABLE = re.compile(
    r"(ANTHROPIC|OPENAI|TYPESAFE)_(API_KEY|AUTH_TOKEN)|(CROWS|NATS)_\w*(TOKEN|PASSWORD|CREDS|KEY|URL|NOTIFY)"
)
SECRET_WORDS = re.compile(
    r"key|token|secret|pass(word|wd|phrase)?\b|auth\b|authorization|credential|cookie|\b(pat|sig)\b"
)
PUBLIC_WORDS = re.compile(
    r"\b(id|name|model|type|mode|method|enabled|limit|tokens|keywords|region|version|branch|repo"
    r"|project( key)?)$"
)
RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?:[\w+=-]{16,}|\w[\w+/=.-]{39,})")
OPTION = re.compile(r"--?[\w-]+")
UNBROKEN = re.compile(r"[A-Za-z0-9]{12}")
PASSWORD_IN_ADDRESS = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
NAMED_VALUE = re.compile(r"([\w-]+)(?:=|: )([^&;]+)")


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            spelling
            for each in secrets
            for spelling in (
                each,
                json.dumps(each)[1:-1],
                quote(each, safe="", errors="replace"),
                unquote(each),
            )
        }
        self._secrets = sorted(spellings, key=lambda each: (-len(each), each))

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return text


def of_flock(variables: Mapping[str, str]) -> dict[str, str]:
    """The flock's secrets, each with its variable. A short key, such as `ollama`, is a placeholder."""
    found: dict[str, str] = {}
    home = Path(os.path.expanduser(variables.get("CROWS_HOME", Settings().home)))
    for path in home.glob("secrets/[a-z]*"):
        with suppress(OSError, ValueError):
            if len(secret := path.read_text().strip()) > SHORTEST:
                found[secret] = "CROWS_TOKEN" if path.name == "token" else "NATS password"
    for name, value in variables.items():
        if FLOCK_VARIABLE.fullmatch(name):
            held = PASSWORD_IN_ADDRESS.findall(value) if name.endswith("URL") else [value.strip()]
            found |= {each: name for each in held if len(each) > SHORTEST}
    return found


def of_server(named: Iterable[tuple[str, str]], words: Sequence[str]) -> frozenset[str]:
    """`named` are its variables and headers, and `words` its arguments and address."""
    options = [(flag, value) for flag, value in pairwise(words) if OPTION.fullmatch(flag) and names_one(flag)]
    pairs = [*named, *options, *(("", word) for word in words)]
    return frozenset(each for name, value in pairs for each in _within(name, value) if len(each) >= SHORTEST)


def names_one(name: str) -> bool:
    return bool(SECRET_WORDS.search(_words(name))) and not PUBLIC_WORDS.search(_words(name))


def is_path(value: str) -> bool:
    return value.startswith(("/", "~", "./")) and os.path.exists(os.path.expanduser(value))


def _within(name: str, value: str) -> Iterator[str]:
    if is_path(value):
        return
    yield from PASSWORD_IN_ADDRESS.findall(value)
    if "://" in value:
        yield from filter(_looks_random, re.split(r"[/?&=@]", value))
    elif names_one(name) and not value.startswith("--"):
        yield _without_scheme(value)
    elif not PUBLIC_WORDS.search(_words(name)) and (
        RANDOM.fullmatch(value) if name else _looks_random(value)
    ):
        yield value
    yield from (_without_scheme(inner) for key, inner in NAMED_VALUE.findall(value) if names_one(key))


def _looks_random(word: str) -> bool:
    return bool(RANDOM.fullmatch(word) and UNBROKEN.search(word)) and not word.startswith("--")


def _without_scheme(value: str) -> str:
    return re.sub(r"(?i)^(bearer|basic|token) +", "", value)


def _words(name: str) -> str:
    return re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", name).lower()
