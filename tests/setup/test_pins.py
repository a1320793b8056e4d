import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
WANTED = {
    "runtime": PYPROJECT["project"]["dependencies"] + PYPROJECT["project"]["optional-dependencies"]["notify"],
    **PYPROJECT["dependency-groups"],
}


@pytest.mark.parametrize("name", WANTED)
def test_the_pins_satisfy_pyproject_and_name_no_index(name):
    text = (ROOT / f"requirements/{name}.txt").read_text()
    pins = dict(re.findall(r"^([\w-]+)==(\S+).*\\\n +--hash=sha256:", text, re.MULTILINE))
    for wanted in (Requirement(line) for line in WANTED[name] if isinstance(line, str)):
        assert wanted.name in pins and pins[wanted.name] in wanted.specifier, f"{wanted}: run scripts/lock"
    assert "://" not in text
