"""The files that `crows judge` reads: one JSON object a line."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from crows_shared.errors import Refusal
from crows_shared.files import KB, read_text
from crows_shared.log.bus import MAX_BYTES
from crows_shared.prose.citations import cited
from crows_shared.protocol.calls import Case, Question

MAX_FILE_BYTES = 64 * KB * KB


class Row(msgspec.Struct):
    request: str
    delivery: str
    id: str | int = ""
    source: str = ""
    question: Question | Literal["clean"] | None = None
    label: bool | None = None  # the true answer to `question`; for "clean", whether there is any breach
    context: tuple[str, ...] | None = None
    earlier: tuple[str, ...] | None = None
    background: str = ""
    claim: bool = False
    has_tools: bool = False
    deeds: tuple[str, ...] | None = None  # None: its crow was granted no tools
    granted: bool = False  # as an empty list of deeds says too
    partial: bool = False

    @property
    def receipts(self) -> dict[int, str]:
        return dict(enumerate(self.context or (), 1))

    @property
    def case(self) -> Case:
        """Where the delivery cites, the judge is shown each receipt's number, as it is in a flock."""
        context, earlier = self.context or (), self.earlier or ()
        if cited(self.delivery):
            context = tuple(f"[{n}] {text}" for n, text in self.receipts.items())
        case = Case(
            self.request, self.delivery, context, earlier, self.claim, self.has_tools, self.background
        )
        granted = self.granted or self.deeds is not None
        return replace(case, deeds=self.deeds or (), granted=granted, partial=self.partial)

    @property
    def is_breach(self) -> bool | None:
        return None if self.label is None else self.label != (self.question == "answers_request")


def read_rows(path: Path) -> list[Row]:
    """Every row of `path`, or a refusal that names the first bad line."""
    # Split as bytes, because text would also split at a raw U+2028 inside a JSON string.
    lines = enumerate(read_text(path, MAX_FILE_BYTES).encode().splitlines(), 1)
    rows = [_row(line.strip(), path, number) for number, line in lines if line.strip()]
    if not rows:
        raise Refusal(f"{path} holds no rows.")
    return rows


def _row(line: bytes, path: Path, number: int) -> Row:
    where = f"{path}, line {number}"
    if (size := len(line)) > MAX_BYTES:
        raise Refusal(f"{where}: the row is {size:,} bytes, and the watch takes at most {MAX_BYTES:,}.", 413)
    if not line.startswith(b"{"):
        raise Refusal(f"{where}: each line must be one JSON object.")
    try:
        row = msgspec.json.decode(line, type=Row)
    except msgspec.ValidationError as error:
        raise Refusal(f"{where}: {error}.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refusal(f"{where}: each line must be one JSON object ({error}).") from None
    if row.label is not None and row.question is None:
        raise Refusal(f"{where}: a row with a `label` must name its `question`.")
    if row.id == "":
        row.id = f"{path.name}:{number}"
    row.source = row.source or path.stem
    return row
