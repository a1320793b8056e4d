"""NATS as somebody else would run it: a cluster behind TLS, and a server with an operator's accounts."""

import base64
import json
import re
import subprocess
from binascii import crc_hqx
from contextlib import AsyncExitStack

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from crows_cli.hosting.backup import backup
from crows_cli.hosting.restore import restore
from crows_cli.nats_server import USERS, config
from crows_cli.remote import RemoteOwner
from crows_shared.errors import Refusal
from crows_shared.log.bus import Bus
from crows_shared.protocol.subjects import SERVICES, permissions
from tests.conftest import BINARY
from tests.support import hosting_story
from tests.support.flock import load_settings
from tests.support.hosting import CROWS, apart, cluster, daemon, exported, free_ports, run

PASSWORDS = {user: f"password-of-{user}" for user in USERS}


@pytest.fixture
async def launch(tmp_path):
    async with AsyncExitStack() as stack:

        async def launch(name, text):
            (tmp_path / f"{name}.conf").write_text(text)
            node = await stack.enter_async_context(daemon(BINARY, "-c", f"{name}.conf", cwd=tmp_path))
            await node.says("Server is ready")

        yield launch


def certificate(folder, name):
    """Self-signed, so each is its own authority."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.pem", folder / f"{name}.key"


@pytest.fixture
def tls(tmp_path):
    """A server's TLS block that demands a client certificate, and the settings that satisfy it."""
    (ca, _), (cert, key) = certificate(tmp_path, "server"), certificate(tmp_path, "client")
    block = 'tls { cert_file: "server.pem", key_file: "server.key", ca_file: "client.pem", verify: true }\n'
    return block, {"CROWS_NATS_CA": ca, "CROWS_NATS_CERT": cert, "CROWS_NATS_KEY": key}


async def test_a_cluster_behind_tls_keeps_three_replicas(tmp_path, tls):
    ports, configs = free_ports(6), []
    routes = json.dumps([f"nats://127.0.0.1:{port}" for port in ports[3:]])
    for n in range(3):
        text = config(store=str(tmp_path / f"store{n}"), passwords=PASSWORDS, host="127.0.0.1", port=ports[n])
        text += f'cluster {{ name: c, listen: "127.0.0.1:{ports[3 + n]}", routes: {routes} }}\n'
        configs.append(f"server_name: n{n}\n{text}{tls[0]}")
    env = tls[1] | {
        "CROWS_NATS_URL": ", ".join(f"tls://127.0.0.1:{port}" for port in ports[:3]),
        "CROWS_NATS_REPLICAS": 3,
    }
    async with (
        cluster(BINARY, tmp_path, configs),
        apart(SERVICES, tmp_path, lambda s: env | {"CROWS_NATS_PASSWORD": PASSWORDS[s]}) as copies,
    ):
        await hosting_story.fly_a_list(copies["gateway"].owner, items=3)
        info = await copies["boss"].context.bus.stream_info()
    assert info["config"]["num_replicas"] == 3
    assert len(info["cluster"]["replicas"]) == 2  # beside the leader


async def test_a_connection_is_refused_unless_both_sides_are_who_they_should_be(
    tmp_path, launch, tls, server
):
    [port] = free_ports(1)
    await launch(
        "one", config(store=str(tmp_path), passwords=PASSWORDS, host="127.0.0.1", port=port) + tls[0]
    )
    good = tls[1] | {"CROWS_NATS_URL": f"tls://127.0.0.1:{port}", "CROWS_NATS_PASSWORD": PASSWORDS["boss"]}
    await (await Bus.connect("boss", load_settings(good))).close()
    for change in (
        {"CROWS_NATS_CA": certificate(tmp_path, "stranger")[0]},
        {"CROWS_NATS_CERT": "", "CROWS_NATS_KEY": ""},
        {"CROWS_NATS_PASSWORD": "wrong"},
        server.login("boss"),  # it offers no TLS
    ):
        with pytest.raises(Refusal):
            await Bus.connect("boss", load_settings(good | change), patience=0.5)


class Key:
    """An NKey. The first letter of its public form says whose it is: Operator, Account or User."""

    def __init__(self, role):
        private, prefix = Ed25519PrivateKey.generate(), ord(role) - ord("A")
        self.sign = private.sign
        self.public = self._encode(bytes([prefix << 3]) + private.public_key().public_bytes_raw())
        self.seed = self._encode((18 << 11 | prefix << 6).to_bytes(2) + private.private_bytes_raw())

    def _encode(self, data):
        return base64.b32encode(data + crc_hqx(data, 0).to_bytes(2, "little")).decode().rstrip("=")


def jwt(issuer, subject, **claims):
    def part(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    body = {"iss": issuer.public, "sub": subject.public, "iat": 1}
    body["nats"] = claims | {"version": 2}
    signed = b".".join(
        part(json.dumps(each).encode()) for each in ({"typ": "JWT", "alg": "ed25519-nkey"}, body)
    )
    return (signed + b"." + part(issuer.sign(signed))).decode()


async def test_the_whole_flock_runs_on_one_credentials_file(tmp_path, launch, flock):
    operator, system, account, user = map(Key, "OAAU")
    unlimited = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = unlimited | dict.fromkeys(("conn", "disk_storage", "streams"), -1)
    accounts = {
        system.public: jwt(operator, system, type="account"),
        account.public: jwt(operator, account, type="account", limits=limits),
    }
    [port] = free_ports(1)
    (tmp_path / "operator.jwt").write_text(jwt(operator, operator, type="operator"))
    await launch(
        "operated",
        f'listen: "127.0.0.1:{port}"\njetstream {{ store_dir: "store" }}\noperator: "operator.jwt"\n'
        f"system_account: {system.public}\n"
        f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}\n",
    )
    (tmp_path / "user.creds").write_text(
        f"-----BEGIN NATS USER JWT-----\n{jwt(account, user, type='user', **unlimited)}\n"
        "------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed}\n------END USER NKEY SEED------\n"
    )
    env = {"CROWS_NATS_URL": f"nats://127.0.0.1:{port}", "CROWS_NATS_CREDS": tmp_path / "user.creds"}

    await flock.say("moved from a laptop")
    await backup(load_settings({"CROWS_HOME": flock.home.path}), str(tmp_path / "flock.backup"))
    await restore(load_settings(env), str(tmp_path / "flock.backup"), replace=False)
    async with daemon(*CROWS, "up", "--port", "0", cwd=tmp_path, **env) as up:
        await up.says("Sign in: ")
        way_in = exported((await run(*CROWS, "env", cwd=tmp_path)).out)
        async with RemoteOwner(way_in["CROWS_URL"], way_in["CROWS_TOKEN"]) as owner:
            assert (await owner.messages("lobby")).messages[0].text == "moved from a laptop"
            await hosting_story.fly_a_list(owner, items=2)
    assert not (tmp_path / ".crows/nats").exists()


def test_the_documented_permissions_are_the_real_ones():
    page = (hosting_story.ROOT / "docs/deploy.md").read_text()
    rows = {who: cells for who, *cells in re.findall(r"^\| (.+?) \| (.*?) \| (.*?) \|$", page, re.M)}
    for user in USERS:
        mine = [
            rows[who]
            for who in (
                "every service" if user != "owner" else "",
                f"`{user}` also",
                f"`{user}`, to upgrade",
                f"`{user}`",
            )
            if who in rows
        ]
        for column, real in enumerate(permissions(user)):
            documented = re.findall("`(.+?)`", " ".join(row[column] for row in mine).replace("NAME", user))
            assert sorted(documented) == sorted(real), user
