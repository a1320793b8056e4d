"""How often search finds the right passage, how quickly, and what its index costs. Times are CPU time.

    python -m bench.search FOLDER

FOLDER holds filings.tar.xz, filings.jsonl and passages-*.jsonl, as README.md here describes.
"""

import json
import re
import resource
import sqlite3
import sys
import tarfile
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import process_time

from bench.rig import table
from crows_shared.documents.passages import split
from crows_tools.search.index import Hit, Index


class Plain:
    """FTS5 as it comes, on the same passages."""

    def __init__(self, documents):
        self._hits = [Hit(n, span) for n, (_, text) in enumerate(documents) for span in split(text)]
        self._db = sqlite3.connect(":memory:")
        self._db.execute("CREATE VIRTUAL TABLE t USING fts5(body, content='', tokenize='porter unicode61')")
        texts = (documents[n][1][span.start : span.end] for n, span in self._hits)
        self._db.executemany("INSERT INTO t (rowid, body) VALUES (?, ?)", enumerate(texts))

    def search(self, query, n):
        match = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        rows = self._db.execute("SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank LIMIT ?", (match, n))
        return [self._hits[row] for (row,) in rows]


def rows(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def filings(folder):
    with tarfile.open(folder / "filings.tar.xz") as archive:
        files = (member for member in archive if member.isfile())
        return sorted((Path(file.name).name, archive.extractfile(file).read().decode()) for file in files)


def evidence(documents, questions):
    """The weights were chosen on every other company's questions."""
    tuned = sorted({question["document"].split("_")[0] for question in questions})[::2]
    places = {Path(name).stem: place for place, (name, _) in enumerate(documents)}

    def score(index):
        found = {True: [], False: []}
        for question in questions:
            wanted = {(places[question["document"]], page) for page in question["pages"]}
            hit = any((n, span.page) in wanted for n, span in index.search(question["question"], 10))
            found[question["document"].split("_")[0] in tuned].append(hit)
        return [f"{sum(hits)} of {len(hits)}" for hits in (*found.values(), found[True] + found[False])]

    table(
        ("Evidence page among ten passages", "Tuned on", "Held out", "All"),
        ("Plain FTS5", *score(Plain(documents))),
        ("Search", *score(Index(documents))),
        ("Search, with every file called scan.pdf", *score(Index([("scan.pdf", t) for _, t in documents]))),
    )


def languages(folder):
    def score(kind, paragraphs, as_pages):
        texts = [paragraph["text"] for paragraph in paragraphs]
        index = kind([("book.pdf", "\f".join(texts))] if as_pages else [("a.txt", text) for text in texts])
        hits = [
            any(place == n + span.page - 1 for n, span in index.search(question, 5))
            for place, paragraph in enumerate(paragraphs)
            for question in paragraph["questions"]
        ]
        return f"{sum(hits) / len(hits):.1%}"

    sets = {path.stem.removeprefix("passages-"): rows(path) for path in sorted(folder.glob("passages-*"))}
    table(
        ("Right paragraph among five", *sets),
        ("Plain FTS5", *(score(Plain, each, False) for each in sets.values())),
        ("Search, a file each", *(score(Index, each, False) for each in sets.values())),
        ("Search, a page each", *(score(Index, each, True) for each in sets.values())),
    )


def resident():
    """The most MB that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def cost(kind, saved, queries):
    """Run in a process of its own. It reads a document at a time, so that its peak memory is the index's."""
    documents = rows(saved)
    before, start = resident(), process_time()
    index = kind(documents)
    built, grown, times = process_time() - start, resident() - before, []
    for query in queries if kind is Index else queries[::6]:
        start = process_time()
        index.search(query, 10)
        times.append(1000 * (process_time() - start))
    return built, round(grown), round(median(times)), round(max(times))


def twice(documents):
    return [(f"{copy}/{name}", text) for copy in "ab" for name, text in documents]


def small_files(documents):
    pieces = ((name, text[at : at + 1500]) for name, text in documents for at in range(0, len(text), 1500))
    return [
        (f"{Path(name).stem}/{n}.txt", text) for n, (name, text) in zip(range(10_000), pieces, strict=False)
    ]


def costs(folder):
    shapes = {"The filings": list, "The filings twice": twice, "10,000 files of 1.5 KB": small_files}
    documents, measured = filings(folder), []
    queries = [row["question"] for row in rows(folder / "filings.jsonl")]
    processes = ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1)
    with processes, tempfile.NamedTemporaryFile() as file:
        for name, shape in shapes.items():
            (saved := Path(file.name)).write_text("\n".join(map(json.dumps, shape(documents))))
            for kind, label in ((Index, ""), (Plain, ", plain FTS5")):
                measured.append((name + label, *processes.submit(cost, kind, saved, queries).result()))
    table(("Index of", "Build, s", "Memory, MB", "Median search, ms", "Slowest, ms"), *measured)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data = Path(sys.argv[1])
    costs(data)
    evidence(filings(data), rows(data / "filings.jsonl"))
    languages(data)
