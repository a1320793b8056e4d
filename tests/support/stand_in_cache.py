"""The stand-in's prompt cache and prices, as Anthropic documents them.

An entry is all of a request up to a block that is marked with `cache_control`. A later request reads it if it
is the same up to there, and has a mark on that block or soon after it. Where the documentation leaves doubt,
this takes the dearer reading: any change of thinking, effort or `tool_choice` empties the cache.
"""

import hashlib
import json
import time
from typing import NamedTuple

from tests.support.stand_in_tools import TOOL_TOKENS, Malformed, block_as_read

MOST_MARKS = 4
LOOKS_BACK = 20  # blocks
LIFETIME = 300  # seconds from its last use
WRITE = 1.25
PRICES = {"claude-sonnet-5-6": (2, 10, 0.10), "claude-haiku-5-5": (0.10, 0.50, 0.01)}
"""US dollars for a million tokens: input, output, and a read of the cache."""
INPUTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def tokens(value):
    return 1 + len(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)) // 4


def dollars(model, usage):
    plain, output, read = PRICES[model]
    rates = zip(INPUTS, (plain, plain * WRITE, read), strict=True)
    return (sum(usage[kind] * rate for kind, rate in rates) + usage["output_tokens"] * output) / 1e6


class Prefix(NamedTuple):
    key: bytes
    tokens: int


class Cache:
    def __init__(self):
        self._used = {}  # when, by key

    def bill(self, body, usage):
        """Divide a reply's input into its kinds. Returns the entries to `keep` once the reply begins."""
        blocks = list(_blocks(body))
        marks = [place for place, (_, block) in enumerate(blocks) if "cache_control" in block]
        marks += [len(blocks) - 1] * ("cache_control" in body)
        if len(marks) > MOST_MARKS:
            raise Malformed(f"A maximum of {MOST_MARKS} blocks with cache_control may be provided.")
        if not marks:
            return []
        prefixes = list(_prefixes(body, blocks, usage["input_tokens"]))
        fewest = 4096 if body["model"].startswith("claude-haiku-4") else 512
        marks = [mark for mark in marks if prefixes[mark].tokens >= fewest]
        near = (each for mark in marks for each in prefixes[max(0, mark + 1 - LOOKS_BACK) : mark + 1])
        found = [each for each in near if self._used.get(each.key, -LIFETIME) + LIFETIME > time.monotonic()]
        read = max((each.tokens for each in found), default=0)
        marked = max((prefixes[mark].tokens for mark in marks), default=0)
        usage.update(zip(INPUTS, (usage["input_tokens"] - marked, marked - read, read), strict=True))
        return [*found, *(prefixes[mark] for mark in marks)]

    def keep(self, entries):
        self._used |= {each.key: time.monotonic() for each in entries}


def _blocks(body):
    """Each with whose it is, in the order in which the model reads them."""
    yield from (("tools", tool) for tool in body.get("tools", ()))
    for message in ({"role": "system", "content": body.get("system") or []}, *body["messages"]):
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            yield message["role"], block


def _prefixes(body, blocks, whole):
    settings = [body.get(name) for name in ("model", "thinking", "output_config", "tool_choice")]
    so_far, size = hashlib.sha256(json.dumps(settings).encode()), TOOL_TOKENS * bool(body.get("tools"))
    for role, block in blocks:
        so_far.update(json.dumps([role, block_as_read(block)]).encode())
        size += tokens(block_as_read(block))
        yield Prefix(so_far.digest(), min(size, whole))
