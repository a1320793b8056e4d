"""Short digests by which a list, an item or a request is known again."""

from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b

import msgspec

from crows_shared.protocol.calls import Source
from crows_shared.todo import Item


def fingerprint(value: object) -> str:
    return blake2b(msgspec.json.encode(value), digest_size=8).hexdigest()


def sources_key(sources: tuple[Source, ...]) -> str:
    return fingerprint(sorted(source.text for source in sources)) if sources else ""


def item_keys(items: Iterable[Item]) -> list[str]:
    """What an item is known by from run to run: its words, and which of its twins it is."""
    seen: Counter[Item] = Counter()
    keys = []
    for item in items:
        seen[item] += 1
        keys.append(fingerprint((item.text, item.notes, item.headings, seen[item])))
    return keys
