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

from crows_shared.display.excerpts import Excerpt, place
from crows_shared.display.markup import plain
from crows_shared.prose.citations import citations
from crows_shared.protocol.calls import Evidence
from crows_shared.protocol.views import ReceiptView

LONGEST_CACHED = 8000
_TAG = re.compile("<[^>]*>")
_NOT_WORDS = re.compile(r"^[ >]*\d+[.)] |[^\w\n]+|_", re.MULTILINE)  # list numbers and punctuation
_NO_PROSE = re.compile(r"(<pre>.*?</pre>|<code>.*?</code>|<a\b.*?</a>|<[^>]*>)", re.DOTALL)
_REFERENCE = re.compile(r"\[#([0-9]{1,15})\]")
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
    if not _makes_too_many_cells(text):
        drawn = _parser.render(text)
        if _letters(text) <= _letters(unescape(_TAG.sub("<>", drawn))):
            return Markup(plain(drawn))  # an address is shown with its %-escapes decoded
    return Markup('<p class="verbatim">{}</p>').format(text)


def _makes_too_many_cells(text: str) -> bool:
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
    return _every_other_marked(parts)


def _every_other_marked(parts: list[str]) -> Markup:
    return Markup().join(
        Markup("<mark>{}</mark>").format(part) if index % 2 else part
        for index, part in enumerate(map(plain, parts))
    )


def cite(drawn: Markup, receipts: Sequence[ReceiptView], scope: str) -> Markup:
    """Makes each citation in our own HTML a button for its receipt's popover. Other brackets stay text."""
    places = {each.n: plain(place(each)) for each in receipts}
    button = Markup('<button type="button" class="cite" popovertarget="{0}:{1}" title="{2}">{1}</button>')

    def with_buttons(prose: str) -> str:
        pieces, at = [], 0
        for found in (each for each in citations(prose) if places.keys() & each.numbers):
            numbers = (button.format(scope, n, places[n]) if n in places else str(n) for n in found.numbers)
            pieces += [prose[at : found.start], f'<span class="cites">[{", ".join(numbers)}]</span>']
            at = found.end
        return "".join([*pieces, prose[at:]])

    parts = _NO_PROSE.split(drawn) if places else ["", drawn]
    return Markup("".join(part if index % 2 else with_buttons(part) for index, part in enumerate(parts)))


def referring(drawn: Markup) -> Markup:
    """Makes a link of each message that Quill cites in our own HTML, as `[#12]`."""
    parts = _NO_PROSE.split(drawn)
    link = r'<a href="/messages/\1">[#\1]</a>'
    return Markup("".join(part if n % 2 else _REFERENCE.sub(link, part) for n, part in enumerate(parts)))


def highlighted(text: str, words: Sequence[str]) -> Markup:
    """Plain text, with a search's words marked."""
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return _every_other_marked(re.split(f"({pattern})", text, flags=re.IGNORECASE))


def passage(excerpt: Excerpt) -> Markup:
    """All of it. The first mark takes the focus when it opens, which scrolls it into view."""
    text, at = excerpt.receipt.text, 0
    pieces: list[str] = []
    for start, end in excerpt.marks:
        mark = Markup("<mark>{}</mark>" if pieces else '<mark tabindex="-1" autofocus>{}</mark>')
        pieces += [plain(text[at:start]), mark.format(plain(text[start:end]))]
        at = end
    return Markup().join([*pieces, plain(text[at:])])
