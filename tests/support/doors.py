"""The two ways to post, behind one call that gives the status and the JSON."""

import json

from tests.support.flock import PATIENCE


def _bytes(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


class Http:
    def __init__(self, flock, token=None):
        self._flock, self.token = flock, token

    async def send(self, body, nest="lobby"):
        return await self._flock.http("POST", f"/api/nests/{nest}/messages", _bytes(body), self.token)

    async def post(self, text, nest="lobby", **fields):
        status, message = await self.send({"text": text, **fields}, nest)
        assert status == 201, message
        return message

    async def deliver(self, text, request, **fields):
        return await self.post(text, request.nest, kind="deliver", refers_to=request.id, **fields)

    async def status(self, text="Caw", nest="lobby", **fields):
        return (await self.send({"text": text, **fields}, nest))[0]

    async def feed(self, nest="lobby"):
        return (await self._flock.get(f"/api/nests/{nest}/messages?limit=1000", self.token))["messages"]


class Nats(Http):
    """As `nats request` does it: the owner's login, no headers, and a reply to the default inbox."""

    async def send(self, body, nest="lobby"):
        async with self._flock.nats() as client:
            reply = await client.request(f"crows.post.{nest}", _bytes(body), timeout=PATIENCE)
        fields = json.loads(reply.data)
        return fields.pop("status"), fields


async def outsider(flock, name, *nests):
    """Enrol an outside crow, and return its door."""
    return Http(flock, await flock.enrol(name, *nests))


async def quarantine(flock, name, nest="lobby"):
    """Have a crow run into three guardrails, and return the ask that this opens."""
    for _ in range(3):
        assert await Http(flock).status(nest=nest, kind="flag", author=name) == 403
    ask = await flock.until(lambda: flock.state.asks.get(flock.state.crow(name).case))
    return ask.asked


async def quarantined(flock):
    return [crow["name"] for crow in (await flock.get("/api/crows"))["crows"] if crow["quarantined"]]


class Events:
    """`async with Events(flock) as stream` follows the server-sent events."""

    def __init__(self, flock, token=None, last=None):
        headers = {"Authorization": f"Bearer {token or flock.token}"}
        resume = {} if last is None else {"Last-Event-ID": str(last)}
        self._request = flock.session.get("/api/events", headers=headers | resume)
        self.last = last

    async def __aenter__(self):
        self._reply = await self._request.__aenter__()
        assert (self._reply.status, self._reply.content_type) == (200, "text/event-stream")
        return self

    async def __aexit__(self, *error):
        await self._request.__aexit__(*error)

    async def through(self, text):
        """The data of each event, up to and including the message with this text."""
        found = []
        while not found or found[-1].get("text") != text:
            frame = (await self._reply.content.readuntil(b"\n\n")).decode()
            assert frame, "the stream ended"
            fields = dict(line.split(": ", 1) for line in frame.strip("\n").split("\n"))
            self.last = fields.get("id", self.last)
            found += [json.loads(fields["data"])] if "data" in fields else []
        return found
