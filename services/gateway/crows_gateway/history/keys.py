"""Short digests by which a list, an item or a request is known again."""

from collections import Counter
from collections.abc import Iterable
from functools import reduce
from hashlib import blake2b
from operator import xor

import msgspec

from crows_shared.todo import Item


def fingerprint(value: object) -> str:
    return blake2b(msgspec.json.encode(value), digest_size=8).hexdigest()


def content_key(pieces: Iterable[str]) -> str:
    """What a document is known by, whatever its name, its white space, or how it was handed in."""
    digest = blake2b(digest_size=8)
    for piece in pieces:
        digest.update(piece.encode(errors="replace").translate(None, b" \t\r\n\f"))
    return digest.hexdigest()


def sources_key(contents: Iterable[str]) -> str:
    """Of different documents, in any order. A key may stand in for the documents that it was made of."""
    combined = reduce(xor, (int(each or "0", 16) for each in contents), 0)
    return f"{combined:016x}" if combined else ""


def item_keys(items: Iterable[Item]) -> list[str]:
    """What an item is known by from run to run: its words, and which of its twins it is."""
    seen: Counter[Item] = Counter()
    keys = []
    for item in items:
        seen[item] += 1
        keys.append(fingerprint((item.text, item.notes, item.headings, seen[item])))
    return keys
