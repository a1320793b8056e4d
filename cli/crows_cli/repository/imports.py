"""An editable install names the owner's working tree, so a check would test that and not its checkout.

The sandbox mends links of every kind. This serves without it, and for a module that an agent has just made.
"""

import ast
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from crows_cli.repository.origin import Origin

_SITE = "lib/python*/site-packages"


class Imports:
    """The folders of the working tree that the owner's Python imports from."""

    def __init__(self, origin: Origin, environment: Mapping[str, str]) -> None:
        self._given = [each for each in environment.get("PYTHONPATH", "").split(os.pathsep) if each]
        named = [Path(each) for each in self._given if os.path.isabs(each)]
        sites = list(_sites(origin, environment))
        named += (folder for site in sites for folder in _installed(site))
        installs = [site.resolve() for site in sites]
        self._folders = dict.fromkeys(
            folder.relative_to(origin.top)
            for folder in map(Path.resolve, named)
            if origin.top and folder.is_relative_to(origin.top)
            if not any(map(folder.is_relative_to, installs))
        )

    def variables(self, checkout: Path) -> dict[str, str]:
        """They put those folders' counterparts in `checkout` first."""
        first = [str(checkout / each) for each in self._folders]
        return {"PYTHONPATH": os.pathsep.join([*first, *self._given])} if first else {}


def _sites(origin: Origin, environment: Mapping[str, str]) -> Iterator[Path]:
    prefixes = [Path(each).parent for each in environment.get("PATH", "").split(os.pathsep) if each]
    prefixes += (place / name for place in (origin.path, origin.top) if place for name in (".venv", "venv"))
    prefixes += (each for prefix in list(prefixes) for each in prefix.glob("versions/*"))  # pyenv's
    for prefix in dict.fromkeys(prefixes):
        with suppress(OSError):
            yield from prefix.glob(_SITE)


def _installed(site: Path) -> Iterator[Path]:
    """From `.pth` files, and from the finder that setuptools writes for a package at a project's top."""
    for file in sorted(site.glob("*.pth")):
        with suppress(OSError, ValueError):
            yield from (Path(line) for line in file.read_text().splitlines() if os.path.isabs(line))
    for file in sorted(site.glob("__editable__*_finder.py")):
        with suppress(OSError, ValueError, SyntaxError):
            for mapping in re.findall(r"^MAPPING\b.*?= (\{.*\})$", file.read_text(), re.MULTILINE):
                for name, place in ast.literal_eval(mapping).items():
                    yield Path(place).parents[name.count(".")]
