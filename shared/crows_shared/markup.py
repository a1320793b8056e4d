"""Somebody's text, made fit for a terminal or a Markdown file: still readable, and never obeyed."""

import re
from collections.abc import Iterator
from itertools import takewhile

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

_INLINE = re.compile(
    r"""
    (?P<keep>
        (?<!\S) [(*_"]{0,4} `[^`|]++` (?!`)   # code, where no bare address or table cell can split it
      | \]\( https?://[\w\-.~:/?#@&=+%,;]++ \)  # the end of a link to the web
      | \\[\\`]
    )
    | (?P<tag> \\?< (?=[A-Za-z/!?]) )
    | (?<=!)\[ | \][(:] | `                     # an image, any other link or its definition, loose code
    """,
    re.VERBOSE,
)
_FENCE = re.compile(
    r"(?P<indent>[ \t]*+)(?P<fence>`{3,}+(?!.*`)|~{3,}+)[ \t]*+(?P<language>[\w+#-]*+)(?P<rest>.*)"
)
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]++(.+)")
_CONTAINERS = re.compile(r"(?:[\s>]|(?:[-+*]|\d{1,9}[.)])[ \t])*+")
_BLOCK_MARK = re.compile(r"#{1,6}(?:\s|$)|~~~|=++$|-++$")


def plain(text: str) -> str:
    """`text`, with whatever a terminal would obey spelled out instead."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def inline(text: str) -> str:
    """`text` as part of one Markdown line. Emphasis, code and web links work; HTML and images do not."""
    return _INLINE.sub(_defuse, " ".join(plain(text).split()))


def quote(text: str) -> str:
    """`text` as a Markdown quotation, which nothing inside can leave and which holds no heading."""
    lines = _defused_lines(iter(plain(text).strip("\n").split("\n")))
    return "\n".join(f"> {line}" if line else ">" for line in lines)


def _defuse(match: re.Match[str]) -> str:
    if match["keep"]:
        return match[0]
    return "&lt;" if match["tag"] else f"{match[0][:-1]}\\{match[0][-1]}"


def _defused_lines(lines: Iterator[str]) -> Iterator[str]:
    after_blank = True
    for line in lines:
        if opening := _FENCE.fullmatch(line):
            yield from _code(opening, lines)
        else:
            yield line if after_blank and line == "---" else _prose(line.rstrip())
        after_blank = not line.strip(" \t")


def _code(opening: re.Match[str], lines: Iterator[str]) -> list[str]:
    """A fenced block, moved to the margin and given a fence of our own, so every reader agrees on its end."""
    closing = re.compile(rf"\s*+{opening['fence']}{opening['fence'][0]}*+\s*")
    body = [
        line.removeprefix(opening["indent"]) for line in takewhile(lambda x: not closing.fullmatch(x), lines)
    ]
    if rest := opening["rest"].strip():
        body.insert(0, rest)
    longest = max(map(len, re.findall("`+", "\n".join(body))), default=0)
    fence = "`" * max(3, longest + 1)
    return [fence + opening["language"], *body, fence]


def _prose(line: str) -> str:
    if heading := _HEADING.fullmatch(line):
        line = f"**{heading[1].strip('*').strip() or heading[1]}**"
    line = _INLINE.sub(_defuse, line)
    start = containers.end() if (containers := _CONTAINERS.match(line)) else 0
    return f"{line[:start]}\\{line[start:]}" if _BLOCK_MARK.match(line, start) else line
