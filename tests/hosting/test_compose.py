"""compose.yaml without an engine: what it promises, and its own commands run as plain processes."""

import asyncio
import json
import os
import re
import sys
import tomllib
from contextlib import AsyncExitStack

import msgspec
import pytest
import yaml

from crows_cli.remote import RemoteOwner
from crows_shared import settings
from crows_shared.protocol.subjects import SERVICES
from crows_shared.settings import GUARDRAILS, Settings, variable
from tests.conftest import BINARY
from tests.support import hosting_story
from tests.support.hosting import CROWS, daemon, exported, free_ports, run

COMPOSE = (hosting_story.ROOT / "compose.yaml").read_text()
VARIABLES = [variable(field.name) for field in msgspec.structs.fields(Settings)]
# Compose decides these itself, or they are for a NATS that it does not run.
ITS_OWN = re.compile("CROWS_(HOME|URL|TOKEN|NATS_.*|BWRAP|SANDBOX_.*)")


def services(**dotenv):
    text = re.sub(r"\$\{(\w+):-([^}]*)\}", lambda m: json.dumps(str(dotenv.get(m[1]) or m[2]))[1:-1], COMPOSE)
    assert "$" not in text
    return yaml.safe_load(text)["services"]


def environment(service):
    return {name: str(value or "") for name, value in service.get("environment", {}).items()}


def mounts(service):
    """Volumes by where they are mounted."""
    return {path: name for name, path, *_ in (each.split(":") for each in service["volumes"])}


def test_no_service_runs_an_earlier_releases_image():
    version = tomllib.loads((hosting_story.ROOT / "pyproject.toml").read_text())["project"]["version"]
    images = {service["image"] for name, service in services().items() if name != "nats"}
    assert images == {f"so-many-crows:{version}"}


def test_only_the_runner_gets_api_keys():
    given = services(ANTHROPIC_API_KEY="sk-one", TYPESAFE_API_KEY="sk-two", OPENAI_API_KEY="sk-three")
    assert [name for name, service in given.items() if "sk-" in json.dumps(service)] == ["crow-runner"]
    assert not [name for name, service in given.items() if "env_file" in service]


def test_every_setting_reaches_the_flock_and_all_agree_on_the_guardrails():
    wanted = {name: f"my-{name}" for name in VARIABLES if not ITS_OWN.fullmatch(name)}
    given = [environment(services(**wanted)[name]).items() for name in SERVICES]
    assert set(wanted.items()) <= set().union(*given)
    assert all((variable(name), wanted[variable(name)]) in each for name in GUARDRAILS for each in given)


def test_with_no_dotenv_or_the_example_every_default_is_the_programs_own(tmp_path):
    for name in SERVICES:
        loaded = settings.load(environment(services()[name]) | {"CROWS_ENV_FILE": os.devnull})
        assert msgspec.structs.replace(loaded, nats_url="", url="", home=".crows") == Settings()
    example = (hosting_story.ROOT / ".env.example").read_text()
    (tmp_path / ".env").write_text(re.sub(r"^# (?=\w+=)", "", example, flags=re.M))
    assert settings.load({}, tmp_path / ".env") == Settings()
    assert all(f"${{{name}:-" in COMPOSE for name in re.findall(r"(\w+)=", example))


def test_each_container_is_confined_and_reads_only_its_own_secrets():
    for name, service in services().items():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert service["user"] == "10001:10001" and service["read_only"] and service["cap_drop"] == ["ALL"]
        if name not in ("setup", "restore"):
            secret = [each for each in service["volumes"] if each.startswith(("for-", "secrets"))]
            assert secret == [f"for-{name}:/run/crows:ro"]
            assert service["restart"] == "unless-stopped" and service["healthcheck"]["test"]


