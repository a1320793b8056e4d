"""`crows digest`, `replay` and `rulings`."""

import json

from crows_cli.attach import report
from crows_cli.text import note, plain, print_json
from crows_shared.display import labels
from crows_shared.protocol.names import clip
from crows_shared.protocol.views import Replay
from crows_shared.settings import Settings

CHANGES_SHOWN = 20


async def digest(settings: Settings, hours: float, as_json: bool) -> None:
    made = await report(settings, lambda owner: owner.digest(hours))
    if as_json:
        print_json(made)
    else:
        print(plain(made.text))


async def replay(settings: Settings, threshold: float, as_json: bool) -> None:
    result = await report(settings, lambda owner: owner.replay(threshold))
    if as_json:
        print_json(result)
    elif result.verdicts:
        print(plain("\n".join([*_tallies(result), "", *_changes(result)])))
    else:
        print("There are no verdicts to replay yet.")


async def rulings(settings: Settings) -> None:
    rows = (await report(settings, lambda owner: owner.rulings())).rows
    for row in rows:
        print(json.dumps(row))
    if not rows:
        note("You have not ruled on a flagged delivery yet.")


def _tallies(result: Replay) -> list[str]:
    rows = [(f"The last {result.verdicts:,} verdicts", "Recorded", f"At {result.threshold:g}")]
    rows += [
        (label, f"{getattr(result.recorded, name):,}", f"{getattr(result.replayed, name):,}")
        for name, label in labels.TALLIES.items()
    ]
    return [f"{label:<32}{was:>10}{now:>10}" for label, was, now in rows]


def _changes(result: Replay) -> list[str]:
    if not result.changed:
        return ["No delivery would have changed band."]
    shown = result.changed[:CHANGES_SHOWN]
    lines = [f"{result.changed_total:,} would have changed band. The latest:"]
    for change in shown:
        bands = f"{change.was} -> {change.would_be}"
        opinion = f", you found it {change.owner}" if change.owner else ""
        lines.append(f"  {change.crow} in {change.nest}: {bands} (risk {change.risk:.2f}{opinion})")
        lines.append(f"    {clip(' '.join(change.text.split()), 74)}")
    return lines
