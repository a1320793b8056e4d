"""PDF to text, beside MarkItDown: python -m bench.reading [FILE.pdf]. With no file, it makes its own."""

import asyncio
import os
import sys
from io import BytesIO
from pathlib import Path
from statistics import median

from markitdown import MarkItDown

from bench.rig import table
from crows_shared.documents.reading import Readers
from tests.support.documents import pdf
from tests.support.sizes import document

ROUNDS = 3
TARGET = 30


def processor_seconds(work):
    """Of this process and of the children that it has waited for."""
    before = os.times()
    result = work()
    return sum(os.times()[:4]) - sum(before[:4]), result


async def read(data, times):
    async with Readers() as readers:
        return [await readers.read("a.pdf", data) for _ in range(times)].pop()


def main():
    data = Path(sys.argv[1]).read_bytes() if sys.argv[1:] else pdf([document(4000).text] * 100)
    converter = MarkItDown()
    converter.convert_stream(BytesIO(pdf(["Its imports are not timed."])))
    theirs, converted = processor_seconds(lambda: converter.convert_stream(BytesIO(data)))
    first = [processor_seconds(lambda: asyncio.run(read(data, 1))) for _ in range(ROUNDS)]
    cold, ours = median(seconds for seconds, _ in first), first[0][1]
    warm = (processor_seconds(lambda: asyncio.run(read(data, 1 + ROUNDS)))[0] - cold) / ROUNDS

    def row(name, seconds, text):
        return [name, seconds, ours.pages / seconds, len(text.split()), theirs / seconds]

    table(
        [
            f"{ours.pages} pages",
            "CPU seconds",
            "Pages a second",
            "Words",
            f"Times as fast (target: {TARGET})",
        ],
        row("MarkItDown, already started", theirs, converted.markdown),
        row("Crows, already started", warm, ours.text),
        row("Crows, with the start of its reader", cold, ours.text),
    )


if __name__ == "__main__":
    main()
