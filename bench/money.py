"""Where a list's money goes at Claude's list prices, and what the prompt cache saves."""

import asyncio
import json
import random
import re
from collections import Counter
from typing import NamedTuple

from bench.rig import ROOMY, crows_up, table
from crows_shared.protocol.views import Answers, File, ListOrder, NewNote
from tests.support.reader import answer
from tests.support.stand_in import StandIn, strings
from tests.support.stand_in_cache import INPUTS, dollars

NOTES = 30_000  # bytes
THINKING = 500  # tokens before each answer and merge, as the flock's own estimates have it
FIRST_TOKEN_MS = 300
WHOLE = {"CROWS_TOKENS_PER_ITEM": 120_000, "CROWS_TOKENS_PER_LIST": 10**6}
"""Enough for the notes to come whole to three crows with calculators, and for five calls to start at once."""


class Item(NamedTuple):
    text: str
    task_type: str
    words: int
    mode: str = "solo"
    after: str = ""  # the letter of an item whose result it needs


class Todo(NamedTuple):
    name: str
    items: list[Item]
    files: int  # over which its notes are spread
    standing_notes: tuple[NewNote, ...] = ()


HALL = Todo(
    "Village hall",
    [
        Item("Write the spring letter to members about the roof", "writing", 500),
        Item("Draft a grant application for the kitchen", "writing", 1000, "split"),
        Item("Decide whether to repair or replace the boiler", "analysis", 600, "murder"),
        Item("Reply to the neighbour who complained about the car park", "writing", 200),
        Item("Plan the volunteers' rota for the summer fair", "planning", 500),
        Item("Explain what the insurance covers to a new trustee", "general", 400),
        Item("List what is still to do about the fire alarm", "planning", 300),
        Item("Write the hire terms for weddings", "writing", 700),
        Item("Work out why the heating bill went up", "analysis", 400),
        Item("Draft an advert for a caretaker", "writing", 250),
        Item("Write the treasurer's part of the annual report", "writing", 800),
        Item("Find what was agreed about the stage lights", "research", 200),
        Item("Prepare the open day: programme, publicity and safety", "planning", 900, "split"),
        Item("Should we raise the hire charges this year?", "analysis", 500, "murder"),
        Item("Write a thank-you note to the garden volunteers", "writing", 200),
        Item("Draft questions for the roof contractor", "general", 300),
        Item("Write a page for the website about the kitchen", "writing", 400),
        Item("Plan the move to online bookings", "planning", 600),
        Item("Write a handbook for hirers: arriving, heating and leaving", "writing", 1000, "split"),
        Item("Brief the chair on the car park for the parish meeting", "research", 450),
    ],
    files=1,
)
STUDIO = Todo(
    "Design studio",
    [
        Item("Summarise where we stand with the rebrand", "research", 300),
        Item("Write the client a progress report on the rebrand", "writing", 450, after="A"),
        Item("Do we renew the lease or go remote?", "analysis", 700, "murder"),
        Item("Draft a polite reminder about the invoices", "writing", 200),
        Item("Write a script that renames the exports", "code", 350),
        Item("Plan the first week for our new designer", "planning", 550),
        Item("Write a case study of the museum: problem, work and result", "writing", 1000, "split"),
        Item("Cut that case study down for the newsletter", "writing", 250, after="G"),
        Item("Find every promise that we made about the deadline", "research", 300),
        Item("Compare the quotes for new laptops", "analysis", 450),
        Item("Write a policy on the expenses", "general", 600),
        Item("Draft the agenda for our away day", "planning", 300),
        Item("Is the retainer still worth keeping?", "analysis", 400, "murder"),
        Item("Write a proposal for the library", "writing", 950),
        Item("Explain the handover to a freelancer", "general", 350),
        Item("List the risks in taking on a second large client", "analysis", 400),
        Item("Plan next year: sales, hiring and the budget", "planning", 900, "split"),
        Item("Reply to the printer about a late delivery", "writing", 200),
        Item("Write interview questions for the internship", "general", 300),
        Item("Brief the accountant on what has changed", "research", 500),
    ],
    files=4,
    standing_notes=(
        NewNote("Use British spelling."),
        NewNote("Sign as the studio, and never as one of us.", "writing"),
        NewNote("Give sums without VAT.", "analysis"),
    ),
)
"""Written after the tuning, with what the first lacks: several files, standing notes and prerequisites."""


