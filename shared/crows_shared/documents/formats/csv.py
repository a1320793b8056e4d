"""CSV and TSV. Values stay as they were written, since only their author knows what 1.234 or 01/02 means."""

import csv
import re
from collections import Counter
from io import StringIO
from itertools import islice

from crows_shared import files
from crows_shared.documents.formats import Pages, one_line, rows, within_limit
from crows_shared.documents.kinds import MAX_FILE_BYTES, MAX_TEXT_BYTES, too_much_text

DELIMITERS = "\t;,|"
"""Of those that fit equally well the first is taken: commas also occur in numbers."""


def read(data: bytes, name: str) -> Pages:
    text = files.decode(data, name, MAX_FILE_BYTES)
    if len(text) > MAX_TEXT_BYTES:
        raise too_much_text(name)
    csv.field_size_limit(MAX_TEXT_BYTES)
    if declared := re.match(r'"?sep=(.)"?(?:\r\n?|\n)', text):  # Excel neither shows nor counts this line
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = max(DELIMITERS, key=lambda delimiter: _fit(text[:100_000], delimiter))
    table = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    numbered = ((number, [one_line(cell) for cell in cells]) for number, cells in enumerate(table, 1))
    return Pages(["\n".join(within_limit(rows.lines(numbered), name))])


def _fit(sample: str, delimiter: str) -> int:
    """How many rows it cuts into the same number of cells. Titles and short rows mislead `csv.Sniffer`."""
    table = csv.reader(StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True)
    widths = Counter(len(cells) for cells in islice(table, 100) if len(cells) > 1)
    return max(widths.values(), default=0)
