"""What a long-running process writes about itself."""

import json
import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from crows_shared.display.markup import plain
from crows_shared.settings import Settings

_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]+(?=@)")
_HIDDEN = "[hidden]"


def for_people() -> None:
    """Warnings and errors, as plain lines."""
    _install(_Plain())


def for_machines(service: str, package: str, settings: Settings) -> None:
    """One JSON object a line, with the news of the service's `package` as well as every warning and error."""
    secrets = (*settings.model_keys, settings.token, settings.nats_password)
    _install(JsonLines(service, secrets))
    for name in ("crows_shared", package):
        logging.getLogger(name).setLevel(logging.INFO)


class JsonLines(logging.Formatter):
    """ASCII only, so that nobody's text can break a line or steer a terminal."""

    def __init__(self, service: str, secrets: Iterable[str]) -> None:
        super().__init__()
        self._service = service
        self._secrets = [secret for secret in secrets if secret]

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": self._hide(record.getMessage()),
        }
        if record.exc_info:
            line["traceback"] = self._hide(self.formatException(record.exc_info))
        return json.dumps(line).replace("\x7f", r"\u007f")

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _HIDDEN)
        return _LOGIN_IN_URL.sub(_HIDDEN, text)


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"crows: {plain(super().format(record))}"


def _install(formatter: logging.Formatter) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    # A library may lower its own level, and would then log whole requests.
    handler.addFilter(lambda record: record.levelno >= logging.WARNING or record.name.startswith("crows_"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
