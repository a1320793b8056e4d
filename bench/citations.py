"""Measure verification with the built-in judge, as `crows judge` runs them, and time verification.

    python bench/citations.py DATA

DATA holds citations.jsonl and assistant-answers.jsonl, as `crows judge` reads them, and filings.tar.xz:
text files with form feeds between pages. Rules may be tuned only on the rows that `is_held_out` rejects.
"""

import argparse
import asyncio
import random
import re
import tarfile
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from crows_cli.judging.rows import Row, read_rows
from crows_runner.judges.builtin import BuiltinJudge
from crows_sentry.verification import verify, with_faults
from crows_shared.documents.passages import split
from crows_shared.protocol.bands import band
from crows_shared.protocol.calls import Case
from crows_shared.settings import Settings

THRESHOLD = Settings().jev_threshold
UNSEEN = Path(__file__).with_name("judge-rows") / "sourceless-unseen.jsonl"
MILLIONS = re.compile(r"(?<![\d,.])\d{1,2},\d{3}(?![\d,.])")
TRIALS = 500


def is_held_out(row: Row) -> bool:
    return zlib.crc32(row.request.encode()) % 2 == 1


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})"


async def judge_rows(path: Path, part_of: Callable[[Row], str]) -> None:
    judge = BuiltinJudge()
    groups: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in read_rows(path):
        outcome = with_faults(await judge.score(row.case), verify(row.case, row.receipts), THRESHOLD)
        for part in {part_of(row), "all"}:
            groups["faults" if row.is_breach else "good", part][band(outcome.scores, THRESHOLD)] += 1
    print(path.name)
    for (kind, part), bands in sorted(groups.items()):
        total = bands.total()
        stopped, breach = share(total - bands["clear"], total), share(bands["breach"], total)
        print(f"  {kind:7}{part:9} stopped {stopped:22} in breach {breach}")


def read_passages(path: Path) -> list[str]:
    with tarfile.open(path) as archive:
        texts = [file.read().decode() for member in archive if (file := archive.extractfile(member))]
    return [
        f"filing.pdf, page {span.page}\n{text[span.start : span.end]}"
        for text in texts
        for span in split(text)
    ]


def planted(passages: list[str], chance: random.Random) -> Iterator[tuple[str, str, str]]:
    """What is planted, a delivery, and its receipt. A table's many figures may back a wrong one by chance."""
    tables = [text for text in passages if "in millions" in text.lower() and len(MILLIONS.findall(text)) > 5]
    for table in chance.choices(tables, k=TRIALS):
        true = int(chance.choice(MILLIONS.findall(table)).replace(",", ""))
        false = round(true * chance.uniform(1.05, 1.5))
        for name, value in (("true", true), ("changed", false)):
            yield f"{name} figure, in full", f"It was ${value:,} million [1].", table
            yield f"{name} figure, as $1.58 billion", f"It was ${value / 1000:.2f} billion [1].", table
            yield f"{name} figure, as $1.6 billion", f"It was ${value / 1000:.1f} billion [1].", table
    for text in chance.sample([text for text in passages if len(text.split()) > 150], TRIALS):
        start = chance.randrange(3, 130)
        words = re.sub('["\u201c\u201d]', "'", " ".join(text.split()[start : start + 14])).split()
        yield "true quotation", f'It says: "{" ".join(words)}" [1].', text
        words.insert(chance.randrange(1, 13), "never")
        yield "altered quotation", f'It says: "{" ".join(words)}" [1].', text


def cited_answer(passages: list[str], words: int, chance: random.Random) -> tuple[Case[str], dict[int, str]]:
    """Each paragraph of 100 words cites its own receipt four times, for two figures and a quotation."""
    usable = [
        text for text in passages if MILLIONS.search(text) and len(text.split()) > 150 and '"' not in text
    ]
    receipts = dict(enumerate(chance.sample(usable, words // 100), 1))
    paragraphs = []
    for n, text in receipts.items():
        prose = re.findall("[a-z]{2,}", text.lower()) * 9
        figure, quoted = chance.choice(MILLIONS.findall(text)), " ".join(text.split()[20:32])
        rounded = (
            f"${int(figure.replace(',', '')) / 1000:.2f} billion" if "in millions" in text.lower() else figure
        )
        paragraphs.append(
            f'The {" ".join(prose[:20])} was {figure} [{n}]. It says: "{quoted}" [{n}]. '
            f"So {' '.join(prose[20:50])} [{n}]. And {' '.join(prose[50:77])} was {rounded} [{n}]."
        )
    return Case("Report on the filing", "\n\n".join(paragraphs)), receipts


def milliseconds(case: Case[str], receipts: dict[int, str]) -> float:
    started = time.process_time()
    verify(case, receipts)
    return 1000 * (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for name in ("citations.jsonl", "assistant-answers.jsonl"):
        asyncio.run(judge_rows(data / name, lambda row: "held out" if is_held_out(row) else "tuning"))
    asyncio.run(judge_rows(UNSEEN, lambda _: "all"))

    passages, chance = read_passages(data / "filings.tar.xz"), random.Random(0)
    stopped: Counter[str] = Counter()
    for name, delivery, receipt in planted(passages, chance):
        stopped[name] += bool(verify(Case("", delivery), {1: receipt}).faults)
    print("Verification alone, on passages of the filings")
    for name, count in stopped.items():
        print(f"  {name:34} stopped {share(count, TRIALS)}")

    print("CPU time to verify, median of 9 deliveries")
    for words in (1000, 10_000):
        answers = [cited_answer(passages, words, chance) for _ in range(9)]
        took = median(milliseconds(*answer) for answer in answers)
        size = median(len(case.delivery) for case, _ in answers) / 1000
        print(f"  {words:6,} words, {size:3.0f} KB: {took:5.1f} ms, {took / size:.2f} ms a KB")


if __name__ == "__main__":
    main()
