from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from tests.support.backlog import Backlog, Opener
from tests.support.repositories import CALCULATOR, make_repository


@pytest.fixture(autouse=True)
def own_cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")


@pytest.fixture
async def backlog_in(tmp_path: Path) -> AsyncIterator[Opener]:
    """Opens a repository: an existing one, or a new one with those files."""
    async with AsyncExitStack() as stack:

        async def opened(source=CALCULATOR, **terms) -> Backlog:
            path = source if isinstance(source, Path) else make_repository(tmp_path / "project", source)
            return await stack.enter_async_context(Backlog.open(path, **terms))

        yield opened


@pytest.fixture
async def backlog(backlog_in: Opener) -> Backlog:
    return await backlog_in()
