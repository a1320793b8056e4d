"""`crows env` and `crows link`: the owner's ways in to a running flock."""

import os
import shlex

from crows_cli.attach import running_flock, running_here
from crows_cli.home import Home
from crows_cli.text import note
from crows_shared.settings import Settings, read_dotenv

_NATS_LOGIN = ("NATS_URL", "NATS_USER", "NATS_PASSWORD")


async def print_env(settings: Settings) -> None:
    url, token = running_flock(settings, "env")
    login = _nats_login(settings)
    for name, value in ({"CROWS_URL": url, "CROWS_TOKEN": token} | login).items():
        print(f"export {name}={shlex.quote(value)}")
    if not login:
        note("This flock's NATS is run elsewhere. Set NATS_URL, NATS_USER and NATS_PASSWORD yourself.")


def _nats_login(settings: Settings) -> dict[str, str]:
    """The owner's NATS user: from the flock in this home, else as it was given to us, as under Compose."""
    if (running := running_here(settings)) and running.nats_url:
        return dict(
            zip(_NATS_LOGIN, (running.nats_url, "owner", Home(settings.home).secret("owner")), strict=True)
        )
    saved = read_dotenv(os.environ)
    return {name: value for name in _NATS_LOGIN if (value := os.environ.get(name) or saved.get(name))}


async def print_link(settings: Settings) -> None:
    from crows_cli.remote import RemoteOwner
    from crows_shared import signin

    url, token = running_flock(settings, "link")
    async with RemoteOwner(url, token) as owner:
        await owner.status()  # a link made from the wrong token would only fail later, in the browser
        print(signin.link(owner.url, token))
