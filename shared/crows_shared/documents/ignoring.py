"""What git would ignore, in a repository or in any folder with a .gitignore."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Rule(NamedTuple):
    start: int  # where a path continues after the folder that the rule applies to
    pattern: re.Pattern[str]
    folders_only: bool
    ignores: bool


Rules = tuple[Rule, ...]
"""The strongest first."""


def is_ignored(path: str, is_folder: bool, rules: Rules) -> bool:
    """By its own name. Whoever walks a folder must not enter one that is ignored."""
    for rule in rules:
        if (is_folder or not rule.folders_only) and rule.pattern.fullmatch(path[rule.start :]):
            return rule.ignores
    return False


def own_rules(folder: Path) -> Rules:
    return _rules_in(folder / ".gitignore", folder)


def rules_above(folder: Path) -> Rules:
    way = [folder, *folder.parents]
    top = next((above for above in way if os.path.exists(above / ".git")), None)
    if top is None:
        return ()
    rules = [rule for above in way[1 : way.index(top) + 1] for rule in own_rules(above)]
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", "ignore")
    excluded = _git(top, "rev-parse", "--git-path", "info/exclude") or ".git/info/exclude"
    personal = _git(top, "config", "--path", "core.excludesFile") or usual
    return (*rules, *_rules_in(top / excluded, top), *_rules_in(top / personal, top))


def _git(top: Path, *arguments: str) -> str:
    """Only for settings: the commands that list files can run programs that a repository names."""
    try:
        return os.fsdecode(subprocess.run(["git", *arguments], cwd=top, capture_output=True).stdout).strip()
    except FileNotFoundError:
        return ""


def _rules_in(file: Path, folder: Path) -> Rules:
    return rules_of(file.read_text("utf-8-sig", "surrogateescape"), folder) if os.path.isfile(file) else ()


def rules_of(text: str, folder: Path) -> Rules:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # most commands meet no ignore file

    rules = []
    for line in re.split(r"\r?\n", text):
        # pathspec's own matching lets `!a/` bring back all that is in `a`, which git does not. So its
        # patterns are matched whole, and those that it would shorten to a prefix are spelt out.
        bare = re.sub(r"/ *$", "", line)
        spelt = re.sub(r"(^!?|/)\*(\*?) *$", lambda end: f"{end[1]}{'**/' * bool(end[2])}?*", bare)
        with suppress(ValueError, re.error):  # git passes over a pattern that is not valid
            regex, ignores = GitIgnoreSpecPattern.pattern_to_regex(spelt)
            if isinstance(regex, str):
                start = len(os.path.join(folder, ""))
                rules.append(Rule(start, re.compile(regex, re.DOTALL), bare != line, bool(ignores)))
    return tuple(reversed(rules))
