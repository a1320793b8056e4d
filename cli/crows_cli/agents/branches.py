"""The names of the branches that the flock makes. A list's holds no dot, so the kinds cannot collide."""

import hashlib
import os
import re
from pathlib import Path

from crows_shared.protocol.agent_views import Assignment


def for_list(file: Path, repository: str) -> str:
    """Only `name.md` at the top of the repository is `crows/name`. Any other adds a digest of its path."""
    path = file.resolve()
    place = path.relative_to(repository) if path.is_relative_to(repository) else path
    name = slug(path.stem) or "list"
    return f"crows/{name}" if str(place) == f"{name}.md" else f"crows/{name}_{digest(str(place))}"


def for_nest(nest: str) -> str:
    return f"crows/nest.{nest}"


def for_work(work: Assignment) -> tuple[str, str]:
    """The branch on which it lands, and its own. Every try and revision of an open item has the same."""
    assert work.repository
    branch = work.repository.branch or for_nest(work.nest)
    return branch, f"{branch}.items/{slug(work.subject) or 'item'}-{work.request}"


def slug(text: str, longest: int = 32) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:longest].rstrip("-")


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]
