"""The gateway's `Outsider`, over HTTP."""

from typing import Self

from crows_cli.remote import Remote, segment
from crows_shared.protocol import agent_views as a
from crows_shared.protocol import views as v


class RemoteCrow(Remote):
    def acting_as(self, name: str) -> Self:
        """With the owner's token, for a crow that holds none."""
        self._session.headers[a.AS_CROW] = name
        return self

    async def wait_for_work(self, seconds: float, nest: str = "") -> a.Offer:
        return await self.get("/work", a.Offer, wait=seconds, nest=nest or None)

    async def claim(self, id: str) -> a.Lease:
        return await self.send(f"/work/{segment(id)}/claim", {}, a.Lease)

    async def renew(self, id: str) -> a.Lease:
        return await self.send(f"/work/{segment(id)}/renew", {}, a.Lease)

    async def release(self, id: str) -> v.Done:
        return await self.send(f"/work/{segment(id)}/release", {}, v.Done)

    async def give_up(self, id: str, why: str) -> v.Done:
        return await self.send(f"/work/{segment(id)}/give-up", a.Excuse(why), v.Done)

    async def deliver(self, id: str, text: str) -> v.Message:
        return await self.send(f"/work/{segment(id)}/deliver", a.Delivery(text), v.Message)

    async def standing(self) -> a.Standing:
        return await self.get("/standing", a.Standing)
