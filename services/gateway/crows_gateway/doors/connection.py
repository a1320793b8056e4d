"""An HTTP connection that is dropped once its caller has stopped reading, which frees what it holds."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

STALLED_AFTER = 30.0


class Connection(HttpToolsProtocol):
    """Uvicorn by itself waits for ever to write, even on a connection that it is closing."""

    _check: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if self.server_state.lame_duck:  # the server has already closed the others, and would wait for this
            self.shutdown()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._check_later()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_checking()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_checking()

    def _check_later(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._check = self.loop.call_later(STALLED_AFTER, self._drop_if_stalled, unsent)

    def _stop_checking(self) -> None:
        if self._check:
            self._check.cancel()

    def _drop_if_stalled(self, unsent: int) -> None:
        if self.transport.get_write_buffer_size() < unsent:
            self._check_later()
        else:
            self.transport.abort()
