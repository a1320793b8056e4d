"""Short digests by which a list, an item or a request is known again."""

from collections import Counter
from collections.abc import Iterable
from functools import reduce
from hashlib import blake2b
from operator import xor

import msgspec

from crows_shared.protocol.names import LIST_PREFIX
from crows_shared.todo import Item
from crows_shared.todo.recurring import undated

FORGOTTEN_SOURCES = "forgotten"
"""In place of a job's `sources_key`, once any of its documents is forgotten."""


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


def words_of(item: Item) -> tuple[str, str]:
    """What an item is, wherever it stands."""
    return undated(item.text), item.notes


def item_keys(items: Iterable[Item]) -> list[str]:
    """What an item is known by from run to run: its words, its headings, and which of its twins it is."""
    seen: Counter[object] = Counter()
    keys = []
    for item in items:
        seen[known := (*words_of(item), item.headings)] += 1
        keys.append(fingerprint((*known, seen[known])))
    return keys


def id_for_key(key: str, taken: int = 0) -> str:
    """A list keeps its id under a new key, so the next list with its old one needs another."""
    return LIST_PREFIX + fingerprint((key, taken) if taken else key)[:12]
