"""Giving an outside crow its token, and taking it away."""

import json

from crows_cli.attach import ANSWERING, Client, attach, running_flock
from crows_cli.remote import RemoteOwner
from crows_cli.text import note, plain, print_json
from crows_shared.errors import Refusal
from crows_shared.protocol.names import BOSS, LOBBY, check_crow_name, quoted
from crows_shared.protocol.views import CrowToken, Enrolment, Post
from crows_shared.settings import Settings

# Unless a server is `required`, Codex may start its first turn without that server's tools.
_CODEX = """[mcp_servers.crows]
url = {url}
http_headers = {{ Authorization = {bearer} }}
required = true
startup_timeout_sec = 60
tool_timeout_sec = 90"""


async def issue(owner: Client, name: str, nests: tuple[str, ...]) -> CrowToken:
    """Enrol a crow, or take up the outside crow of that name. Only hashes are kept, so the token is new."""
    check_crow_name(name)
    known = next((crow for crow in (await owner.crows()).crows if crow.name.lower() == name.lower()), None)
    if known is None:
        issued = await owner.enrol(Enrolment(name, nests or (LOBBY,)))
        note(f"{issued.name} is enrolled.")
        return issued
    members = {nest.name: nest.members for nest in (await owner.nests()).nests}
    for nest in nests:  # before the old token ends
        if nest not in members:
            raise Refusal(f"There is no nest named {quoted(nest)}.", 404)
    issued = await owner.rotate(name)
    note(f"{issued.name} has a new token. Any earlier one no longer works.")
    for nest in nests:
        if known.name not in members[nest]:
            await owner.post(LOBBY, Post(text=f"add {known.name} to {nest}", to=BOSS))
    return issued


async def print_token(settings: Settings, name: str, nests: tuple[str, ...]) -> None:
    async with attach(settings, ANSWERING) as owner:
        print(plain((await issue(owner, name, nests)).token))


async def print_mcp(settings: Settings, name: str, nests: tuple[str, ...], codex: bool = False) -> None:
    async with RemoteOwner(*running_flock(settings, "mcp")) as owner:
        issued = await issue(owner, name, nests)
    url, bearer = f"{owner.url}/mcp", f"Bearer {issued.token}"
    if codex:
        print(_CODEX.format(url=json.dumps(url), bearer=json.dumps(bearer)))
    else:
        server = {"type": "http", "url": url, "headers": {"Authorization": bearer}}
        print_json({"mcpServers": {"crows": server}})
        note("This is for Claude Code and most other clients. For Codex, add --codex.")


async def revoke(settings: Settings, name: str) -> None:
    async with attach(settings, ANSWERING) as owner:
        print(plain((await owner.revoke(name)).message))
