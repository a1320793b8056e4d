"""Whether a change passes only thanks to what it did to the tests, or to how the check is run."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from crows_cli.repository import check_files
from crows_cli.repository.git import listed
from crows_cli.repository.origin import Origin
from crows_cli.repository.proof import Prover, in_thread
from crows_cli.repository.store import Edit, Entry, Store
from crows_shared.protocol.coding import Change


class _Trial(NamedTuple):
    """The change is cleared if the check passes on any of `commits`."""

    command: str
    suspects: list[Edit]
    commits: list[str]


async def needed(store: Store, prover: Prover, base: str, change: Change[str]) -> str:
    """The files that were put back as at `base`, if a check then fails."""
    for trial in await in_thread(_trials, store, base, change):
        for commit in trial.commits:
            if not await prover.failure(commit, [trial.command]):
                break
        else:
            return listed(f"{each.path} ({_verb(each)})" for each in trial.suspects)
    return ""


def _trials(store: Store, base: str, change: Change[str]) -> list[_Trial]:
    edits, trials = store.edits(base, change.commit), []

    def version(entries: Mapping[str, Entry]) -> str:
        return store.commit(store.replace(change.commit, entries), [change.commit], "Put back")

    for check in change.checks:
        own = check is not change.checks[0]
        commands = [_relative(each, store.origin) for each in (check.command, change.repository.setup)]
        scripts = check_files.scripts(commands, lambda path: store.read_at(base, path), own)
        back = {each.path: old for each in edits if (old := _as_it_was(store, each, scripts, own))}
        if not back:
            continue
        commits = [version(back)]
        # New tests may need what was added to a shared fixture. An item's own check may name them.
        new = {
            each.path: each.old for each in edits if not each.old.exists and check_files.is_test(each.path)
        }
        if not own and new.keys() - back.keys():
            commits.append(version(back | new))
        trials.append(_Trial(check.command, [each for each in edits if each.path in back], commits))
    return trials


def _relative(command: str, origin: Origin) -> str:
    """In the sandbox, a full path into the working tree names the commit's file."""
    command = re.sub(r"(?:~|\$HOME|\$\{HOME\})(?=/)", lambda _: str(Path.home().resolve()), command)
    for folder in filter(None, (origin.path, origin.top)):
        command = command.replace(f"{folder}/", "./")
    return command


def _as_it_was(store: Store, edit: Edit, scripts: check_files.Scripts, own: bool) -> Entry | None:
    """What to put in the file's place, or None if the edit has no bearing on how the work is checked."""
    path, old, new = edit
    if check_files.is_configuration(path) or scripts.shadowed_by(path):
        return old
    if old.exists and scripts.include(path):
        return old
    if check_files.is_manifest(path):
        before, after = store.read(old), store.read(new)
        text = check_files.manifest_as_it_was(path, before, after)
        return None if text == after else old if text == before else Entry(new.mode, store.write(text))
    if not old.exists:
        return None
    if check_files.is_test(path):
        # An item's own check may name a test that the item adds to an existing file.
        return None if own and check_files.only_gains_tests(store.read(old), store.read(new)) else old
    if path.endswith(".rs") and new.is_file:
        before, after = store.read(old), store.read(new)
        text = check_files.with_inline_tests_of(before, after)
        if text != after and not (own and check_files.only_gains_tests(text, after)):
            return Entry(new.mode, store.write(text))
    return None


def _verb(edit: Edit) -> str:
    return "added" if not edit.old.exists else "changed" if edit.new.exists else "deleted"