def notes(todo):
    """Minutes of meetings, from a fixed seed."""
    dice = random.Random(todo.name)
    topics = sorted({word for item in todo.items for word in re.findall(r"the (\w{4,})", item.text)})
    forms = (
        "{who} reported that the work on the {topic} is likely to cost about £{n},400 in all.",
        "It was agreed that {who} should look into the {topic} and report back within {n} weeks.",
        "{who} was uneasy about the {topic}, since nobody had asked those who would be most affected.",
        "After some discussion the question of the {topic} was put off until more is known.",
        "There have been {n} letters about the {topic}, and most of them were in favour.",
    )
    for number in range(1, todo.files + 1):
        text = ""
        while len(text) < NOTES // todo.files:
            who, topic = dice.choice(("Asha", "Tom", "Mrs Okafor", "Lena")), dice.choice(topics)
            said = (
                form.format(who=who, topic=topic, n=dice.randint(2, 40)) for form in dice.sample(forms, 4)
            )
            text += f"## The {topic}\n\n{' '.join(said)}\n\n"
        yield File(f"notes-{number}.md", text.encode()[: NOTES // todo.files].rpartition(b".")[0] + b".")


def purpose(body):
    fields = body.get("output_config", {}).get("format", {}).get("schema", {}).get("properties", {})
    kinds = {"plans": "triage", "mode": "triage", "answer": "merge", "answers_request": "check"}
    return next(kinds[name] for name in fields if name in kinds) if fields else "crow"


def model(items):
    """The stand-in's script. It plans as the items say, and writes as much as each crow is asked for."""

    def plan(item, label):
        parts = [f"{part} of: {item.text}" for part in ("The opening", "The middle", "The end")]
        return {
            "item": label,
            "mode": item.mode,
            "task_type": item.task_type,
            "subtasks": parts * (item.mode == "split"),
            "why": "That is what its length and its parts call for, given who will read it.",
            "words": item.words,
            "after": [*item.after],
        }

    def script(body):
        told, thinks = "\n".join(strings(body["messages"])), {"thinking": True, "thoughts": THINKING}
        asked = told.rpartition("The request:")[2]
        match purpose(body):
            case "triage":
                plans = [plan(item, chr(ord("A") + place)) for place, item in enumerate(items)]
                return {"text": json.dumps({"plans": plans} if len(plans) > 1 else plans[0])}
            case "crow":
                words = int(re.findall(r"[Aa]bout ([\d,]+) words", told)[-1].replace(",", ""))
                return {"text": answer(asked, told, words), **thinks}
            case "merge":
                parts = re.findall(r"<answer>\s*\w+: [^\n]*\n(.*?)</answer>", told, re.S)
                is_split = next(item.mode for item in items if item.text in asked) == "split"
                merged = "\n\n".join(parts if is_split else parts[:1])
                return {"text": json.dumps({"answer": merged, "disagreements": []}), **thinks}
        return {}

    return script


class Bill(NamedTuple):
    spent: Counter  # dollars, by purpose
    uncached: float  # what the same calls would cost with no cache
    output: float  # the part of either that paid for what was written
    writes: int  # calls that wrote to the cache
    counted: float  # by the flock itself

    @property
    def total(self):
        return self.spent.total()


async def fly(todo, items, with_notes, settings=None):
    """As an owner who says yes to each plan, budget and result."""
    async with StandIn(latency_ms=FIRST_TOKEN_MS) as api:
        api.script = model(items)
        claude = {"ANTHROPIC_API_KEY": "stand-in", "ANTHROPIC_BASE_URL": api.url}
        async with crows_up(dict.fromkeys(ROOMY, "") | claude | (settings or {})) as owner:
            for note in todo.standing_notes:
                await owner.add_note(note)
            files = (await owner.store_files([*notes(todo)])).files if with_notes else ()
            text = f"# {todo.name}\n\n" + "".join(f"- [ ] {item.text}\n" for item in items)
            order = ListOrder(text=text, documents=tuple(each.document.id for each in files))
            listed = await owner.run_list(order)
            while (now := await owner.progress(listed.id, after=2**61, wait=30)).open:
                if now.settled:
                    await owner.answer(Answers([ask.id for ask in now.asks], "y"))
            flown = [(each.status, each.mode) for each in (await owner.report(listed.id)).items]
            assert flown == [("accepted", item.mode) for item in items], flown
            counted = (await owner.budget()).today
    spent, uncached, output = Counter(), 0, 0
    for body, usage in api.bills:
        spent[purpose(body)] += dollars(body["model"], usage)
        no_input = usage | dict.fromkeys(INPUTS, 0)
        output += dollars(body["model"], no_input)
        uncached += dollars(body["model"], no_input | {"input_tokens": sum(map(usage.get, INPUTS))})
    writes = sum(bool(usage["cache_creation_input_tokens"]) for _, usage in api.bills)
    return Bill(spent, uncached, output, writes, counted)


async def rows(todo):
    solo = [item._replace(mode="solo") for item in todo.items]
    for mix, items in (("mixed", todo.items), ("solo", solo), ("one item", solo[:1])):
        whole = await fly(todo, items, True, WHOLE)
        bills = {"Whole": whole}
        if len(items) > 1:
            bills = {"None": await fly(todo, items, False), "Default": await fly(todo, items, True)} | bills
        for shown, bill in bills.items():
            against = whole if shown != "None" else None
            yield (
                f"{todo.name}, {mix}",
                shown,
                f"${bill.total:.3f}",
                f"${bill.counted:.3f}",
                f"{(bill.spent['triage'] + bill.spent['check']) / bill.total:.1%}",
                f"{bill.output / bill.total:.0%}",
                bill.writes,
                bill.total / against.uncached if against else "",
                (bill.total - bill.output) / (against.uncached - against.output) if against else "",
            )


async def main():
    head = "List", "Notes", "Billed", "Counted", "Triage and checks", "Output", "Cache writes"
    found = [row for todo in (HALL, STUDIO) async for row in rows(todo)]
    table((*head, "÷ notes with each call", "The same, input only"), *found)


if __name__ == "__main__":
    asyncio.run(main())
