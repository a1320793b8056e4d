"""Telling which of a server's settings are secrets, and keeping them out of what it says.

Hiding every value would garble results: `NODE_ENV=production` must not take that word out of a file.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from urllib.parse import quote, unquote

HIDDEN = "[secret]"
SHORTEST = 6
UNGUESSABLE = 20

FLOCK_VARIABLE = re.compile(
    r"(ANTHROPIC|OPENAI|TYPESAFE)_(API_KEY|AUTH_TOKEN)|(CROWS|NATS)_\w*(TOKEN|PASSWORD|CREDS|KEY|URL|NOTIFY)"
)
SECRET_NAME = re.compile(
    r"(key|token|secret|pass(word|wd|phrase)?|auth(orization)?|credentials?|cookie|sig(nature)?|(\b|_)pat|_pwd)"
    r"s?(?![a-z])",
    re.IGNORECASE,
)
RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?:[\w+=-]{16,}|\w[\w+/=.-]{39,})")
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
    for name, value in variables.items():
        if FLOCK_VARIABLE.fullmatch(name):
            held = PASSWORD_IN_ADDRESS.findall(value) if name.endswith("URL") else [value.strip()]
            found |= {each: name for each in held if len(each) > SHORTEST}
    return found


def of_server(named: Iterable[tuple[str, str]], words: Sequence[str]) -> frozenset[str]:
    """`named` are its variables and headers, and `words` its arguments and address."""
    options = [(flag, value) for flag, value in pairwise(words) if re.fullmatch(r"--?[\w-]+", flag)]
    pairs = [*named, *options, *(("", word) for word in words)]
    return frozenset(each for name, value in pairs for each in _within(name, value) if len(each) >= SHORTEST)


def _within(name: str, value: str) -> Iterator[str]:
    if value.startswith(("/", "~", "./")) and not (SECRET_NAME.search(name) and RANDOM.fullmatch(value[1:])):
        return  # a path
    yield from PASSWORD_IN_ADDRESS.findall(value)
    if "://" in value:
        yield from filter(RANDOM.fullmatch, re.split(r"[/?&=@]", value))
    elif SECRET_NAME.search(name) or RANDOM.fullmatch(value):
        yield re.sub(r"(?i)^(bearer|basic|token) +", "", value)
    for inner_name, inner in NAMED_VALUE.findall(value):
        if SECRET_NAME.search(inner_name):
            yield re.sub(r"(?i)^(bearer|basic|token) +", "", inner)
