"""Claude's own search and fetch: how they are declared, and what a reply shows of their use."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import unescape
from itertools import groupby
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from crows_runner.apis.chat import Request, verbatim_of
from crows_runner.apis.messages_blocks import Json
from crows_shared.documents.passages import split
from crows_shared.protocol.names import clip
from crows_shared.protocol.web import PAGE_TOKENS, Browsing, Found, Uses, Visit

ASIDE = 400
"""Characters. Fewer before a search, with no citation, say what the model is about to do, and are no work."""
LONGEST_PAGE = 8 * PAGE_TOKENS  # characters
MOST_FOUND = 150
"""Past this many receipts of one reply, only those that it cites are kept."""

_RESULTS: dict[str, Literal["web_search", "web_fetch"]] = {
    "web_search_tool_result": "web_search",
    "web_fetch_tool_result": "web_fetch",
}
_CLOSERS = re.compile(r"[\"\u201d\u00bb*_`]*")
_ENDING = ".,;:!?| \t\n"


class Citation(Struct):
    cited_text: str = ""
    url: str = ""  # of a search's result. The rest are of a fetched document
    title: str | None = None
    document_title: str | None = None
    document_index: int = 0
    start_char_index: int = 0


class Source(Struct):
    type: str = ""
    data: str = ""


class Document(Struct):
    title: str | None = None
    source: Source | None = None


class Result(Struct):
    """A page that a search lists, a fetched one, or an error."""

    url: str = ""
    title: str | None = None
    content: Document | None = None
    error_code: str = ""


class Block(Struct):
    type: str
    text: str = ""
    citations: list[Citation] | None = None
    id: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: list[Result] | Result | None = None


class Page(NamedTuple):
    title: str
    url: str
    text: str  # a PDF has none that can be read here


def declared(uses: Uses | None) -> Iterator[Json]:
    """These versions run no code over their results, so a reply holds only the blocks that are read here."""
    if uses and uses.searches:
        yield {"type": "web_search_20250305", "name": "web_search", "max_uses": uses.searches}
    if uses and uses.fetches:
        limits = {"max_uses": uses.fetches, "max_content_tokens": PAGE_TOKENS}
        yield {"type": "web_fetch_20250910", "name": "web_fetch", "citations": {"enabled": True}, **limits}


class Reply:
    """A result may come a reply later than its call, and a citation later than its page."""

    def __init__(self, request: Request, content: list[Json]) -> None:
        kept = filter(None, (verbatim_of(turn, "claude") for turn in request.turns))
        earlier = [block for each in kept for block in msgspec.json.decode(each.reply, type=list[Block])]
        self._blocks = msgspec.convert(content, list[Block])
        every = [*earlier, *self._blocks]
        self._inputs = {block.id: block.input for block in every if block.type == "server_tool_use"}
        self._pages = list(_pages(every))
        self.waiting = bool(self._inputs.keys() - {block.tool_use_id for block in every})

    def tokens_found(self, read: int, at_first: int) -> int:
        """At most. `read` adds up all rounds, of which the first and the last each hold `at_first`."""
        begun = {block.id for block in self._blocks}
        answered = {block.tool_use_id for block in self._blocks if block.type in _RESULTS}
        return max(0, read - 2 * at_first * (answered <= begun)) if answered else 0

    def read(self, has_ended: bool) -> tuple[str, Browsing | None]:
        """Its text, without the asides between searches, and all that it found."""
        text, cited = "", list[tuple[int, Citation]]()
        for run in self._work(has_ended):
            text = f"{text.rstrip()}\n\n" if text else ""
            for block in run:
                text += block.text if text else block.text.lstrip()
                cited += ((len(text.rstrip(_ENDING)), citation) for citation in block.citations or ())
        quotations = self._quotations([citation for _, citation in cited])
        places: dict[Found, int] = {}
        cites = [
            (_past_closers(text, end), places.setdefault(found, len(places)))
            for end, citation in cited
            for found in self._passages_cited(citation) or [quotations[self._page_of(citation)[:2]]]
        ]
        for found in self._all_found():
            if len(places) < MOST_FOUND:
                places.setdefault(found, len(places))
        visits = tuple(self._visits())
        return text, Browsing(visits, (*places,), (*dict.fromkeys(cites),)) if visits or places else None

    def _work(self, has_ended: bool) -> Iterator[list[Block]]:
        said = (block for block in self._blocks if block.type in ("text", "server_tool_use", *_RESULTS))
        runs = [list(run) for _, run in groupby(said, lambda block: block.type == "text")]
        for run in runs:
            is_work = any(block.citations for block in run) or sum(len(block.text) for block in run) > ASIDE
            if run[0].type == "text" and (is_work or (has_ended and run is runs[-1])):
                yield run

    def _visits(self) -> Iterator[Visit]:
        for block in self._blocks:
            if tool := _RESULTS.get(block.type):
                given = self._inputs.get(block.tool_use_id)
                asked = given.get("query") or given.get("url") if isinstance(given, dict) else ""
                code = block.content.error_code if isinstance(block.content, Result) else ""
                yield Visit(tool, clip(str(asked or ""), 2000), re.sub("[^a-z_]", "_", code[:40]))

    def _all_found(self) -> Iterator[Found]:
        lists = (block.content for block in self._blocks if isinstance(block.content, list))
        if listed := dict.fromkeys(f"{_line(each.title)} {each.url}" for one in lists for each in one):
            yield Found("The pages that a search listed", "", clip("\n".join(listed), LONGEST_PAGE), True)
        for page in _pages(self._blocks):
            yield from (found for _, _, found in _passages(page))
            if not 0 < len(page.text) <= LONGEST_PAGE:
                yield Found(page.title, page.url, "Its text is not kept.", True)

    def _page_of(self, citation: Citation) -> Page:
        """A document's number is the last resort, since how it is counted over replies is not documented."""
        if citation.url:
            return Page(_line(citation.title), citation.url, "")
        numbered = self._pages[citation.document_index :][:1]
        holding = (page for page in (*numbered, *self._pages) if citation.cited_text.strip() in page.text)
        titled = (page for page in (*numbered, *self._pages) if page.title == _line(citation.document_title))
        return next(iter((*holding, *titled, *numbered)), Page(_line(citation.document_title), "", ""))

    def _passages_cited(self, citation: Citation) -> list[Found]:
        page, words = self._page_of(citation), citation.cited_text.strip()
        start = page.text.find(words, citation.start_char_index)
        start = page.text.find(words) if start < 0 else start
        end = start + len(words)
        return [found for first, last, found in _passages(page) if 0 <= start < last and first < end]

    def _quotations(self, citations: Sequence[Citation]) -> dict[tuple[str, ...], Found]:
        """By title and address, all that is quoted of each page."""
        quoted: defaultdict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
        for citation in citations:
            quoted[self._page_of(citation)[:2]][unescape(citation.cited_text).strip()] = None
        return {
            page: Found(
                page[0], page[1], clip("\n".join(words), LONGEST_PAGE) or "No words are quoted.", True
            )
            for page, words in quoted.items()
        }


def _pages(blocks: Sequence[Block]) -> Iterator[Page]:
    for result in (block.content for block in blocks):
        if isinstance(result, Result) and (document := result.content):
            source = document.source or Source()
            yield Page(_line(document.title), result.url, source.data * (source.type == "text"))


def _passages(page: Page) -> Iterator[tuple[int, int, Found]]:
    for start, end, _ in split(page.text[:LONGEST_PAGE]):
        yield start, end, Found(page.title, page.url, page.text[start:end])


def _past_closers(text: str, end: int) -> int:
    """A citation stands before its sentence's stop, but outside a quotation or emphasis."""
    closed = _CLOSERS.match(text, end + (text[end : end + 1] in ".,!?"))
    return closed.end() if closed and closed[0] else end


def _line(title: str | None) -> str:
    return clip(" ".join(unescape(title or "").split()), 200)
