"""The first step of `docker compose up`: a folder for each container, holding its own secrets alone."""

from pathlib import Path

from crows_cli import nats_server
from crows_cli.home import Home, write_private
from crows_shared.errors import Refusal
from crows_shared.protocol.subjects import SERVICES
from crows_shared.settings import Settings


async def provision(settings: Settings, folder: Path, store: Path) -> None:
    """The secrets are made once, in `CROWS_HOME`. What is handed out is written afresh at each start."""
    home = Home(settings.home)
    passwords: dict[str, str] = {user: home.secret(user) for user in nats_server.USERS}
    # A service reads its file as its CROWS_ENV_FILE.
    files = {f"{service}/env": f"CROWS_NATS_PASSWORD={passwords[service]}\n" for service in SERVICES}
    files["gateway/env"] += (
        f"CROWS_TOKEN={home.secret('token')}\nNATS_USER=owner\nNATS_PASSWORD={passwords['owner']}\n"
    )
    files["nats/server.conf"] = (
        nats_server.config(store=str(store), passwords=passwords, host="0.0.0.0", port=4222)
        + 'http: "127.0.0.1:8222"\n'  # it asks for no password, so only the health check may reach it
    )
    for name, text in files.items():
        try:
            (folder / name).parent.mkdir(0o700, parents=True, exist_ok=True)
            write_private(folder / name, text)
        except OSError as error:
            raise Refusal(f"Cannot write {folder / name}: {error.strerror}.") from None
    print("The secrets are in place. To sign in: docker compose exec gateway crows link")
