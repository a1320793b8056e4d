"""Makes or updates `.venv`, for `ensure-venv.sh`.

Its argument is `cksum`'s output for the files to install from. That becomes the record of what is
installed, and is on disk only while it is true: an interrupted install leaves none, and starts over.
"""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin/python"
LOCK = VENV / "crows.lock"
RECORD = VENV / "crows.installed"
OURS = VENV / "crows.made"  # an environment that someone made by hand is added to, never emptied
PIP = (PYTHON, "-Im", "pip", "install", "-q", "--disable-pip-version-check", "--no-user", "--no-deps")


class Failed(Exception):
    """One sentence for the person at the terminal."""


def update(wanted: list[str]) -> None:
    whole = RECORD.exists() and PYTHON.exists() and (VENV / "bin/crows").exists()
    installed = RECORD.read_text().splitlines() if whole else []
    if set(wanted) <= set(installed):
        return
    RECORD.unlink(missing_ok=True)
    if installed[:2] != wanted[:2]:  # the runtime and build pins
        installed = []
        print(f"Setting up {VENV}. This happens once, and can take a minute.")
        start_over()
    files = [line.split(" ", 2)[2] for line in wanted if line not in installed]
    if pins := [file for file in files if file.endswith(".txt")]:
        print("  Installing", ", ".join(f"requirements/{Path(file).name}" for file in pins))
        run(*PIP, "--no-compile", "--require-hashes", *(f"--requirement={file}" for file in pins))
    print("  Installing crows")
    run(*PIP, "--no-build-isolation", "--editable", ROOT)
    compile_bytecode()
    RECORD.write_text("\n".join(wanted) + "\n")


def start_over() -> None:
    leftovers = set(VENV.iterdir()) - {LOCK, OURS}
    if leftovers and not OURS.exists():
        adopt()
        return
    OURS.touch()
    # Resolved, because we may be running from the environment about to go, and so that a system
    # upgrade to another Python breaks the link, which is noticed, rather than the imports.
    python = Path(sys.executable).resolve()
    for path in leftovers:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    run(python, "-Im", "venv", VENV)


def adopt() -> None:
    recent = "import sys; sys.exit(sys.version_info < (3, 11))"
    if not PYTHON.exists() or subprocess.run([PYTHON, "-c", recent]).returncode:
        raise Failed(f"{VENV} is in the way: it has no Python 3.11 or later. Move or delete it.")
    run(PYTHON, "-Im", "ensurepip")


def compile_bytecode() -> None:
    """Where PYTHONDONTWRITEBYTECODE is set, every command would otherwise compile all it imports."""
    print("  Compiling")
    folders = [VENV / "lib", ROOT / "cli", ROOT / "shared", ROOT / "services"]
    # A file that does not compile will say so if it is ever imported.
    subprocess.run([PYTHON, "-I", "-Wignore", "-m", "compileall", "-qq", "-j0", *folders])


def run(*command: str | Path) -> None:
    # The child shares the lock (our input), so one that outlives us still keeps the next install out.
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, stdin=turn)
    if done.returncode:
        last_lines = "\n".join(done.stdout.decode(errors="replace").splitlines()[-15:])
        raise Failed(f"{last_lines}\nCould not set up {VENV}. Mend the fault above, then run this again.")


if __name__ == "__main__":
    try:
        VENV.mkdir(exist_ok=True)
        with LOCK.open("a+") as turn:
            try:
                fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"Waiting for another command to finish setting up {VENV}.")
                fcntl.flock(turn, fcntl.LOCK_EX)
            update(sys.argv[1].splitlines())
    except (Failed, OSError) as error:
        print(error if isinstance(error, Failed) else f"Could not set up {VENV}: {error.strerror}.")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
