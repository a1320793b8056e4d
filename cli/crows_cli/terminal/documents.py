"""The files that a command attaches: choosing them, having them read, and saying what came of that."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from crows_cli.terminal.screen import Screen
from crows_cli.text import count
from crows_shared.documents.finding import Folder, find, named_in
from crows_shared.documents.reading import Readers, bytes_of
from crows_shared.errors import Refusal
from crows_shared.files import on_one_line, shown
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import DocumentView, File, FileDigest, FileDigests, StoredFile
from crows_shared.todo import Item

if TYPE_CHECKING:
    from crows_cli.attach import Client

BATCH_FILES = 500
BATCH_BYTES = 16 * 1024 * 1024
NAMES_SHOWN = 5
PLAIN_LINE_EVERY = 5  # seconds, where there is no terminal

Reader = Callable[[list[File]], Awaitable[list[StoredFile]]]


class Attached(NamedTuple):
    shared: list[DocumentView]
    named: dict[int, list[DocumentView]]  # by item, counted from 1

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(each.id for each in self.shared)

    @property
    def item_ids(self) -> dict[int, tuple[str, ...]]:
        return {number: tuple(each.id for each in own) for number, own in self.named.items()}


class Choice:
    """What `--with` gives and what a list's items name. Nothing is read yet."""

    def __init__(
        self, paths: list[Path], home: str, file: Path | None = None, items: Sequence[Item] = ()
    ) -> None:
        flock_home, found = Path(home).expanduser(), find(paths, Path(home).expanduser())
        self.left_out = dict(found.left_out)
        self.names: dict[Path, str] = {}
        self.needed = {path: "" for path in paths if not path.is_dir()}  # each with a way on, if it fails
        self.folders = [path for path in paths if path not in self.needed]
        itself = file and _real(file)
        for name, path in found.files:
            if path == itself and path not in self.needed:  # or each edit would outdate every result
                self.left_out[name] = "the list itself"
            else:
                self.names[path] = name
        self.shared = list(self.names)
        self.named: dict[int, list[Path]] = {}
        if file and itself and file.is_file():
            self._add_named(Folder(file.parent, flock_home), items, {itself, *map(_real, self.shared)})

    def _add_named(self, folder: Folder, items: Sequence[Item], given: set[Path]) -> None:
        for number, item in enumerate(items, 1):
            found = named_in(f"{item.text}\n{item.notes}", folder)
            self.left_out.update((f"{name} (item {number})", why) for name, why in found.left_out)
            for name, path in found.files:
                if _real(path) not in given:
                    self.names[path] = name
                    self.needed.setdefault(
                        path, f" Item {number} names it: mend the file, or take its name out."
                    )
                    self.named.setdefault(number, []).append(path)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


async def hand_in(client: "Client", choice: Choice, screen: Screen) -> Attached:
    """Only what the flock has not read before is sent."""
    unchanged = 0

    async def store(files: list[File]) -> list[StoredFile]:
        nonlocal unchanged
        digests = [FileDigest(file.name, await _digest(file.data)) for file in files]
        known = (await client.known_files(FileDigests(digests))).files
        new = [file for file, found in zip(files, known, strict=True) if not found.document]
        unchanged += len(files) - len(new)
        stored = iter((await client.store_files(new)).files if new else ())
        return [found if found.document else next(stored) for found in known]

    attached = await _read(choice, store, screen, NAMES_SHOWN)
    if attached.shared:
        old = f" Unchanged, and not read again: {unchanged:,}." if unchanged else ""
        screen.line((f"Attached {describe(attached.shared)}.{old}", "dim"))
    return attached


async def try_out(choice: Choice, screen: Screen) -> Attached:
    """Read them here, with no flock."""
    async with Readers() as readers:

        async def read(file: File) -> StoredFile:
            try:
                it = await readers.read(file.name, file.data)
            except Refusal as refusal:
                return StoredFile(problem=refusal.message)
            return StoredFile(DocumentView("", it.name, it.weight, it.pages, it.unit, it.warning))

        return await _read(choice, lambda files: asyncio.gather(*map(read, files)), screen, None)


