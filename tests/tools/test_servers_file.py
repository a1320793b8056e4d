"""Reading the owner's `mcpServers` file."""

import json

import pytest

from crows_shared.errors import Refusal
from crows_tools.mcp_client.servers_file import ServersFile
from tests.support.tool_server import write_tools

TOKEN = "ghp_a1B2c3D4e5F6g7H8i9J0k1"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda **entry: ServersFile(write_tools(tmp_path, one=entry)).server("one")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_another_program_is_read_with_its_own_fields_passed_over(tmp_path, encoding):
    entry = {
        "type": "stdio",
        "command": "npx",
        "args": ["Zoë", 8],
        "env": {"ON": True},
        "cwd": None,
        "timeout": 5,
    }
    whole = {"globalShortcut": "", "mcpServers": {"files": entry, "far": {"url": "https://example.org/mcp"}}}
    (path := tmp_path / "a.json").write_text(
        json.dumps(whole, indent=2, ensure_ascii=False), encoding, newline="\r\n"
    )
    file = ServersFile(str(path))
    assert file.names == ("files", "far")
    assert (file.server("files").command, file.server("files").env) == (("npx", "Zoë", "8"), {"ON": "true"})


def test_variables_come_from_the_environment_then_dotenv_then_their_default(read, tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("ONE=saved\nTWO=saved\n")
    (tmp_path / "more.env").write_text("THREE=filed\n")
    monkeypatch.setenv("ONE", "set")
    written = ["${ONE}", "${env:TWO}", "${UNSET_ONE:-a b}", "${workspaceFolder}/x", "$ONE"]
    server = read(command="run", args=written, envFile="more.env")
    assert server.command == ("run", "set", "saved", "a b", f"{tmp_path}/x", "$ONE")
    assert server.env == {"THREE": "filed"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mcpServers": {\n"a": {"command": "x"}, // mine\n}}', "not JSON at line 2"),
        ("", "not JSON at line 1"),
        ('{"servers": {}}', 'no "mcpServers" object'),
        ("[]", 'no "mcpServers" object'),
        ('{"mcpServers": {"a": {}, "a": {}}}', '"a" twice'),
        ('{"mcpServers": {"\\ud800": {}}}', "not valid JSON"),
        (None, "does not exist"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "a.json").write_text(text)
    with pytest.raises(Refusal, match=f"CROWS_TOOLS: .*{cause}"):
        ServersFile(str(tmp_path / "a.json"))


@pytest.mark.parametrize(
    ("name", "entry", "cause"),
    [
        ("web", {"command": "x"}, "kept for Claude's own search"),
        ("a", {}, 'either a "command" or a "url"'),
        ("a", "npx x", "Expected `object`"),
        ("a", {"command": "x", "args": "-y"}, "args"),
        ("a", {"command": "x", "disabled": True}, "disabled"),
        ("a", {"url": "wss://example.org"}, "http:// or https://"),
        ("a", {"url": "https://example.org", "type": "ws"}, '"type" must be'),
        ("a", {"url": "https://example.org", "headers": {"A": "one\ntwo"}}, "one line"),
        ("a", {"command": "${UNSET_ONE}"}, "UNSET_ONE}, which is not set"),
    ],
)
def test_a_bad_entry_costs_that_server_only(tmp_path, name, entry, cause):
    file = ServersFile(write_tools(tmp_path, good={"command": "x"}, **{name: entry}))
    assert file.server("good").command == ("x",)
    with pytest.raises(Refusal, match=cause):
        file.server(name)


@pytest.mark.parametrize(
    "name", ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CROWS_TOKEN", "CROWS_NATS_PASSWORD"]
)
@pytest.mark.parametrize("written", ["${NAME}", "${ALIAS}", TOKEN])
def test_no_server_is_given_the_flocks_secrets(read, monkeypatch, name, written):
    monkeypatch.setenv(name, TOKEN)
    monkeypatch.setenv("ALIAS", TOKEN)
    with pytest.raises(Refusal, match=name) as refused:
        read(command="x", env={"KEY": written.replace("NAME", name)})
    assert TOKEN not in refused.value.message


def test_nor_the_token_in_its_home_folder(read, tmp_path):
    (tmp_path / ".crows/secrets").mkdir(parents=True)
    (tmp_path / ".crows/secrets/token").write_text(TOKEN + "\n")
    with pytest.raises(Refusal, match="CROWS_TOKEN"):
        read(url="http://127.0.0.1:8420/mcp", headers={"Authorization": f"Bearer {TOKEN}"})


@pytest.mark.parametrize(
    ("entry", "secret"),
    [
        ({"command": "x", "env": {"PGPASSWORD": "hunter2"}}, "hunter2"),
        ({"command": "x", "env": {"GH": TOKEN}}, TOKEN),
        ({"command": "x", "args": ["--api-key", "hunter2"]}, "hunter2"),
        ({"command": "x", "args": ["--apiKey=hunter2"]}, "hunter2"),
        ({"command": "x", "args": ["--header", "Authorization: Bearer hunter2"]}, "hunter2"),
        ({"command": "x", "args": ["postgres://me:hunter%402@db/shop"]}, "hunter@2"),
        ({"url": "https://example.org/mcp?apiKey=hunter2&v=1"}, "hunter2"),
        ({"url": f"https://example.org/s/{TOKEN}/mcp"}, TOKEN),
        ({"url": "https://example.org", "headers": {"Authorization": "Bearer hunter2"}}, "hunter2"),
        ({"command": "x", "env": {"TOKEN": "hunter2"}, "disabled": True}, "hunter2"),
    ],
)
def test_secrets_are_hidden_wherever_they_are_written(tmp_path, entry, secret):
    assert ServersFile(write_tools(tmp_path, one=entry)).mask(f"Saw {secret}.") == "Saw [secret]."


def test_other_settings_are_not(read, tmp_path):
    env = {"NODE_ENV": "production", "MAX_TOKENS": "100000", "AUTH_TYPE": "bearer", "KEY_FILE": str(tmp_path)}
    env |= {"TEAM_ID": "0b5f8c1e-77aa-4c1d-9f3e-5a6b7c8d9e0f", "MODEL": "some-model-4-20250514"}
    assert not read(command="x", args=["--no-auth", "--verbose", "my-server-for-2026-notes"], env=env).secrets


def test_the_identity_follows_what_is_reached_and_not_its_password(read):
    def identity(folder="a", host="one", token="first-token", password="hunter2"):
        return read(
            command="x", args=[folder, "--password", password], env={"HOST": host, "TOKEN": token}
        ).identity

    assert identity() == identity(token="second-token") == identity(password="hunter3")
    assert len({identity(), identity(folder="b"), identity(host="two")}) == 3
    assert len({read(url=f"https://example.org/s/{TOKEN}{n}").identity for n in (1, 2)}) == 2
