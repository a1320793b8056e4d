"""How much of its documents a round is shown: all of them if they fit, else passages that a search finds."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from crows_shared import receipts
from crows_shared.briefing import name_documents
from crows_shared.documents.quoting import Passages, weight
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import Launched, Receipt
from crows_shared.protocol.packing import pack
from crows_shared.protocol.text import Text, join
from crows_shared.state import Flock, Job, Work

WHOLE_SHARE, SEARCH_SHARE = 0.6, 0.3
"""Of an item's budget: the most that its crows' documents take if they are whole, and if they are not."""
FEWEST, MOST_FOUND = 2500, 12_000
FOUND_UNMETERED = 30_000  # what outside crows read costs the budget nothing, and a command cannot search
MOST_WHOLE = 250_000
"""By their bound. That is about 120,000 real tokens, which leaves a large model's context room to answer."""
PER_DOCUMENT = 30  # tokens around its passage
LISTED_DOCUMENTS = 20
LISTED_PAGES = 12
LISTED_AS_READ = 5

_ONE_TOPIC = re.compile(r"\b(?:says?|said) (?:about|on)\b", re.IGNORECASE)
_IN_PART = (
    "These documents are too long to show whole, so you see only some passages of them. "
    "Do not write as if you had read the rest."
)


class Material(NamedTuple):
    receipts: tuple[Receipt, ...]
    search: int = 0  # tokens of passages that each attempt will get on top
    overview: bool = False

    def launch(
        self,
        flock: Flock,
        job: Job,
        hold: int,
        max_tokens: int,
        independent: bool,
        revise: bool,
        expected: int,
    ) -> Launched:
        return Launched(
            job.id,
            hold,
            max_tokens,
            tuple(pack(self.receipts)),
            independent,
            revise,
            expected,
            self.search,
            self.overview,
            receipts.is_from_files(flock, job, self.receipts),
        )


def launched(job: Job) -> Material:
    return Material(job.receipts, job.search, job.overview)


def for_round(
    flock: Flock, job: Job, crows: Sequence[str], limit: int, rivals: Sequence[Work] = ()
) -> Material:
    """`limit` is the item's budget before any grant, or granting a plan's need would raise that need."""
    if not job.sources:
        return Material(receipts.for_round(flock, job, rivals))
    metered = sum(not ((crow := flock.crow(name)) and crow.outside) for name in crows)
    room = max(FEWEST, min(MOST_WHOLE, int(limit * WHOLE_SHARE / metered))) if metered else MOST_WHOLE // 2
    if _whole_size(flock, job.sources) <= room:
        return Material(receipts.for_round(flock, job, rivals, _whole(flock, job.sources)))
    # The results that it builds on are what it is about, so no search decides whether it sees those.
    results = job.results if _whole_size(flock, job.results) <= room else ()
    in_part = job.documents if results else job.sources
    listed = join(_IN_PART, name_documents(flock, in_part, LISTED_DOCUMENTS, "\n"), between="\n")
    shown = receipts.for_round(flock, job, rivals, [Receipt("documents", listed), *_whole(flock, results)])
    asked = flock.read(job.text)
    if not job.documents or (receipts.OVERVIEW.search(asked) and not _ONE_TOPIC.search(asked)):
        return Material(shown, max(FEWEST, room - _whole_size(flock, results)), overview=True)
    if not metered:
        return Material(shown, FOUND_UNMETERED)
    return Material(shown, max(FEWEST, min(MOST_FOUND, int(limit * SEARCH_SHARE / metered))))


def _whole(flock: Flock, sources: Sequence[Source[Text]]) -> list[Receipt]:
    return [each for source in sources for each in Passages(source, flock.read).receipts()]


def _whole_size(flock: Flock, sources: Sequence[Source[Text]]) -> int:
    return weight(sources, flock.read) + PER_DOCUMENT * sum(source.pages or 1 for source in sources)


def unread(job: Job) -> Text:
    """What the crows did not read, by the flock's own record."""
    if not job.search:
        return ""
    seen: dict[Text, list[Receipt]] = {}
    for receipt in job.numbered:
        if receipt.kind == "passage":
            seen.setdefault(receipt.document, []).append(receipt)
    named = list(seen.items())[:LISTED_AS_READ]
    parts = [_extent(document, found) for document, found in named]
    if rest := list(seen.values())[LISTED_AS_READ:]:
        extent = "all" if all(len(found) >= found[0].of for found in rest) else "some"
        parts.append(f"{extent} of {len(rest):,} more document{'s' * (len(rest) > 1)}")
    if (others := len(job.sources) - len(seen)) > 0:
        parts.append(f"nothing of {others:,} {'other ' * bool(seen)}document{'s' * (others > 1)}")
    return join("Read: ", join(*parts, between="; "), ".", _way_on(job, seen))


def _extent(document: Text, found: list[Receipt]) -> Text:
    if len(found) >= found[0].of:
        return join("all of ", document)
    pages = sorted({receipt.page for receipt in found} - {0})
    listed = ", ".join(map(str, pages[:LISTED_PAGES])) + ", …" * (len(pages) > LISTED_PAGES)
    where = f" ({found[0].unit}{'s' * (len(pages) > 1)} {listed})" if pages else ""
    return join(f"{len(found)} of the {found[0].of:,} passages of ", document, where)


def _way_on(job: Job, seen: dict[Text, list[Receipt]]) -> str:
    is_whole = all(len(found) >= found[0].of for found in seen.values())
    # Many short documents are each read whole, and it is the rest that are missing.
    if not job.overview or (is_whole and not LISTED_AS_READ < len(seen) < len(job.sources)):
        return ""
    return " To have more read, raise `crows limit tokens_per_item` and revise it."