def describe(documents: list[DocumentView]) -> str:
    """By name if they are few."""
    if len(documents) > NAMES_SHOWN:
        pages = sum(each.pages for each in documents)
        return count(len(documents), "document") + f" ({count(pages, 'page')})" * bool(pages)
    return ", ".join(
        each.name + f" ({count(each.pages, each.unit)})" * bool(each.pages) for each in documents
    )


async def _digest(data: bytes) -> str:
    digest = await asyncio.to_thread(sha256, data) if len(data) > BATCH_BYTES else sha256(data)
    return digest.hexdigest()


async def _read(choice: Choice, reader: Reader, screen: Screen, names_shown: int | None) -> Attached:
    """Those that were given by name go first, since one of them that fails ends the command."""
    documents: dict[Path, DocumentView] = {}
    problems: dict[Path, str] = {}
    progress = _Progress(screen, len(choice.names))
    try:
        for needed in (True, False):
            names = {path: name for path, name in choice.names.items() if (path in choice.needed) == needed}
            batches = _batches(names, problems)
            while names and (batch := await asyncio.to_thread(next, batches, None)):
                files = list(batch.values())
                stored = await progress.during(reader(files), len(documents) + len(problems), files)
                for path, each in zip(batch, stored, strict=True):
                    if each.document:
                        documents[path] = each.document
                    else:
                        problems[path] = each.problem
            if needed and problems:
                raise Refusal(" ".join(problem + choice.needed[path] for path, problem in problems.items()))
    finally:
        screen.clear_status()
    tell_left_out(screen, choice.left_out, names_shown)
    for problem in problems.values():
        screen.line((problem, "yellow"), lead=[("Left out: ", "yellow")])
    for warning in filter(None, (each.warning for each in documents.values())):
        screen.line((warning, "yellow"))
    shared = [documents[path] for path in choice.shared if path in documents]
    if choice.folders and not shared:
        raise Refusal(f"{shown(str(choice.folders[0]))} holds no document that can be read.")
    return Attached(shared, {item: [documents[path] for path in own] for item, own in choice.named.items()})


def _batches(names: dict[Path, str], problems: dict[Path, str]) -> Iterator[dict[Path, File]]:
    """Each costs two calls and two synced writes, or little more. A large file goes alone."""
    batch: dict[Path, File] = {}
    size = 0
    for path, name in names.items():
        try:
            data = bytes_of(path, shown(name))
        except Refusal as refusal:
            problems[path] = refusal.message
            continue
        if batch and (len(batch) == BATCH_FILES or size + len(data) > BATCH_BYTES):
            yield batch
            batch, size = {}, 0
        batch[path] = File(on_one_line(name), data)
        size += len(data)
    yield batch


def tell_left_out(screen: Screen, left_out: dict[str, str], most: int | None) -> None:
    by_reason = defaultdict(list)
    for name, why in left_out.items():
        by_reason[why].append(shown(name))
    for why, names in by_reason.items():
        some = names[:most]
        more = f" and {len(names) - len(some):,} more" * (len(names) > len(some))
        screen.line(f"{', '.join(some)}{more} ({why})", lead=[("Left out: ", "yellow")])


class _Progress:
    def __init__(self, screen: Screen, total: int) -> None:
        self._screen, self._total = screen, total
        self._spoke_at = time.monotonic() - PLAIN_LINE_EVERY + 1

    async def during(
        self, step: Awaitable[list[StoredFile]], done: int, files: list[File]
    ) -> list[StoredFile]:
        others = f" and {len(files) - 1:,} more" * (len(files) > 1)
        line = f"Reading {clip(files[0].name, 50)}{others} · {done:,} of {count(self._total, 'file')} done"
        showing = asyncio.create_task(self._show(line))
        try:
            return await step
        finally:
            showing.cancel()

    async def _show(self, line: str) -> None:
        while True:
            if self._screen.is_terminal:
                self._screen.status(line)
            elif time.monotonic() - self._spoke_at >= PLAIN_LINE_EVERY:
                self._spoke_at = time.monotonic()
                self._screen.line(line)
            await asyncio.sleep(0.2)
