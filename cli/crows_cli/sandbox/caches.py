"""Package managers get caches of their own, since the owner's hold code that later runs outside."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from crows_cli.sandbox.mounts import Mounts, real

INSIDE = Path("/run/crows-caches")
_VARIABLES = {
    "XDG_CACHE_HOME": "xdg",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "PYTHONUSERBASE": "python",
    "npm_config_cache": "npm",
    "pnpm_config_store_dir": "pnpm",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go-modules",
    "GRADLE_USER_HOME": "gradle",
}
_INSTALLED_IN_CACHE = ("ms-playwright", "Cypress")


def variables(environment: Mapping[str, str]) -> dict[str, str]:
    path = f"{environment.get('PATH', os.defpath)}:{INSIDE}/python/bin:{INSIDE}/cargo/bin"
    return {name: str(INSIDE / folder) for name, folder in _VARIABLES.items()} | {"PATH": path}


def prepare(folder: Path, home: Path, environment: Mapping[str, str]) -> None:
    """Make it, with links to the owner's tools and settings. Once a command has had it, it is not touched."""
    if folder.exists():
        return
    folder.mkdir(0o700, parents=True)

    def owners(variable: str, default: str) -> Path:
        return Path(environment.get(variable) or home / default)

    links = {f"cargo/{name}": owners("CARGO_HOME", ".cargo") / name for name in ("config.toml", "config")}
    links |= {f"xdg/{name}": owners("XDG_CACHE_HOME", ".cache") / name for name in _INSTALLED_IN_CACHE}
    links["gradle/gradle.properties"] = owners("GRADLE_USER_HOME", ".gradle") / "gradle.properties"
    for name, target in links.items():
        if os.path.exists(target):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).symlink_to(target)
    base = owners("PYTHONUSERBASE", ".local")
    for packages in base.glob("lib/python*/site-packages"):
        own = folder / "python" / packages.relative_to(base)
        own.mkdir(parents=True)
        (own / "owner.pth").write_text(f"import site; site.addsitedir({str(packages)!a})\n")


def lend_shims(copy: Path, home: Path, environment: Mapping[str, str], mounts: Mounts) -> None:
    """pyenv rewrites its shims after `pip install`, and fails that command if it cannot."""
    shims = real(Path(environment.get("PYENV_ROOT") or home / ".pyenv", "shims"))
    if shims.is_dir():
        mounts.replace(shims, shutil.copytree(shims, copy, symlinks=True, copy_function=shutil.copy))
