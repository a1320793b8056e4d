"""What the other services would have written, in few words."""

from crows_shared.protocol.calls import Prompt
from crows_shared.protocol.events import About, Enrolled, FlightAsked, Listed, Posted, Row, Watch
from crows_shared.todo import Item

CLEAR = {"answers_request": 0.95, "states_fact_without_source": 0.05, "contradicts_earlier": 0.05}
DOUBTFUL = CLEAR | {"states_fact_without_source": 0.5}
BREACH = CLEAR | {"states_fact_without_source": 0.92}
SCORES = {"clear": CLEAR, "doubtful": DOUBTFUL, "breach": BREACH, "unchecked": dict.fromkeys(CLEAR)}
QUESTION = "How long do crows live?"


def enrolled(name):
    return Enrolled(name, f"hash-of-{name}", ("lobby",))


def said(id, text, **fields):
    return Posted(id, "lobby", "owner", "say", text, **fields)


def request(id="r1", text=QUESTION, **fields):
    return Posted(id, "lobby", "owner", "request", text, **fields)


def delivery(id, crow, text="About eight years.", request="r1", kind="deliver"):
    """As the gateway stores one."""
    return Posted(id, "lobby", crow, kind, text, refers_to=request, about=About(QUESTION))


def listed(*texts, **fields):
    """A list whose jobs are j1, j2 and so on."""
    rows = tuple(Row(Item(text), f"j{number}", new=True) for number, text in enumerate(texts, 1))
    return Listed("list-a", "A list", rows, **fields)


def verdict(post, band):
    return Watch(post.id, post.nest, post.author, post.refers_to, band, SCORES[band], "jev", "a-judge", 0.7)


def crow_flight(job, seat=0):
    prompt = Prompt("crow", "You are a crow.", job.text, 500, subject=job.text)
    return FlightAsked(job.seat_id(seat), job.id, "crow", prompt, job.seats[seat].crow)
