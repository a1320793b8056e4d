"""Somebody's text, made fit for a terminal, a Markdown file or the page: readable, and never obeyed."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import takewhile

# Controls, and what Unicode says to draw as nothing (Default_Ignorable_Code_Point).
_INVISIBLE = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    r"\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_EMOJI = r"[\xa9\xae\u203c\u2049\u2122-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
_RIGHT_TO_LEFT = r"[\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_SHAPED = r"[\u0590-\u109f\u1780-\u18af\u1900-\u1cff\ua800-\uabff\ufb1d-\ufdff\ufe70-\ufefc]"
_IDEOGRAPH = r"[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
_TAGGED_FLAGS = "|".join(
    "".join(chr(0xE0000 + ord(letter)) for letter in region) for region in ("gbeng", "gbsct", "gbwls")
)
# One is kept only straight after a visible character that has a use for it, so no run of them is.
_HIDDEN = re.compile(
    rf"""
    (?={_INVISIBLE}) (?:
      (?<!{_INVISIBLE}) (?P<needed>
          (?<={_EMOJI}) (?: \ufe0f? \u200d (?={_EMOJI}) | [\ufe0e\ufe0f] )
        | (?<=[0-9\#*]) \ufe0f (?=\u20e3)                      # a keycap
        | (?<=\U0001f3f4) (?:{_TAGGED_FLAGS}) \U000e007f       # England, Scotland and Wales
        | (?<={_SHAPED}) [\u034f\u200b-\u200d]                 # Persian, Hindi, Thai and their like
        | (?<=[\u1820-\u18aa]) [\u180b-\u180f]                 # the forms of a Mongolian letter
        | (?<={_IDEOGRAPH}) [\ufe00-\ufe02\U000e0100-\U000e011f]
        | (?: (?<={_RIGHT_TO_LEFT}) | (?<={_RIGHT_TO_LEFT}.) | (?=..?{_RIGHT_TO_LEFT}) ) [\u061c\u200e\u200f]
      )
      | .
    )
    """,
    re.VERBOSE,
)

_INLINE = re.compile(
    r"""
    (?P<keep>
        (?<!\S) [(*_"]{0,4} `[^`|]++` (?!`)   # code, where no bare address or table cell can split it
      | \]\( https?://[\w\-.~:/?#@&=+%,;]++ \)  # the end of a link to the web
      | \\[\\`]
    )
    | (?P<tag> \\?< (?=[A-Za-z/!?]) )
    | (?P<entity> \\?& \#?\w++; )
    | (?<=!)\[ | \][(:] | `                     # an image, any other link or its definition, loose code
    """,
    re.VERBOSE,
)
_MARKDOWN = re.compile(r"[\\`*~\[]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_FENCE = re.compile(
    r"(?P<indent>[ \t]*+)(?P<fence>`{3,}+(?!.*`)|~{3,}+)[ \t]*+(?P<language>[\w+#-]*+)(?P<rest>.*)"
)
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]++(.+)")
_CONTAINERS = re.compile(r"(?:[\s>]|(?:[-+*]|\d{1,9}[.)])[ \t])*+")
_BLOCK_MARK = re.compile(r"#{1,6}(?:\s|$)|~~~|=++$|-++$")


def plain(text: str) -> str:
    """`text`, with whatever a terminal would obey, or a reader could not see, spelled out instead."""
    return _HIDDEN.sub(lambda match: match["needed"] or ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def spelled_out(text: str) -> str:
    """Stricter than `plain`, for what is approved letter by letter: only spaces within a line stay unseen."""

    def spell(match: re.Match[str]) -> str:
        found = match[0]
        if found[0] == " ":
            return f"⟨{len(found)} space{'s' * (len(found) > 1)}⟩"
        if found.isprintable() and not re.match(rf"{_INVISIBLE}|[\u2800⟨]", found):
            return found
        return "⟨tab⟩" if found == "\t" else f"⟨U+{ord(found):04X}⟩"

    return re.sub(r"(?<! ) ++$|(?<! ) {40,}+|[^\n -~]", spell, text, flags=re.MULTILINE)


def inline(text: str) -> str:
    """`text` as part of one Markdown line. Emphasis, code and web links work; HTML and images do not."""
    return _INLINE.sub(_defuse, " ".join(plain(text).split()))


def literal(text: str) -> str:
    """`text` as part of one Markdown line, in which nothing is markup: a file's name, or its words."""
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(plain(text).split())).replace("<", "&lt;")


def quote(text: str) -> str:
    """`text` as a Markdown quotation, which nothing inside can leave and which holds no heading."""
    lines = _defused_lines(iter(plain(text).strip("\n").split("\n")))
    return "\n".join(f"> {line}" if line else ">" for line in lines)


def fenced(text: str, language: str = "", indent: str = "") -> str:
    """`text` as a Markdown code block, which nothing inside can close."""
    return "\n".join(indent + line for line in _fence(plain(text).strip("\n").split("\n"), language))


def _fence(body: list[str], language: str) -> list[str]:
    longest = max(map(len, re.findall("`+", "\n".join(body))), default=0)
    fence = "`" * max(3, longest + 1)
    return [fence + language, *body, fence]


def _defuse(match: re.Match[str]) -> str:
    if match["keep"]:
        return match[0]
    if entity := match["entity"]:  # a viewer would turn `&#x202e;` back into the character
        meant = unescape(entity).removeprefix("\\")
        return entity if meant and plain(meant) == meant else f"&amp;{entity.partition('&')[2]}"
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
    return _fence(body, opening["language"])


def _prose(line: str) -> str:
    if heading := _HEADING.fullmatch(line):
        line = f"**{heading[1].strip('*').strip() or heading[1]}**"
    line = _INLINE.sub(_defuse, line)
    start = containers.end() if (containers := _CONTAINERS.match(line)) else 0
    return f"{line[:start]}\\{line[start:]}" if _BLOCK_MARK.match(line, start) else line
