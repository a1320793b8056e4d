"""What the other services would have written, in few words."""

from crows_shared.protocol.calls import Prompt, declines, opening
from crows_shared.protocol.events import (
    About,
    Enrolled,
    FlightAsked,
    Listed,
    ListSent,
    Placed,
    Posted,
    Row,
    SentItem,
    Watch,
)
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


def command(id, text, service, **fields):
    return said(id, text, to=service, command_to=service, **fields)


def request(id="r1", text=QUESTION, **fields):
    return Posted(id, "lobby", "owner", "request", text, **fields)


def delivery(id, crow, text="About eight years.", request="r1", kind="deliver"):
    """As the gateway stores one that is made unasked. While its request is open, it waits to be `placed`."""
    about = About(QUESTION)
    return Posted(id, "lobby", crow, kind, text, refers_to=request, declines=declines(text), about=about)


def placed(post, place=None):
    return Placed(post.refers_to, post.id, place)


def sent(*items, run="j", **fields):
    """A list as the gateway hands it to Boss, whose new jobs are then j0000, j0001 and so on."""
    items = tuple(SentItem(Item(each)) if isinstance(each, str) else each for each in items)
    return ListSent("list-a", run, "A list", items, **fields)


def listed(*texts, **fields):
    """Boss's run of a list whose jobs are j1, j2 and so on."""
    rows = tuple(Row(Item(text), f"j{number}", new=True) for number, text in enumerate(texts, 1))
    return Listed("list-a", "A list", rows, **fields)


def verdict(post, band):
    return Watch(post.id, post.nest, post.author, post.refers_to, band, SCORES[band], "jev", "a-judge", 0.7)


def crow_flight(job, place=0):
    prompt = Prompt("crow", "You are a crow.", opening(job.text), 500, subject=job.text)
    return FlightAsked(job.attempt_id(place), job.id, "crow", prompt, job.attempts[place].crow)
