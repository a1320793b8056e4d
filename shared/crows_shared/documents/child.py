"""The process that reads files for `Readers`: an order and a file's bytes come in, and one reply goes out."""

import os
import resource
import signal
import struct
import sys
import threading
import time
from contextlib import suppress

from msgspec import Struct, msgpack

from crows_shared import files
from crows_shared.documents import formats
from crows_shared.documents.document import Document
from crows_shared.documents.kinds import MB
from crows_shared.errors import Refusal

LENGTH = struct.Struct("!Q")


class Order(Struct, frozen=True):
    name: str
    size: int
    seconds: float
    memory: int
    as_list: bool = False

    def too_slow(self) -> Refusal:
        return self._refusal(f"was not read within {self.seconds:.0f} s")

    def too_big(self) -> Refusal:
        return self._refusal(f"needs more than {self.memory // MB:,} MB of memory to read")

    def crashed(self) -> Refusal:
        return self._refusal(f"crashed its reader, or needs more than {self.memory // MB:,} MB of memory")

    def _refusal(self, cause: str) -> Refusal:
        return Refusal(f"{files.shown(self.name)} {cause}. Save a new copy of it, or split it.")


class Refused(Struct, frozen=True, tag=True):
    message: str
    status: int


def frame(message: Struct) -> bytes:
    body = msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


def serve() -> None:
    orders, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not pass for a reply
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    parent, watching = os.getppid(), False
    while length := orders.read(LENGTH.size):
        order = msgpack.decode(orders.read(*LENGTH.unpack(length)), type=Order)
        if not watching:
            _limit(parent, order.memory)
            watching = True
        # Nothing handles this signal, so it ends the process even in the middle of a library's C code.
        signal.setitimer(signal.ITIMER_PROF, order.seconds)
        replies.write(frame(_read(order, orders.read(order.size))))
        replies.flush()
        signal.setitimer(signal.ITIMER_PROF, 0)


def _read(order: Order, data: bytes) -> Document | Refused:
    try:
        return (formats.read_list if order.as_list else formats.read)(order.name, data)
    except Refusal as refusal:
        return Refused(refusal.message, refusal.status)
    except MemoryError:
        return Refused(order.too_big().message, 413)


def _limit(parent: int, memory: int) -> None:
    """Ends this process when its parent has gone, or when it takes too much memory."""

    def watch() -> None:
        # macOS does not enforce the limit below, and counts in bytes where Linux counts in KB.
        while os.getppid() == parent and not (
            sys.platform == "darwin" and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > memory
        ):
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    if sys.platform == "linux":
        with suppress(ValueError):  # the limit is lower already
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))


if __name__ == "__main__":
    serve()
