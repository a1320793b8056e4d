"""The words that rule on a quarantined crow."""

import re
from typing import cast

from crows_shared.protocol.events import Ruling

_EXACT = re.compile(r"(reinstate|retain|retire) ([A-Za-z][A-Za-z0-9_-]*)")


def parse_ruling(text: str) -> tuple[Ruling, str] | None:
    """The ruling and the name in `reinstate Ash`. Only these exact words count."""
    match = _EXACT.fullmatch(text.strip())
    return (cast(Ruling, match[1]), match[2]) if match else None


def what_to_type(name: str) -> str:
    return (
        f'Type exactly "reinstate {name}" to lift the quarantine, "retain {name}" to uphold it, '
        f'or "retire {name}" to take {name} off the roster.'
    )