class Host:
    """Stands in for the engine: a volume is a folder, and an address on the network is one on loopback."""

    def __init__(self, folder, stack, **dotenv):
        http, self.nats_port = free_ports(2)
        self.services = services(CROWS_PORT=http, CROWS_NATS_PORT=self.nats_port, **dotenv)
        self.folder, self.stack, self.running = folder, stack, []

    def container(self, name, instance):
        """A root folder, laid out as the image and the service's volumes have it."""
        root = self.folder / instance
        if not root.exists():
            for path in ("home/crows", "tmp"):
                (root / path).mkdir(parents=True)
            for path, volume in mounts(self.services[name]).items():
                (self.folder / volume).mkdir(exist_ok=True)
                (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
                (root / path[1:]).symlink_to(self.folder / volume)
        return root

    def prepare(self, name, command=None, copy=1):
        root, service = self.container(name, f"{name}-{copy}"), self.services[name]

        def here(text):
            text = re.sub(r"(^| )/(?=tmp|run|var|home)", lambda m: f"{m[1]}{root}/", text)
            return text.replace("0.0.0.0", "127.0.0.1").replace("nats:4222", f"127.0.0.1:{self.nats_port}")

        program, *arguments = command or service["command"]
        programs = {
            "crows": CROWS,
            "python": (sys.executable,),
            "nats-server": (BINARY, "-a", "127.0.0.1", "-p", str(self.nats_port), "-m", "-1"),
        }
        env = {key: here(value) for key, value in environment(service).items()}
        return (*programs.get(program, [program]), *map(here, arguments)), env | {"cwd": root / "home/crows"}

    async def exec(self, name, *command, **options):
        command, env = self.prepare(name, command)
        ended = await run(*command, **env | options)
        assert ended.status == 0, ended.err
        return ended.out

    async def start(self, name, copy=1):
        command, env = self.prepare(name, copy=copy)
        self.running.append(started := await self.stack.enter_async_context(daemon(*command, **env)))
        await started.says({"nats": "Server is ready", "gateway": "crows link"}.get(name, "Ready"))

    async def up(self):
        await self.exec("setup")
        await self.start("nats")
        await asyncio.gather(*map(self.start, SERVICES), self.start("crow-runner", copy=2))
        return exported(await self.exec("gateway", "crows", "env"))

    async def down(self):
        """Stop everything, NATS last, and return what the services logged."""
        (nats, *others), self.running = self.running, []
        for each in others:
            each.process.terminate()
        assert [await each.ended() for each in others] == [0] * len(others)
        nats.process.terminate()
        await nats.ended()
        return [line for each in others for line in each.lines]


@pytest.mark.timeout(240)
async def test_the_files_own_commands_fly_a_list_and_keep_a_quarantine(tmp_path, api):
    api.control(latency_ms=100, noul_rules=[hosting_story.FABRICATION])
    async with AsyncExitStack() as stack:
        host = Host(tmp_path, stack, CROWS_FLOCK_CAP=3, **api.environ)
        env = await host.up()
        assert exported(await host.exec("gateway", "crows", "env", cwd=tmp_path)) == env
        owner = await stack.enter_async_context(RemoteOwner(env["CROWS_URL"], env["CROWS_TOKEN"]))
        await hosting_story.runners_up(owner, 2)
        report = await hosting_story.fly_a_list(owner)
        assert api.stats()["peak"]["combined"] == 3
        request = await hosting_story.follow_the_recipes(env)
        logged = await host.down()

        assert await host.up() == env
        assert await owner.report(report.id) == report
        await hosting_story.ash_is_quarantined(owner, request)
        await hosting_story.reinstate_ash(owner)

    secrets = {path.name: path.read_text().strip() for path in (tmp_path / "secrets/secrets").glob("[a-z]*")}
    for name in SERVICES:
        handed = "".join(path.read_text() for path in (tmp_path / f"for-{name}").iterdir())
        own = {name, "token", "owner"} if name == "gateway" else {name}
        assert {key for key, secret in secrets.items() if secret in handed} == own
    assert {json.loads(line)["service"] for line in logged} == set(SERVICES)
    for unwanted in (*secrets.values(), api.environ["ANTHROPIC_API_KEY"], "HTTP Request", "signin#"):
        assert unwanted not in "".join(logged)
