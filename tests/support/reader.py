"""A script for the stand-in, which then answers from documents at the length and cost of a real model."""

import re
from itertools import cycle

from tests.support.stand_in import strings

_PASSAGE = re.compile(r"<passage>\n\[(\d+)\][^\n]*\n(.*?)</passage>", re.S)
_COMMENT = (
    "This bears on the question, and is worth keeping in mind when you decide what to do about it next."
)
_QUOTED_WORDS = 14


def reader(words=300, searches=lambda asked: 1, thoughts=100):
    """Each crow searches in some steps, if it may, then quotes and cites the passages that fit best."""

    def script(body):
        if body.get("output_config", {}).get("format"):
            return {"words": words, "modes": True}
        told = "\n".join(strings([body.get("system"), body["messages"]]))
        asked = told.rpartition("The request:")[2].strip().partition("\n")[0]
        may_search = any(tool["name"] == "search" for tool in body.get("tools", ()))
        calls = [[{"name": "search", "input": {"query": asked}}]] * (searches(asked) if may_search else 0)
        return {"text": answer(asked, told, words), "calls": calls, "thinking": True, "thoughts": thoughts}

    return script


def answer(asked, told, words):
    wanted = set(re.findall(r"\w{4,}", asked.lower()))
    quotations = []
    for n, text in _PASSAGE.findall(told):
        lines = [" ".join(line.split()[:_QUOTED_WORDS]) for line in re.split(r'\n|(?<=\.) |["“”\[\]]', text)]
        fit, line = max((len(wanted & set(re.findall(r"\w+", line.lower()))), line) for line in lines)
        quotations.append((-fit, int(n), line))
    cited = [f'It says "{line}" [{n}].' for _, n, line in sorted(quotations)[: max(3, words // 100)] if line]
    paragraphs = []
    for sentence in cycle(cited or ["The documents do not say."]):
        paragraphs.append(f"{sentence} {_COMMENT} {_COMMENT}")
        if sum(len(each.split()) for each in paragraphs) >= words:
            break
    return "\n\n".join(paragraphs)
