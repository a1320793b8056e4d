"""A coding agent's work in words, the same in the terminal, the page and the results file."""

import os
import shlex

from crows_shared.display.markup import plain
from crows_shared.protocol.coding import Ran, Repository
from crows_shared.protocol.views import ChangeView, ItemView, LandingState, RunView

OWN_EDITS = "It passes only with its own edits to existing tests, or to the check's configuration"
PASSED_LINES = 3

_LANDINGS: dict[LandingState | None, str] = {
    "waiting": "waits to land",
    "returned": "could not land yet",
    "to_remove": "still on the branch",
}


def warnings(item: ItemView) -> list[str]:
    """A few words each, to stand wherever the item does."""
    change = item.run.change if item.run else None
    found = (
        "check failed" * any(not check.passed for check in item.checks),
        "passes only with its edits to tests" if change and change.own_edits else "",
        _LANDINGS.get(item.landing, ""),
    )
    return list(filter(None, found))


def dollars(cost: float) -> str:
    return "<$0.01" if cost < 0.005 else f"${cost:,.2f}"


def spent(run: RunView) -> list[str]:
    cost = [dollars(run.dollars)] if run.dollars else ["price not known"] * bool(run.tokens)
    return [*[f"{run.tokens:,} tokens"] * bool(run.tokens), *cost]


def terms(repository: Repository) -> str:
    branch = repository.branch or "the list's own branch"
    setup = f" Set-up: {repository.setup}." if repository.setup else ""
    return (
        f"The agent works in a checkout of {repository.path}, and accepted work lands on {branch}."
        f"{setup} Check: {repository.check}"
    )


def left_out(change: ChangeView) -> str:
    files = f"{change.files_left_out:,} file{'s' * (change.files_left_out != 1)}"
    return f"Too long to show here: the diff of {files}." if change.files_left_out else ""


def gist(check: Ran) -> str:
    """Its output or, if it passed, the last lines, which sum that up."""
    lines = check.output.strip("\n").split("\n")
    is_cut = check.passed and len(lines) > PASSED_LINES + 1
    return "\n".join(["[…]", *lines[-PASSED_LINES:]] if is_cut else lines)


def git(repository: str, *arguments: str) -> str:
    """A command for the owner to paste into a shell."""
    return " ".join(map(_word, ("git", "-C", repository, *arguments)))


def _word(word: str) -> str:
    """What would be spelled out when shown is written as the shell's own escapes, so that it still runs."""
    if word.isprintable() and plain(word) == word:
        return shlex.quote(word)
    escaped = (chr(b) if 32 <= b < 127 and chr(b) not in "'\\" else f"\\x{b:02x}" for b in os.fsencode(word))
    return f"$'{''.join(escaped)}'"
