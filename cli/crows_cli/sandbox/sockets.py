"""Keeps a command from the owner's Unix sockets, to which a read-only disk does not stop it connecting."""

import os
import struct
from collections.abc import Callable
from functools import cache
from pathlib import Path

SESSION_VARIABLES = frozenset(
    [
        "SSH_AUTH_SOCK",
        "SSH_AGENT_PID",
        "SSH_TTY",
        "SSH_ASKPASS",
        "GIT_ASKPASS",
        "GPG_AGENT_INFO",
        "GPG_TTY",
        "DISPLAY",
        "XAUTHORITY",
        "WAYLAND_DISPLAY",
        "DBUS_SESSION_BUS_ADDRESS",
        "SESSION_MANAGER",
        "XDG_RUNTIME_DIR",
        "DOCKER_HOST",
        "TMUX",
        "TMUX_PANE",
        "STY",
        "KRB5CCNAME",
        "TMP",
        "TEMP",
    ]
)
_CREATE_RULESET, _RESTRICT_SELF = 444, 446  # Landlock's system calls
_SCOPE_ABSTRACT_SOCKETS = 1
_SET_NO_NEW_PRIVILEGES = 38


def in_files() -> set[Path]:
    """Every socket that is open now and has a path."""
    rows = (line.split(maxsplit=7) for line in Path("/proc/net/unix").read_bytes().splitlines())
    paths = {os.fsdecode(row[7]) for row in rows if row[7:] and row[7].startswith(b"/")}
    return {Path(path) for path in paths if os.path.exists(path) and Path(path).is_socket()}


@cache
def abstract_guard() -> Callable[[], None] | None:
    """To be called in a new process, which then cannot reach sockets without a path, such as X11's.

    Those belong to the network, which is shared. Linux before 6.12 has no such guard.
    """
    import ctypes

    libc, number = ctypes.CDLL(None), ctypes.c_long
    rules = struct.pack("QQQ", 0, 0, _SCOPE_ABSTRACT_SOCKETS)
    ruleset = libc.syscall(number(_CREATE_RULESET), rules, number(len(rules)), number(0))
    if ruleset < 0:
        return None

    def guard() -> None:
        libc.prctl(_SET_NO_NEW_PRIVILEGES, number(1), number(0), number(0), number(0))
        if libc.syscall(number(_RESTRICT_SELF), number(ruleset), number(0)):
            raise OSError("Landlock refused")

    return guard
