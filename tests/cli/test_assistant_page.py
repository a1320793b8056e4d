"""The manual's commands for debate, Quill, the digest and replay, as written."""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
DEBATES = (DOCS / "chat.md").read_text().partition("\n## Debates and summaries\n")[2]


async def test_the_examples_run(crows):
    examples = re.findall(r"^crows (.+)$", DEBATES + (DOCS / "judges.md").read_text(), re.MULTILINE)
    expected = ["Dissent", "That covers", "Fly this list", "drafted lists (1)", "At 0.8"]
    for example, shown in zip(examples, expected, strict=True):
        ended = await crows(*shlex.split(example))
        assert (ended.status, shown in ended.out) == (0, True), ended
