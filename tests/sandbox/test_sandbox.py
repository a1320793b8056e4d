"""What a sandboxed command can reach. Every file, socket and process here is the test's own."""

import json
import os
import socket
import subprocess
import sys
import uuid
from contextlib import closing

import pytest

from crows_cli.agents.command import Command
from crows_cli.sandbox import Sandbox, known_state, sockets
from crows_shared.errors import Refusal
from crows_shared.settings import Settings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap runs only on Linux")
SECRET = "not-for-agents"


def write(path, text=SECRET):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Owner:
    """A home, a project with a flock in it, and a folder for the agent."""

    def __init__(self, root):
        self.home, self.project, self.folder = root / "home", root / "project", root / "folder"
        for each in (self.home, self.project, self.folder):
            each.mkdir()
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.home)}

    async def run(self, script, folder=None, enabled=True, **settings):
        config = Settings(home=str(self.project / "flock"), bwrap=os.environ["CROWS_BWRAP"], **settings)
        sandbox, state = await Sandbox.open(config, enabled), known_state(self.environment)
        command = Command(
            ["/bin/sh", "-c", script], folder or self.folder, self.environment, 60, sandbox, (), state
        )
        return (await command.capture(10_000)).output


@pytest.fixture
def owner(tmp_path, monkeypatch):
    owner = Owner(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(owner.project)
    return owner


@pytest.mark.parametrize(
    "name",
    [
        "project/flock/secrets/token",
        "project/.crows/secrets/token",
        "project/.env",
        "home/.ssh/id_ed25519",
        "home/.git-credentials",
        "home/.config/gh/hosts.yml",
    ],
)
async def test_secrets_read_as_nothing(owner, tmp_path, name):
    script = f"cat {write(tmp_path / name)}; cat {write(owner.project / 'README', 'plain')}"
    assert SECRET in await owner.run(script, enabled=False)
    output = await owner.run(script)
    assert SECRET not in output and "plain" in output


async def test_so_does_the_file_of_tool_servers(owner):
    write(owner.project / "tools.json")
    assert SECRET in await owner.run("cat tools.json", owner.project)
    assert SECRET not in await owner.run("cat tools.json", owner.project, tools="tools.json")


async def test_and_each_file_of_variables_that_it_names(owner):
    servers = {
        "on": {"command": "true", "envFile": "on.env"},
        "off": {"command": "true", "envFile": "${workspaceFolder}/off.env", "disabled": True},
    }
    write(owner.project / "tools.json", json.dumps({"mcpServers": servers}))
    for name in ("on.env", "off.env"):
        write(owner.project / name)
        assert SECRET in await owner.run(f"cat {name}", owner.project)
        assert SECRET not in await owner.run(f"cat {name}", owner.project, tools="tools.json")


async def test_secrets_stay_hidden_when_the_agent_works_in_the_project_itself(owner):
    write(owner.project / ".env"), write(owner.project / "flock/secrets/token")
    output = await owner.run("cat .env flock/secrets/token; echo x > .env; mv flock f; ls f/*", owner.project)
    assert SECRET not in output and (owner.project / ".env").read_text() == SECRET
    assert (owner.project / "flock/secrets/token").exists()


async def test_only_its_own_folder_keeps_what_it_writes(owner, tmp_path):
    profile, stray = write(owner.home / ".profile", "mine"), f"/tmp/{uuid.uuid4().hex}"
    targets = [profile, owner.home / ".bashrc", owner.project / "new", tmp_path / "new", stray]
    output = await owner.run(
        "".join(f"echo theirs > {each}; " for each in (*targets, "kept")) + f"cat {stray}"
    )
    assert output.endswith("theirs\n") and (owner.folder / "kept").read_text() == "theirs\n"
    assert profile.read_text() == "mine" and not any(map(os.path.exists, targets[1:]))


async def test_the_owner_can_open_further_paths(owner, tmp_path):
    key, shared = write(owner.home / ".ssh/deploy"), write(tmp_path / "shared/file", "")
    opened = {"sandbox_read": str(key.parent), "sandbox_write": str(shared.parent)}
    await owner.run(f"cat {key} > {shared}", **opened)
    assert shared.read_text() == SECRET


async def test_it_cannot_leave_anything_that_git_or_a_shell_would_run(owner):
    subprocess.run(["git", "init", "-q", owner.folder], check=True)
    config = (owner.folder / ".git/config").read_text()
    await owner.run(
        "echo x > .git/hooks/pre-commit; git config core.fsmonitor x; mv .git g; "
        "echo x > .envrc; echo x > a.py"
    )
    assert (owner.folder / "a.py").exists() and (owner.folder / ".git/config").read_text() == config
    assert not any((owner.folder / name).exists() for name in (".git/hooks/pre-commit", ".envrc"))


async def test_of_its_own_state_only_a_refreshed_login_is_kept(owner):
    login = write(owner.home / ".claude/.credentials.json", '{"token": "old"}')
    kept = [write(owner.home / name, "{}") for name in (".claude/settings.json", ".claude.json")]
    script = "".join(f'echo \'{{"token": "new"}}\' > {each}; ' for each in (login, *kept))
    assert "new" in await owner.run(script + f"cat {kept[0]}")
    assert json.loads(login.read_text()) == {"token": "new"}
    assert [each.read_text() for each in kept] == ["{}", "{}"]


async def test_it_sees_none_of_the_owners_processes(owner):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": SECRET}) as process:
        script = f"cat /proc/{process.pid}/environ"
        assert SECRET in await owner.run(script, enabled=False)
        assert SECRET not in await owner.run(script)


@pytest.mark.parametrize("kind", ["file", "abstract"])
async def test_it_cannot_connect_to_the_owners_sockets(owner, kind):
    if kind == "abstract" and not sockets.abstract_guard():
        pytest.skip("this kernel has no such guard")
    with closing(socket.socket(socket.AF_UNIX)) as listener:
        listener.bind(address := str(owner.home / "s") if kind == "file" else f"\0{uuid.uuid4().hex}")
        listener.listen()
        program = (
            f"import socket; print('reached', not socket.socket(socket.AF_UNIX).connect_ex({address!r}))"
        )
        script = f"{sys.executable} {write(owner.folder / 'connect.py', program)}"
        assert "reached True" in await owner.run(script, enabled=False)
        assert "reached False" in await owner.run(script)


async def test_what_it_leaves_running_ends_with_it(owner):
    os.mkfifo(pipe := owner.folder / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        await owner.run("exec 3> pipe; setsid tail -f /dev/null > /dev/null 2>&1 &")
        assert reader.read() == b""  # nobody holds its other end


async def test_with_no_sandbox_and_no_terminal_it_says_what_that_exposes(owner, tmp_path, monkeypatch):
    broken = write(tmp_path / "bwrap", "#!/bin/sh\necho 'bwrap: no user namespaces' >&2; exit 1\n")
    broken.chmod(0o755)
    monkeypatch.setattr(os, "isatty", lambda _: False)
    with pytest.raises(Refusal, match=r"no user namespaces.*owner's token.*--no-sandbox"):
        await Sandbox.open(Settings(bwrap=str(broken)))
