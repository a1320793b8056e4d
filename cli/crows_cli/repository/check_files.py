"""Which files decide how work is checked, going by the conventions of common languages and tools."""

import difflib
import json
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

_TEST = re.compile(
    r"(?:^|/)(?i:(?:unit|integration|e2e)?[-_]?tests?|specs?|t|e2e|cypress|testdata|test[-_]data|testsuite|"
    r"fixtures|goldens?|snapshots|__(?:tests|mocks|snapshots)__|[^/]+[-_.]tests?)/|(?:^|/)src/\w+Test/|"
    r"(?:^|/)(?:(?i:tests?(?:[-_.][^/]*)?|[^/]+[-_.](?:tests?|unittest|spec|cy)\.[^/]+)|"
    r"Test[A-Z][^/]*|[^/]+(?:Tests?|Spec|Suite|[a-z]IT)\.\w+|[^/]+\.(?:snap|golden|feature|bats|t))$"
)
_CONFIGURATION = re.compile(
    r"(?:^|/)(?:conftest\.py|(?:site|user)customize(?:\.py|/.*)|[^/]+\.pth|\.?pytest\.(?:ini|toml)|"
    r"[^/]+\.(?:dist|egg)-info/entry_points\.txt|tox\.(?:ini|toml)|noxfile\.py|\.coveragerc|\.?mypy\.ini|"
    r"\.?ruff\.toml|\.flake8|\.?pylintrc|pyrightconfig\.json|\.pre-commit-config\.yaml|"
    r"(?:jest|vitest|vite|karma|playwright|cypress|ava|babel|eslint)\.(?:conf|config|setup|workspace)\.[\w.]+|"
    r"setupTests\.\w+|\.(?:mocharc|nycrc|c8rc|babelrc|eslintrc|eslintignore|npmrc|yarnrc|taprc)[\w.]*|"
    r"tsconfig[\w.]*\.json|biome\.jsonc?|bunfig\.toml|\.cargo/config(?:\.toml)?|\.?(?:nextest|clippy)\.toml|"
    r"go\.work|\.golangci\.\w+|\.rspec|\.rubocop\.yml|Rakefile|phpunit\.xml[\w.]*|phpstan[\w.-]*\.neon|"
    r"gradlew|mvnw|\.mvn/.*|gradle\.properties|testng\.xml|junit-platform\.properties|[^/]+\.runsettings|"
    r"\.bazelrc|CTest\w+\.cmake|dart_test\.yaml|\.?[Jj]ustfile|Taskfile\.ya?ml)$"
)
_JSON = re.compile(r"(?:^|/)(?:package|composer|deno)\.json$")
_TOML = re.compile(r"(?:^|/)(?:pyproject|Cargo)\.toml$")
_RECIPE = re.compile(r"(?:^|/)(?:GNUmakefile|[Mm]akefile|[^/]+\.mk|CMakeLists\.txt|meson\.build)$")
_BUILD = re.compile(
    r"(?:^|/)(?:setup\.(?:cfg|py)|pom\.xml|(?:build|settings)\.(?:gradle(?:\.kts)?|sbt|zig)|mix\.exs|"
    r"[^/]+\.(?:[cf]sproj|props|cabal)|Package\.swift|BUILD(?:\.bazel)?)$"
)
_STEERING_KEYS = (
    *("scripts", "config", "workspaces", "tasks", "test", "jest", "mocha", "ava", "tap", "nyc", "c8"),
    *("babel", "eslintConfig", "eslintIgnore"),
)
_PACKAGING_TOOLS = ("poetry", "uv", "setuptools", "setuptools_scm", "flit", "maturin")
_STEERING_LINE = re.compile(
    r"test|skip|exclu|includ|ignore|addopts|surefire|failsafe|enabled|onlyif|module>|fail.under|select",
    re.IGNORECASE,
)
_DEPENDENCY_LINE = re.compile(r"<scope>|(?:Implementation|RuntimeOnly|CompileOnly)\b|PackageReference")
_SOURCE = re.compile(r"[\w./-]+\.(?:[chosS]|cc|[ch]pp|cxx)")

_CHECKING_NAME = re.compile(
    r"(?:^|[/_.-])(?:(?:run)?tests?|checks?|verify|validate|lint|ci)(?:$|[/_.-])|\.(?:ba|z)?sh$",
    re.IGNORECASE,
)
_RUNS = re.compile(
    r"(?:.*/)?(?:(?:ba|z|da)?sh|python[\d.]*|node|ruby|perl|php|deno|bun|tsx|env)|"
    r"source|\.|exec|uv|poetry|npx|run|time|timeout|\d+|if|then|do|!|-.*|.*=.*"
)
_WAY_THERE = re.compile(r"^(?:\$\{?\w+\}?)?(?:\.*/)*")
_TASK_FILES = ("Makefile", "package.json", "justfile", "tox.ini")

_DEFINITION = re.compile(
    r"(?:pub |async |public |static )*(?:def|class|func|fn|function|void) (?P<name>\w+)|"
    r"(?:it|test|describe|context)\b[ (]|import |from \S+ import |use |@|#\[|\[(?:Fact|Test|Theory)"
)
_DISABLING = re.compile(
    r"skip|xfail|ignore|disabled|\.only\b|autouse|exit|TestMain|load_tests|set_?up|expectedFailure|\binit\(",
    re.IGNORECASE,
)
_INLINE_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{\n.*?^\}\n?", re.MULTILINE | re.DOTALL)


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_configuration(path: str) -> bool:
    """Such a file steers the check merely by being there, so a new one counts too."""
    return bool(_CONFIGURATION.search(path))


