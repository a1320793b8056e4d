"""The mock brain's quotations: the sentences of its passages that have most in common with its subject."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from string import ascii_letters, digits

from crows_shared.protocol.calls import Prompt

SHORTEST, LONGEST = 24, 400
"""Bytes, since they measure what a sentence says more evenly across scripts than characters do."""
RUN = 5
"""Texts are matched by runs of this many bytes, which needs no knowledge of words."""
SUBJECT_BYTES = 600

_PASSAGE = re.compile(r"^<passage>\n\[(\d+)\][^\n]*\n(.*?)\n</passage>$", re.MULTILINE | re.DOTALL)
_QUOTATION = re.compile(r"^> .+ \[\d+\]$", re.MULTILINE)
_BLOCK_END = re.compile(r"\n\s*\n|\n(?=[ \t]*(?:[-*+#>|\u2022]|\d+[.)] )|[^\n]*(?:\t| \| ))|(?<=\|)\n")
_SENTENCE_END = re.compile(r"(?<=[^\W_]{4}[.!?\u061f])\s+(?![a-z])|(?<=[\u0964\u3002\uff01\uff1f])")
_NOT_QUOTED = re.compile(r"\[\d[^\]\n]*\]|`+|~~~")
"""In an answer these would be read as a citation, or as code."""
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_LEADER = re.compile(r"\.{4,}")
_MARKER = re.compile(r"\A(?:(?:[-*+>\u2022]|#+|\d+[.)]) )+")


def best(prompt: Prompt) -> list[str]:
    """Each is a block quotation with its citation, so quotation marks within it stay as they are."""
    cited: dict[str, str] = {}
    for n, text in _PASSAGE.findall("\n".join(shown(prompt))):
        for sentence in _sentences(text):
            cited.setdefault(sentence, n)
    subject = _matchable(prompt.subject)[:SUBJECT_BYTES]
    runs = {subject[at : at + RUN] for at in range(len(subject) - RUN + 1)}
    shared = {sentence: [*filter(_matchable(sentence).__contains__, runs)] for sentence in cited}
    counts = Counter(run for found in shared.values() for run in found)

    def score(sentence: str) -> float:
        return math.fsum(math.log(1 + len(cited) / counts[run]) for run in shared[sentence])

    ranked = sorted(cited, key=score, reverse=True)
    enough = score(ranked[0]) / 3 if ranked else 0
    return [f"> {sentence} [{cited[sentence]}]" for sentence in ranked if score(sentence) >= enough]


def kept(prompt: Prompt) -> list[str]:
    """Those in the answers that a merge is given, once each."""
    answers = re.findall(r"^<answer>\n.*?\n</answer>$", "\n".join(shown(prompt)), re.MULTILINE | re.DOTALL)
    return list(dict.fromkeys(_QUOTATION.findall("\n".join(answers))))


def shown(prompt: Prompt) -> Iterator[str]:
    yield prompt.shared
    for turn in prompt.conversation:
        yield from (reply.text for reply in turn.replies)
        yield turn.text


def _matchable(text: str) -> bytes:
    return f" {' '.join(text.casefold().split())} ".encode()


def _sentences(text: str) -> list[str]:
    """A table's row counts as one. Headings and scraps are quoted only if a passage has nothing else."""
    text = _LEADER.sub(" \u2026 ", _HEADING.sub("", text).strip() or text)
    sentences = (each for block in _BLOCK_END.split(text) for each in _SENTENCE_END.split(block))
    lines = (line for each in sentences for line in (each.splitlines() if _is_long(each) else (each,)))
    parts = (_MARKER.sub("", " ".join(part.split())) for line in lines for part in _NOT_QUOTED.split(line))
    worded = [_shortened(part) for part in parts if any(map(str.isalpha, part))]
    return [each for each in worded if len(each.encode()) >= SHORTEST] or worded


def _is_long(text: str) -> bool:
    return len(text.encode()) > LONGEST


def _shortened(text: str) -> str:
    """Never within a word or a figure."""
    if not _is_long(text):
        return text
    start = text.encode()[:LONGEST].decode(errors="ignore")
    start = start.rpartition(" ")[0] or start.rstrip(f"{ascii_letters}{digits}.,")
    return f"{start} \u2026" if start else text
