"""Plans as the owner sees them: who flies, how long, at what price, and what a yes grants."""

from collections import Counter
from collections.abc import Sequence

from crows_cli.terminal.screen import Screen, Span
from crows_cli.text import count
from crows_shared.display import runs
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import AskView, PlanView


def show_plans(screen: Screen, plans: list[tuple[AskView, PlanView]]) -> None:
    """Needs come last, next to the question, where a long table cannot push them off the screen."""
    sized, priced = any(plan.words for _, plan in plans), any(plan.cost for _, plan in plans)
    counted = not all(plan.repository for _, plan in plans)
    priced &= counted
    header = [">#", "Mode", "Type", *[">Words"] * sized, *[">Tokens"] * counted, *[">Cost"] * priced]
    rows: list[list[Span]] = []
    numbered = dict(zip(numbers_of(plans), plans, strict=True))
    numbers = {ask.job: number for number, (ask, _) in numbered.items()}
    for number, (ask, plan) in numbered.items():
        tokens = "unmetered" if plan.unmetered else f"{plan.estimate:,}"
        mark = "+ " * bool(plan.needs) + "! " * (not plan.fits)
        words = [f"{plan.words:,}" if plan.words else ""] * sized
        cost = [runs.dollars(plan.cost) if plan.cost and not plan.unmetered else ""] * priced
        estimate = (mark + tokens, "yellow" if mark else "")
        rows.append([number, plan.mode, plan.task_type, *words, *[estimate] * counted, *cost, ask.subject])
        rows += [[*[""] * len(header), (line, "dim")] for line in _crew(plan)]
        rows += [[*[""] * len(header), (_after(plan, numbers), "cyan")]] if plan.after else []
        rows += [[*[""] * len(header), (plan.note, "yellow")]] if plan.note else []
    screen.table([*header, "Item, and who flies it"], rows)
    for sent in dict.fromkeys(plan.sends for _, plan in plans if plan.sends):
        screen.line(sent)
    for may_use in dict.fromkeys(plan.may_use for _, plan in plans if plan.may_use):
        which = [number for number, (_, plan) in numbered.items() if plan.may_use == may_use]
        screen.line(may_use, lead=["Each item: " if len(which) == len(plans) else f"{', '.join(which)}: "])
    for left_out in dict.fromkeys(plan.left_out for _, plan in plans if plan.left_out):
        screen.line((left_out, "dim"))
    for terms in dict.fromkeys(runs.terms(plan.repository) for _, plan in plans if plan.repository):
        screen.line(terms)
    if counted:
        _sum_up(screen, plans)
    for number, (ask, plan) in numbered.items():
        if plan.needs:
            screen.line(
                f"{clip(ask.subject, 60)}: ", (plan.needs, "yellow"), lead=[(f"+ {number}. ", "yellow")]
            )


def _sum_up(screen: Screen, plans: list[tuple[AskView, PlanView]]) -> None:
    mock = " on the mock brain" if any(ask.mock for ask, _ in plans) else ""
    besides = ", besides what outside crows spend" * any(plan.unmetered for _, plan in plans)
    cost = sum(plan.cost or 0 for _, plan in plans)
    price = f" ({runs.dollars(cost)})" if cost else ""
    total = f"About {sum(plan.estimate for _, plan in plans):,} tokens{price}{mock}{besides}."
    if over := sum(not plan.fits for _, plan in plans):
        screen.line(
            f"{total} ",
            (f"The list's budget may not reach the {over:,} marked with !. ", "yellow"),
            "If it runs out, you are asked for more.",
            " Answer solo to fly each item with one crow." * any(plan.mode != "solo" for _, plan in plans),
        )
    else:
        screen.line(f"{total} All fit the list's budget.")


def question_for_all(plans: list[PlanView]) -> str:
    needs = sum(bool(plan.needs) for plan in plans)
    grants = f", and grant the {count(needs, 'budget')} marked +" if needs else ""
    return f"Fly all {len(plans):,}{grants}? [y, n, strike NUMBERS, or each to decide singly]"


def numbers_of(plans: Sequence[tuple[AskView, PlanView]]) -> list[str]:
    """As their list has them. Where each heading starts again from 1, the second 1 is 1/2."""
    seen, numbers = Counter[str](), []
    for place, (_, plan) in enumerate(plans, 1):
        seen[number := plan.number or str(place)] += 1
        numbers.append(f"{number}/{seen[number]}" if seen[number] > 1 else number)
    return numbers


def places_in(text: str, numbers: Sequence[str]) -> set[int]:
    """Of the rows that are named as in "2, 5-7". Empty unless all of those numbers are in the table."""
    places, found = {number: place for place, number in enumerate(numbers)}, set[int]()
    for part in text.replace(",", " ").split():
        first, dash, last = part.partition("-")
        start, end = places.get(first), places.get(last if dash else first)
        if start is None or end is None or end < start:
            return set()
        found.update(range(start, end + 1))
    return found


def show_plan(screen: Screen, ask: AskView, plan: PlanView) -> None:
    screen.line((ask.subject, "bold"), lead=[("Plan: ", "cyan")])
    facts = (
        plan.mode,
        plan.task_type,
        f"about {plan.words:,} words" if plan.words else "",
        "" if plan.repository else "unmetered" if plan.unmetered else f"about {plan.estimate:,} tokens",
        runs.dollars(plan.cost) if plan.cost and not plan.unmetered else "",
        "mock" * ask.mock,
    )
    for line in filter(
        None, (" · ".join(filter(None, facts)), *_crew(plan), plan.why, plan.note, plan.sends, plan.left_out)
    ):
        screen.detail(line)
    if plan.after:
        screen.detail(_after(plan, {}), "cyan")
    if plan.may_use:
        screen.detail(plan.may_use, "")
    if plan.repository:
        screen.detail(runs.terms(plan.repository), "")
    if not plan.fits:
        screen.detail("The list's budget may not reach this far. If not, you are asked for more.", "yellow")
    if plan.needs:
        screen.detail(plan.needs, "yellow")


def _after(plan: PlanView, numbers: dict[str, str]) -> str:
    names = (
        (numbers.get(each.id) or f'"{clip(each.text, 60)}"') + " (proposed)" * each.proposed
        for each in plan.after
    )
    return f"After {', '.join(names)}"


def _crew(plan: PlanView) -> list[str]:
    if plan.mode == "split":
        return [
            f"{crow}: {' '.join(part.split())}" for crow, part in zip(plan.crows, plan.subtasks, strict=False)
        ]
    return [", ".join(plan.crows)]
