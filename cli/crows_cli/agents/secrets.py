"""Keeping the owner's secrets out of what is recorded of an agent's run and of its checks."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

SHORTEST = 8


def secrets_in(environ: Mapping[str, str], passed: Sequence[str]) -> set[str]:
    """The values named by `--pass`, and those of variables that are named like a secret."""
    return {
        value
        for name, value in environ.items()
        if name in passed or (len(value) >= SHORTEST and re.search("KEY|TOKEN|SECRET|PASSWORD", name.upper()))
    }


def long_enough(secrets: Iterable[str]) -> list[str]:
    """A short value, such as a `1` that was passed on, would be hidden all over a long output."""
    return [secret for secret in secrets if len(secret) >= SHORTEST]


def hide(text: str, secrets: Collection[str], in_addresses: bool = True) -> str:
    """`in_addresses`, whatever looks like a login in a URL goes too. Work must keep its examples."""
    known = [re.escape(secret) for secret in sorted(secrets, key=len, reverse=True) if secret]
    patterns = known + [r"(?<=://)[^/\s]+(?=@)"] * in_addresses
    return re.sub("|".join(patterns), "[hidden]", text) if patterns else text
