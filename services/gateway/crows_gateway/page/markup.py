"""Somebody's text as HTML that stays text: it runs nothing, loads nothing and hides nothing."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from html import unescape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from crows_shared.markup import plain
from crows_shared.protocol.calls import Evidence

LONGEST_CACHED = 8000
_TAG = re.compile("<[^>]*>")
_NOT_WORDS = re.compile(r"^[ >]*\d+[.)] |[^\w\n]+|_", re.MULTILINE)  # list numbers and punctuation
_SAFE_LINK = re.compile("(https?://|mailto:)", re.IGNORECASE)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_LINK.match(url))


class _Renderer(RendererHTML):
    def link_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        href = escape(tokens[idx].attrs["href"])
        return f'<a href="{href}" rel="noreferrer nofollow" target="_blank">' if href else "<a>"

    def link_close(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        """A link's words are the crow's choice, so where it leads is shown beside them."""
        if tokens[idx].markup == "autolink":
            return "</a>"
        link = next(tokens[i] for i in range(idx, -1, -1) if tokens[i].type == "link_open")
        return f'</a> <span class="target">({escape(" ".join(map(str, link.attrs.values())))})</span>'

    def fence(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        block = tokens[idx]
        return (
            f'<pre><span class="target">{escape(block.info)}</span><code>{escape(block.content)}</code></pre>'
        )

    def th_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        """Alignment as a class, since the content security policy allows no inline style."""
        side = str(tokens[idx].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{side}">'

    td_open = th_open


# An image would load from another host, and a reference definition is text that is never shown.
_parser = _Markdown("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer)
_parser.enable(["table", "strikethrough"]).disable(["image", "reference", "entity"])


def _render(text: str) -> Markup:
    """As plain text if Markdown would drop any of it, as it does a cell beyond a table's last column."""
    text = plain(text)
    if not _could_balloon(text):
        drawn = _parser.render(text)
        if _letters(text) <= _letters(unescape(_TAG.sub("<>", drawn))):
            return Markup(plain(drawn))  # an address is shown with its %-escapes decoded
    return Markup('<p class="verbatim">{}</p>').format(text)


def _could_balloon(text: str) -> bool:
    """A table pads each short row to the width of its head, so a little text can make a great many cells."""
    lines = re.split("[\r\n]", text)
    return max(line.count("|") for line in lines) * len(lines) > 2 * len(text)


def _letters(text: str) -> Counter[str]:
    return Counter(_NOT_WORDS.sub("", text).replace("\n", ""))


_remembered = lru_cache(maxsize=2000)(_render)
_remembered_long = lru_cache(maxsize=64)(_render)


def markdown(text: str) -> Markup:
    """Remembered, because a live view draws the same texts again at each change."""
    return (_remembered if len(text) <= LONGEST_CACHED else _remembered_long)(text)


def marked(text: str, evidence: Sequence[Evidence]) -> Markup:
    """A delivery as plain text, with the sentences at fault highlighted."""
    faults = sorted({each.sentence for each in evidence if each.sentence}, key=len, reverse=True)
    parts = re.split(f"({'|'.join(map(re.escape, faults))})", text) if faults else [text]
    return Markup().join(
        Markup("<mark>{}</mark>").format(part) if index % 2 else part
        for index, part in enumerate(map(plain, parts))
    )
