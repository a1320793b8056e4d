"""Finding what to forget, showing what would go with it, and forgetting it."""

import asyncio
from collections import Counter
from collections.abc import Iterable

from crows_gateway.forgetting.by_date import DateSelection, read_date
from crows_gateway.forgetting.catalogue import Catalogue
from crows_gateway.forgetting.selection import Selection, ThingSelection
from crows_gateway.forgetting.sweeper import is_swept, last_bundle
from crows_gateway.gateway import Gateway, RuleContext
from crows_gateway.lists.sending import check_started
from crows_shared.errors import Refusal
from crows_shared.fold.texts import jobs_ended_by
from crows_shared.log.bus import is_replicated
from crows_shared.protocol import views as v
from crows_shared.protocol.events import Decision, Forgotten
from crows_shared.protocol.names import LIST_PREFIX
from crows_shared.protocol.subjects import TEXTS
from crows_shared.protocol.text import Ref, names

_OUT_OF_REACH = (
    "Out of reach: your own files and results files, backups and logs set aside by a restore, and whatever "
    "was already sent to a model provider, an outside crow or a notification."
)
_IN_GIT = "So is git: coding agents' commits, their messages and their branches stay in your repository."
_IN_A_CLUSTER = "A NATS cluster also keeps recent writes in its Raft log, until it compacts that."
DISPENSABLE = ("history", "notes", "others")
"""Receipts of which a job can lose a line. It is called off if it loses anything else."""
SHOWN = 20
FOUND = 50
ERASE_WAIT = 60
CLOSE_WAIT = 1
_AN_EVENT = 2000  # texts
_A_RECORD = 10_000
_ORDER = {"list": 0, "document": 1, "item": 2, "message": 3, "text": 4}


async def find(gateway: Gateway, words: str) -> v.Things:
    """Whatever the case of the letters. The newest of each kind come first."""
    catalogue, words = Catalogue(gateway.flock, gateway.archive), words.strip().lower()
    refs = [text.ref async for text in catalogue.texts() if words in text.body.lower()]
    things = await _things(catalogue, reversed(refs), words)
    return v.Things(things[:FOUND], len(things))


async def preview(gateway: Gateway, wish: v.Forget) -> v.ForgetPlan:
    chosen = await _select(gateway, wish)
    going, quoting, staying = [
        await _things(chosen.catalogue, refs) for refs in (chosen.going, chosen.quoting, chosen.staying)
    ]
    return v.ForgetPlan(
        dict(Counter(thing.kind for thing in (*going, *quoting))),
        going=v.Things(going[:SHOWN], len(going)),
        quoting=v.Things(quoting[:SHOWN], len(quoting)),
        staying=v.Things(staying[:SHOWN], len(staying)),
        called_off=len(jobs_ended_by(gateway.flock, {*chosen.going, *chosen.quoting}, DISPENSABLE)),
        lists=sorted({thing.nest for thing in (*going, *quoting) if thing.nest.startswith(LIST_PREFIX)}),
    )


async def forget(gateway: Gateway, wish: v.Forget) -> v.Forgot:
    flock, chosen = gateway.flock, await _select(gateway, wish)
    done: set[Ref] = set()
    called_off: set[str] = set()
    removals = dict(flock.removals)
    # A service may have decided something just before it read `Forgotten`, so look again afterwards.
    while True:
        while some := await _record_some(gateway, chosen, done, called_off):
            done |= some
        await gateway.follower.until(lambda: called_off.isdisjoint(flock.jobs), CLOSE_WAIT)
        erased = await gateway.follower.until(lambda: is_swept(flock), ERASE_WAIT)
        await chosen.catch_up()
        if not erased or done.issuperset([*chosen.going, *chosen.quoting]):
            break
    if erased:
        await gateway.scrub()  # another gateway may have swept the store first
    left = sum(map(len, flock.erasing.values()))
    staying = await _things(chosen.catalogue, chosen.staying)
    message = _outcome(len(done), len(called_off), staying, erased)
    if dropped := [id for id, removal in removals.items() if names(removal.change, done)]:
        message += (
            f" Rejected work had yet to come off its branch, and now stays there: {', '.join(dropped)}."
            " Revert it with git."
        )
    beyond = await out_of_reach(gateway)
    return v.Forgot(len(done), len(called_off), len(staying), left, erased, message, beyond)


async def out_of_reach(gateway: Gateway) -> str:
    info = await gateway.service.bus.stream_info(TEXTS)
    in_git, in_a_cluster = gateway.archive.has_runs(), bool(info and is_replicated(info))
    return " ".join([_OUT_OF_REACH, *[_IN_GIT] * in_git, *[_IN_A_CLUSTER] * in_a_cluster])


async def _record_some(gateway: Gateway, chosen: Selection, done: set[Ref], called_off: set[str]) -> set[Ref]:
    """The thing's own words go last: until they have, a second try finds all that quotes them."""
    through = await last_bundle(gateway)
    await gateway.follower.catch_up()
    await chosen.catch_up()
    refs = [ref for ref in (*chosen.quoting, *reversed(chosen.going)) if ref not in done][:_A_RECORD]
    some = {*refs, *chosen.fingerprints(refs)} - done if refs else set()

    def rule(context: RuleContext) -> tuple[Decision, str]:
        for id, sent in context.flock.sent_lists.items():
            if names(sent, some):
                check_started(context.flock, id)
        called_off.update(job.id for job in jobs_ended_by(context.flock, some, DISPENSABLE))
        texts = tuple(sorted(some))
        starts = range(0, len(texts), _AN_EVENT)
        return [
            Forgotten("" if at or done else chosen.what, through, texts[at : at + _AN_EVENT], DISPENSABLE)
            for at in starts
        ], ""

    if some:
        await gateway.commit(rule)
    return some


def _outcome(texts: int, called_off: int, staying: list[v.Thing], erased: bool) -> str:
    if not erased:
        return (
            "It reads as forgotten, but is not all off the disk yet. A running gateway goes on erasing, "
            "and forgetting it again tells you when that is done."
        )
    if not texts:
        return "Nothing of that is left to forget."
    jobs = f" Open work called off: {called_off:,}." if called_off else ""
    ids = ", ".join(thing.id for thing in staying[:5]) + ", …" * (len(staying) > 5)
    others = f" Some of the same words are still in {ids}." if staying else ""
    return f"Forgotten, and erased from the flock's disk.{jobs}{others}"


async def _select(gateway: Gateway, wish: v.Forget) -> Selection:
    if bool(wish.id) == bool(wish.before):
        raise Refusal('Name what to forget: either an "id" or a date "before".')
    catalogue = Catalogue(gateway.flock, gateway.archive)
    if wish.before:
        await (by_date := DateSelection(catalogue)).choose(read_date(wish.before))
        return by_date
    check_started(gateway.flock, wish.id)
    await (thing := ThingSelection(catalogue)).choose(wish.id)
    return thing


async def _things(catalogue: Catalogue, refs: Iterable[Ref], near: str = "") -> list[v.Thing]:
    """Each once, by kind. The fingerprints of requests are nothing that the owner would know."""
    things: dict[str, v.Thing] = {}
    for count, ref in enumerate(list(refs), 1):
        if ref not in catalogue.fingerprints and (text := catalogue.text(ref)) and text.body:
            thing = catalogue.thing(text, near)
            things.setdefault(thing.id, thing)
        if not count % 200:
            await asyncio.sleep(0)
    return sorted(things.values(), key=lambda thing: _ORDER[thing.kind])
