import asyncio
import os
import signal
import socket

import nats
import pytest

from crows_cli.home import Home
from crows_cli.nats_server import Server
from crows_shared.errors import Refusal
from crows_shared.protocol import subjects

KEEPER = """
import asyncio
from crows_cli import nats_server
from crows_cli.home import Home
nats_server.LIFELINE = sys.argv[3] or nats_server.LIFELINE
server = nats_server.Server(Home(sys.argv[1]), sys.argv[2])
server.spawn()
asyncio.run(server.ready())
print(server.pid, server.port)
"""


async def connect(server, home, user="boss", **options):
    options = {"password": home.secret(user), "inbox_prefix": subjects.inbox(user), **options}
    return await nats.connect(await server.ready(), user=user, allow_reconnect=False, **options)


async def store_a_record(server, home):
    """Returns the record's place in the log."""
    async with await connect(server, home) as client:
        await client.jetstream().add_stream(name=subjects.STREAM, subjects=[f"{subjects.LOG}.*"])
        return (await client.jetstream().publish(f"{subjects.LOG}.boss", b"caw")).seq


@pytest.mark.parametrize("name", ["home", "my \"crows\" 'x' $HOME \\n #{a} 100%s", "Krähe 烏\nnest"])
async def test_the_store_lives_in_the_home_whatever_its_name(tmp_path, binary, name):
    home = Home(tmp_path / name)
    for expected in (1, 2):
        async with Server(home, binary) as server:
            assert await store_a_record(server, home) == expected
    assert os.listdir(tmp_path) == [name]
    assert list(home.path.glob(f"nats/jetstream/*/streams/{subjects.STREAM}"))


async def test_a_wrong_password_is_turned_away(tmp_path, binary):
    async with Server(Home(tmp_path), binary) as server:
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(b'CONNECT {"user": "boss", "pass": "guess"}\r\n')
        assert b"Authorization Violation" in await reader.read()
        writer.close()


async def test_the_owner_cannot_write_to_the_log(tmp_path, binary):
    home, errors = Home(tmp_path), asyncio.Queue()
    async with (
        Server(home, binary) as server,
        await connect(server, home, "owner", error_cb=errors.put) as owner,
    ):
        await owner.publish(f"{subjects.POST}.lobby", b"{}")
        await owner.publish(f"{subjects.LOG}.boss", b"{}")
        assert f'violation for publish to "{subjects.LOG}.boss"' in str(await errors.get())


async def test_ctrl_c_does_not_reach_the_server_and_stopping_ends_it(tmp_path, binary):
    async with Server(Home(tmp_path), binary) as server:
        pid = server.pid
        assert os.getsid(pid) != os.getsid(0)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_a_second_server_is_refused_and_the_first_carries_on(tmp_path, binary):
    home = Home(tmp_path)
    async with Server(home, binary) as first:
        with pytest.raises(Refusal, match="Another crows command"):
            Server(home, binary).spawn()
        assert await store_a_record(first, home) == 1


async def test_a_killed_server_restarts_on_its_port_with_what_it_acknowledged(tmp_path, binary):
    home = Home(tmp_path)
    async with Server(home, binary) as server:
        url = await server.ready()
        await store_a_record(server, home)
        os.kill(server.pid, signal.SIGKILL)
        server.spawn()
        assert await server.ready() == url
        assert await store_a_record(server, home) == 2


async def test_a_failed_start_quotes_the_cause_and_frees_the_store(tmp_path, binary):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = Server(Home(tmp_path), binary, taken.getsockname()[1])
        server.spawn()
        with pytest.raises(Refusal, match="address already in use"):
            await server.ready()
    async with Server(Home(tmp_path), binary) as server:
        assert await store_a_record(server, Home(tmp_path)) == 1


def test_the_server_ends_when_its_command_is_killed(tmp_path, binary, command):
    keeper, line = command(KEEPER, tmp_path, binary, "")
    with (
        socket.create_connection(("127.0.0.1", int(line.split()[1]))) as client,
        client.makefile("rb") as heard,
    ):
        password = Home(tmp_path).secret("owner")
        client.sendall(b'CONNECT {"user": "owner", "pass": "%s", "verbose": true}\r\n' % password.encode())
        assert heard.readline().startswith(b"INFO")
        assert heard.readline() == b"+OK\r\n"
        keeper.kill()
        heard.read()
    assert "Initiating Shutdown" in (tmp_path / "nats/server.log").read_text()


@pytest.mark.parametrize("frozen", [False, True])
async def test_an_orphan_is_ended_by_the_next_command(tmp_path, binary, command, frozen, monkeypatch):
    monkeypatch.setattr("crows_cli.nats_server.STOP_GRACE", 0.5)
    keeper, line = command(KEEPER, tmp_path, binary, "exit")
    orphan, port = map(int, line.split())
    keeper.kill()
    keeper.wait()
    os.kill(orphan, signal.SIGSTOP if frozen else 0)
    async with Server(Home(tmp_path), binary) as server:
        assert await store_a_record(server, Home(tmp_path)) == 1
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


async def test_a_stale_pid_harms_no_other_process(tmp_path, binary, command):
    bystander, _ = command("print('here')")
    (Home(tmp_path).folder("nats") / "server.pid").write_text(str(bystander.pid))
    async with Server(Home(tmp_path), binary):
        assert bystander.poll() is None


async def test_the_url_is_remembered_after_the_log_has_rotated(tmp_path, binary):
    async with Server(Home(tmp_path), binary) as server:
        (tmp_path / "nats/server.log").write_text("")
        assert await server.ready() == f"nats://127.0.0.1:{server.port}"