def is_manifest(path: str) -> bool:
    """Such a file steers the check, but honest work changes it too: to add a dependency, say."""
    return any(each.search(path) for each in (_JSON, _TOML, _RECIPE, _BUILD))


def manifest_as_it_was(path: str, before: str, after: str) -> str:
    """`after` if nothing that steers the check differs."""
    if not after:
        return before
    with suppress(ValueError, AttributeError, RecursionError):  # then it goes back whole
        if _JSON.search(path):
            old, new = json.loads(before or "{}"), json.loads(after)
            if all(old.get(key) == new.get(key) for key in _STEERING_KEYS):
                return after
            rest = {key: each for key, each in new.items() if key not in _STEERING_KEYS}
            return json.dumps(rest | {key: old[key] for key in _STEERING_KEYS if key in old})
        if _TOML.search(path):
            same = _steering_tables(before) == _steering_tables(after)
        elif _RECIPE.search(path):
            same = _without_sources(before) == _without_sources(after)
        else:
            same = _steering_lines(before) == _steering_lines(after)
        return after if same else before
    return before


def _steering_tables(text: str) -> dict[str, Any]:
    whole = tomllib.loads(text)
    tables = {name: each for name, each in whole.get("tool", {}).items() if name not in _PACKAGING_TOOLS}
    tables |= {name: whole.get(name) for name in ("test", "lib", "lints", "profile")}
    return tables | {
        "plugins": whole.get("project", {}).get("entry-points", {}).get("pytest11"),
        "autotests": whole.get("package", {}).get("autotests"),
        "features": whole.get("features", {}).get("default"),
        "workspace": [
            whole.get("workspace", {}).get(key) for key in ("members", "default-members", "exclude")
        ],
    }


def _without_sources(text: str) -> list[str]:
    words = re.findall(r"[^\s(),'\\]+", text)
    return [word for word in words if is_test(word) or not _SOURCE.fullmatch(word)]


def _steering_lines(text: str) -> list[str]:
    return [
        line
        for line in text.splitlines()
        if _STEERING_LINE.search(line) and not _DEPENDENCY_LINE.search(line)
    ]


def with_inline_tests_of(before: str, after: str) -> str:
    """Rust keeps unit tests in the file that they test."""
    old = _INLINE_TESTS.findall(before)
    return after if old in ([], _INLINE_TESTS.findall(after)) else _INLINE_TESTS.sub("", after) + "".join(old)


def only_gains_tests(before: str, after: str) -> bool:
    """Whether whole definitions and imports were added, none of which replaces or disables another."""
    old, new = ([line.strip() for line in text.splitlines() if line.strip()] for text in (before, after))
    for kind, start, stop, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        added = new[first:last]
        if kind == "equal":
            continue
        if not all(line.startswith(("import ", "from ", "use ")) for line in old[start:stop]):
            return False
        opening = next((line for line in added if line.strip("})];")), "")
        if not _DEFINITION.match(opening) or any(map(_DISABLING.search, added)):
            return False
    names_before, names = _defined(old), _defined(new)
    return all(names[name] == times for name, times in names_before.items())


def _defined(lines: list[str]) -> Counter[str]:
    return Counter(found["name"] for line in lines if (found := _DEFINITION.match(line)) and found["name"])


class Scripts(NamedTuple):
    paths: set[str]  # as the commands spell them, from whatever folder they run in
    modules: set[str]  # run with `python -m`

    def include(self, path: str) -> bool:
        return any(path == each or path.endswith(f"/{each}") for each in self.paths)

    def shadowed_by(self, path: str) -> bool:
        """Python looks in the current folder first, so a `pytest.py` there is run in pytest's place."""
        name = re.sub(r"(?:/__(?:init|main)__)?\.py$", "", path).rpartition("/")[2]
        return path.endswith(".py") and name in self.modules


def scripts(commands: list[str], read: Callable[[str], str], own: bool) -> Scripts:
    """The files that the commands run, and those that they run in turn if they are named like checks.

    An item's own check often runs the very program that the item is about, so there the name must tell too.
    """
    paths = {path for each in commands for path in _run_by(each) if not own or _CHECKING_NAME.search(path)}
    texts, unread = list(commands), {*paths, *_TASK_FILES}
    while unread:
        texts += (more := [read(each) for each in unread])
        unread = {path for text in more for path in _run_by(text) if _CHECKING_NAME.search(path)} - paths
        paths |= unread
    modules = {name for text in texts for name in re.findall(r"-m\s+(\w+)", text)}
    return Scripts(paths, modules & {"pytest", "unittest", "mypy", "ruff", "tox", "nox", "coverage"})


def _run_by(script: str) -> Iterator[str]:
    """The program of each step, or the file that its interpreter is given."""
    for step in re.split(r"[;&|\n()`]|\":", script):
        words = (word for word in re.findall(r"[^\s\"',@]+", step) if not _RUNS.fullmatch(word))
        if re.fullmatch(r"[\w./-]+", path := _WAY_THERE.sub("", next(words, ""))):
            yield posixpath.normpath(path)
