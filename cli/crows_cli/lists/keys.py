"""Which of the flock's lists a file, or a piped text, is."""

import os
from collections.abc import Sequence
from hashlib import sha256
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from crows_cli.attach import Client
from crows_cli.lists.results_file import ResultsFile
from crows_cli.text import argument, note
from crows_shared.protocol.views import ListOrder
from crows_shared.todo import Item

PIPED, PIPED_COMPARED = "stdin:", 20


async def with_key(client: Client, order: ListOrder, file: Path) -> ListOrder:
    """`order`, under the key that the flock knows its file by, however that is reached this time.

    A new key is the file's path. Beside the flock it is relative, so that both can move together.
    """
    known, path = await client.list_keys(), file.parent.resolve() / file.name
    new = argument(path.relative_to(known.folder) if path.is_relative_to(known.folder) else path)
    names, this = (new, argument(path)), file.stat()
    same = [id for id, key in known.keys.items() if key in names or _is_file(known.folder, key, this)]
    if len(same) > 1:  # release 0.1.0 could store one file under several keys
        same = [id for id in same if await _has_results(client, id)] or same
    if not same and (results := ResultsFile(file)).is_sealed():
        note(
            f"This flock does not know the list behind {results.path}, so it starts afresh. "
            "To resume it in another flock, run it from that one's folder, or set CROWS_HOME."
        )
    return replace(order, key=known.keys[same[0]] if same else new)


async def with_piped_key(client: Client, order: ListOrder, items: Sequence[Item]) -> ListOrder:
    """Having no name, it is the latest piped list with which it shares over half of either's items."""
    piped = (each for each in (await client.list_keys()).keys.items() if each[1].startswith(PIPED))
    texts = {item.text for item in items}
    for id, key in islice(piped, PIPED_COMPARED):
        earlier = {item.text for item in (await client.report(id)).items}
        if 2 * len(texts & earlier) > min(len(texts), len(earlier)):
            return replace(order, key=key)
    return replace(order, key=PIPED + sha256(order.text.encode()).hexdigest()[:16])


def _is_file(folder: str, key: str, file: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.stat(os.path.join(folder, key)), file)
    except (OSError, ValueError):  # an API caller's key may be any text
        return False


async def _has_results(client: Client, id: str) -> bool:
    report = await client.report(id)
    return any(item.output for item in (*report.items, *report.earlier))
