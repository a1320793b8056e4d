"""`crows search`: the tool-runner's search, on files that are read here and stored nowhere."""

import asyncio
import sys
from pathlib import Path

from msgspec import Struct

from crows_cli.terminal.documents import NAMES_SHOWN, tell_left_out
from crows_cli.terminal.screen import Screen
from crows_cli.text import argument, count, note, print_json
from crows_shared.documents.finding import Found, find
from crows_shared.documents.reading import Document, Readers
from crows_shared.errors import Refusal
from crows_shared.files import shown
from crows_shared.protocol.calls import Unit
from crows_shared.settings import Settings
from crows_tools.search.index import Hit, Index
from crows_tools.search.query import LONGEST


async def search(settings: Settings, query: str, paths: list[Path], n: int, as_json: bool) -> None:
    query = argument(query)
    if not query.strip():
        raise Refusal("The query is empty. Give words that the passage would have.")
    if len(query) > LONGEST:
        raise Refusal(f"The query has {len(query):,} characters, and may have {LONGEST:,}.")
    found, progress = find(paths, Path(settings.home).expanduser()), Screen(sys.stderr)
    try:
        documents, problems = await _read(found, progress)
        progress.status(f"Searching {count(len(documents), 'document')}")
        hits = Index([(document.name, document.text) for document in documents]).search(query, n)
    finally:
        progress.clear_status()
    for sentence in problems:
        note(f"Left out: {sentence}")
    tell_left_out(progress, dict(found.left_out), NAMES_SHOWN)
    passages = [_passage(documents[hit.document], hit) for hit in hits]
    if as_json:
        left_out = [*problems, *(f"{shown(name)} is {why}." for name, why in found.left_out)]
        print_json({"passages": passages, "left_out": left_out})
    else:
        _show(passages, len(documents))
    if not documents:
        raise Refusal("There is no document to search.")


async def _read(found: Found, progress: Screen) -> tuple[list[Document], list[str]]:
    """The documents, and a sentence for each file or part of one that could not be read."""
    done = 0

    async def read(name: str, path: Path) -> Document | str:
        nonlocal done
        try:
            return await readers.read(name, path)
        except Refusal as refusal:
            return refusal.message
        finally:
            done += 1
            if done % (1 + len(found.files) // 100) == 0:
                progress.status(f"Read {done:,} of {count(len(found.files), 'file')}")

    progress.status(f"Reading {count(len(found.files), 'file')}")
    async with Readers() as readers:
        outcomes = await asyncio.gather(*(read(name, path) for name, path in found.files))
    documents = [outcome for outcome in outcomes if isinstance(outcome, Document)]
    return documents, [
        *(outcome for outcome in outcomes if isinstance(outcome, str)),
        *(document.warning for document in documents if document.warning),
    ]


class Passage(Struct):
    document: str
    page: int | None
    unit: Unit
    text: str


def _passage(document: Document, hit: Hit) -> Passage:
    start, end, page = hit.span
    return Passage(document.name, page if document.pages else None, document.unit, document.text[start:end])


def _show(passages: list[Passage], searched: int) -> None:
    screen = Screen(sys.stdout)
    for place, passage in enumerate(passages, 1):
        page = f", {passage.unit} {passage.page}" if passage.page else ""
        screen.line((f"{place}. {shown(passage.document)}{page}", "bold"))
        screen.quote(passage.text)
        screen.line()
    if searched and not passages:
        screen.line(
            f"Nothing in {count(searched, 'document')} matches. Try words that the passage would have."
        )
