"""The tokens for one question about a long document, its triage and check included, against the document's.

    python -m bench.filing FILE [QUESTION]

The real `crows run` flies on default settings, with the stand-in as Claude for both brain and judge.
The stand-in counts a token for four characters, and so does this for the document.
"""

import argparse
import asyncio
import json
import tempfile
from pathlib import Path

from bench.rig import CROWS, table, whole_process
from crows_shared.documents.reading import Readers
from tests.support.reader import reader
from tests.support.stand_in import StandIn, tokens

CASES = ((300, 0), (300, 1), (1000, 0))
"""The answer's words, and its crow's searches."""


async def spent(file, question, words, searches):
    async with StandIn() as api:
        api.script = reader(words, lambda _: searches)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "todo.md").write_text(f"- {question}\n", encoding="utf-8")
            command = (*CROWS, "run", "todo.md", "--with", str(file), "--yes", "--json")
            settings = {"ANTHROPIC_API_KEY": "stand-in", "ANTHROPIC_BASE_URL": api.url}
            *_, output = await whole_process(*command, settings=settings, cwd=folder)
        (item,) = json.loads(output)["items"]
        assert item["receipts"], item
        return api.stats()["calls"]["messages"], api.stats()["tokens"]["combined"]


async def main(file, question):
    async with Readers() as readers:
        whole = tokens((await readers.read(file.name, file)).text)
    print(f"{file.name}: {whole:,} tokens\n")
    rows = [("Words in the answer", "Searches", "Calls", "Tokens", "Of the document's")]
    for words, searches in CASES:
        calls, used = await spent(file, question, words, searches)
        rows.append((words, searches, calls, f"{used:,}", f"{used / whole:.1%}"))
    table(*rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("question", nargs="?", default="How much was spent on capital expenditures?")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.file.resolve(), arguments.question))
