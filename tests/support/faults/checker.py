"""Guarantees 1 to 7 and 9 to 11 of docs/guarantees.md. Each check yields a sentence for each violation."""

import json
from collections import Counter
from difflib import unified_diff

from tests.support.faults.evidence import CAP, DAY_BUDGET, ITEM_BUDGET, LIST_BUDGET
from tests.support.faults.provider import ITEM, REPLY, SECRET
from tests.support.offers import Offer

THAW = 1.0
"""A call that a runner was about to make when it froze may still go out this many seconds after."""
CHECKS = []


def guarantee(number):
    def register(check):
        CHECKS.append((number, check))
        return check

    return register


def violations(evidence):
    """(guarantee, what happened) for each."""
    return [(number, found) for number, check in CHECKS for found in check(evidence)]


@guarantee(1)
def what_was_acknowledged_is_stored_once(run):
    stored = Counter(post["text"] for post in run.log.of("posted") if post.writer == "gateway")
    served = {message["id"]: message for message in run.views[-1]["lobby"]}
    for sent in run.sent("note", "request", "delivery"):
        if stored[text := sent.body["text"]] > 1:
            yield f"{text!r} is stored {stored[text]} times."
        if sent.status == 201:
            kept = served.get(sent.reply["id"], {})
            if not stored[text] or (kept.get("seq"), kept.get("text")) != (sent.reply["seq"], text):
                yield f"{text!r} was acknowledged, and is lost."
    lists, begun = run.log.grouped("list_sent", "id"), run.log.grouped("listed", "id")
    runs = Counter(sent.reply.get("id") for sent in run.sent("list"))
    for sent in run.sent("list"):
        if sent.status != 201 or len(lists[sent.reply["id"]]) != runs[sent.reply["id"]]:
            yield f"A list was answered with {sent.status} {sent.reply}, and is not stored once."
    for id in lists.keys() | begun.keys():
        if len(begun[id]) != len(lists[id]):
            yield f"List {id} was sent {len(lists[id])} times, and run {len(begun[id])} times."
    if len(lists) > len(runs):
        yield f"{len(runs)} lists were sent, and {len(lists)} are stored."


@guarantee(1)
def every_text_that_a_record_names_can_be_read(run):
    """Nobody asks the flock to forget anything here."""
    for position, bundle, place in run.log.unreadable:
        yield f"Record {position} names text {place} of bundle {bundle}, which cannot be read."
    for position, bundle, _ in run.log.unclaimed:
        yield f"Record {position} names bundle {bundle}, which no record has brought."


@guarantee(1)
def work_resumes_and_ends_once(run):
    for job in run.log.unfinished():
        yield f"Job {job} never ended."
    for job, endings in run.log.grouped("finished", "job").items():
        if len(endings) > 1:
            yield f"Job {job} ended {len(endings)} times."
    reported = {
        item.get("id"): item for report in run.views[-1]["lists"].values() for item in report["items"]
    }
    for ending in run.log.of("finished"):
        if (item := reported.get(ending["job"])) and item["status"] != ending["status"]:
            yield f"Job {ending['job']} was {ending['status']}, and is reported as {item['status']}."


@guarantee(1)
def a_flight_that_landed_is_not_paid_for_again(run):
    items, landed, released = run.log.budgets(), set(), Counter()
    for trip in run.log.trips():
        if (flight := trip.landed["flight"]) in landed:
            yield f"Flight {flight} flew again after it had landed."
        if not (trip.landed.get("lost") or trip.landed["outcome"].get("setback")):
            landed.add(flight)
        released[items[trip.landed["job"]]] += 1
    for item, paid in Counter(call.item for call in run.calls if call.billed).items():
        if paid > released[item]:
            yield f"{item} was billed for {paid} calls, and had {released[item]} flights."
    if extra := len(run.calls) - run.calls_when_settled:
        yield f"The flock made {extra} calls after its work had settled."


@guarantee(1)
def a_restart_forgets_nothing(run):
    for view in run.views[1:]:
        for name in (name for name in view if view[name] != run.views[0][name]):
            lines = (json.dumps(each[name], indent=0).splitlines() for each in (run.views[0], view))
            changed = [line for line in unified_diff(*lines, n=0) if line[:3] not in ("---", "+++", "@@ ")]
            yield f"Two looks at the {name} differ: {' '.join(changed[:6])}"
    stored = [message["id"] for message in run.views[-1]["lobby"]]
    streamed = [message["id"] for message in run.diary.streamed if message["nest"] == "lobby"]
    for reader, got in (("The event stream", streamed), ("A feed", [m["id"] for _, m in run.diary.read])):
        if got != stored:
            yield f"{reader} did not give each message once and in order ({len(got)} for {len(stored)})."


@guarantee(1)
def no_process_fails_from_a_bug(run):
    for life, last_words in run.exits:
        if "Traceback" in last_words or '"level": "error"' not in last_words:  # it must say why
            yield f"{life} failed: {last_words}"


def within_reach(run, call):
    """The calls open as `call` began, itself included, without those that a frozen runner left open."""

    def stranded(other):
        spells = ((start, end) for life, start, end in run.freezes if life == other.runner)
        return any(start <= call.began <= end + THAW for start, end in spells)

    return [other for other in (call, *(run.calls[n] for n in call.alongside)) if not stranded(other)]


@guarantee(2)
def the_cap_holds(run):
    for call in run.calls:
        if (count := len(within_reach(run, call))) > CAP:
            yield f"The provider had {count} calls open with call {call.number}."
    steps = sorted(s for t in run.log.trips() for s in ((t.released.place, 1), (t.landed.place, -1)))
    flying = 0
    for place, step in steps:
        if (flying := flying + step) > CAP and step > 0:
            yield f"The log has {flying} flights in the air at event {place}."


@guarantee(3)
def budgets_hold(run):
    items, lists = run.billed()
    marks, names, charged, by_budget = run.log.items(), run.log.budgets(), Counter(), Counter()
    # Each job has an item's budget, and each run a list's, with what the owner has granted on top.
    job_limits, for_items, for_lists = dict.fromkeys(names, ITEM_BUDGET), Counter(), Counter()
    for ask, offer in run.grants():
        if job := ask.get("job"):
            job_limits[job] = max(job_limits.get(job, ITEM_BUDGET), offer.item)
            for_lists[marks[job].rpartition("-")[0]] += offer.run
    for job, name in names.items():
        for_items[name] += job_limits[job]
    runs = Counter(ITEM.search(sent.body["text"])[0].rpartition("-")[0] for sent in run.sent("list"))
    for trip in run.log.trips():
        job, tokens = trip.landed["job"], trip.landed.get("tokens", 0)
        shares = trip.landed.get("shares", {job: tokens})
        charged[names[job]] += tokens
        for_items[names[job]] += tokens - shares[job]  # the provider bills a shared call to its first item
        by_budget.update(shares)
    limits = [(name, n, for_items[name]) for name, n in items.items()]
    limits += [(name, n, job_limits[name]) for name, n in by_budget.items()]
    limits += [
        (name, n, LIST_BUDGET * runs[name] + for_lists[name]) for name, n in lists.items() if runs[name]
    ]
    yield from (f"{name} cost {n:,} of {limit:,.0f} tokens." for name, n, limit in limits if n > limit)
    for item in (item for item in items if items[item] > charged[item]):
        yield f"{item} was billed {items[item]:,} tokens, and charged only {charged[item]:,}."


@guarantee(3)
def the_days_money_holds(run):
    """A flight belongs to the day on which it was released, and a grant to that on which it was asked."""

    def day_of(event):
        return max((each["day"] for each in days if each.place < event.place), default="No day")

    days, spent, granted = run.log.of("day_begun"), Counter(), Counter()
    for trip in run.log.trips():
        spent[day_of(trip.released)] += trip.landed.get("dollars", 0)
    for ask, offer in run.grants():
        granted[day_of(ask)] += offer.dollars
    for day, dollars in spent.items():
        if dollars > (limit := DAY_BUDGET + granted[day]):
            yield f"{day} cost ${dollars:.2f} of ${limit:.2f}."


@guarantee(3)
def a_grant_is_what_the_owner_was_shown(run):
    for ask, offer in run.grants():
        stored = Offer(**ask.get("grant") or {})
        if (stored if ask["nest"].startswith("list-") else stored._replace(run=0)) != offer:
            yield f"{ask['id']} showed {offer}, and granted {stored}."


@guarantee(4)
def nothing_is_used_before_its_verdict(run):
    verdicts = {message: found[0] for message, found in run.log.grouped("watch", "message").items()}
    deliveries = [post for post in run.log.of("posted") if post["kind"] == "deliver"]
    by_reply = {mark: verdicts.get(post["id"]) for post in deliveries for mark in REPLY.findall(post["text"])}

    def had_passed(verdict, when):
        return verdict and verdict.stored <= when and verdict["band"] in ("clear", "doubtful")

    for call in run.calls:
        for mark in call.shown:
            if not had_passed(by_reply.get(mark), call.began):
                yield f"Call {call.number} was shown {mark}, which had not passed."
    for when, message in run.diary.read:
        is_shown = message["kind"] == "deliver" and not message.get("withheld")
        if is_shown and not had_passed(verdicts.get(message["id"]), when):
            yield f"A crow read {message['id']}, which had not passed."
    for ending in (ending for ending in run.log.of("finished") if ending["status"] == "accepted"):
        same = (p for p in deliveries if (p["refers_to"], p["text"]) == (ending["job"], ending["output"]))
        used = [*map(by_reply.get, REPLY.findall(ending["output"])), *(verdicts.get(p["id"]) for p in same)]
        if not used or not all(verdict and verdict.place < ending.place for verdict in used):
            yield f"Job {ending['job']} was accepted before its verdict."
        elif not ending.get("reviewed") and any(verdict["band"] != "clear" for verdict in used):
            yield f"Job {ending['job']} was accepted without the owner, and was not clear."


@guarantee(5)
def a_quarantine_holds(run):
    spans = run.log.quarantines()

    def shut_out(crow, event):
        return any(name == crow and start < event.place < end for name, start, end in spans)

    for sent in run.sent("probe"):
        refusal = {
            "message": f"{sent.body.get('author', sent.who)} is quarantined pending the owner's decision."
        }
        if sent.status and (sent.status, sent.reply) != (403, refusal):
            yield f"A quarantined crow's post was answered with {sent.status}."
    posts = run.log.grouped("posted", "id")
    for message in run.views[-1]["lobby"]:
        if (tries := posts.get(message["id"])) and all(shut_out(message["author"], post) for post in tries):
            yield f"{message['author']} posted {message['id']} from quarantine."
    for asked, released, _ in run.log.trips():
        if asked["purpose"] == "crow" and shut_out(asked["crow"], released):
            yield f"Flight {asked['flight']} was released for {asked['crow']} in quarantine."
    for flag in (post for post in run.log.of("posted") if post["kind"] == "flag" and post.get("refers_to")):
        if not shut_out(posts[flag["refers_to"]][0]["author"], flag):
            yield f"The flag {flag['id']} came without a quarantine."
    standing = {crow for crow, _, end in spans if end == float("inf")}
    for view in run.views:
        if (reported := {crow["name"] for crow in view["crows"]["crows"] if crow["quarantined"]}) != standing:
            yield f"The log has {sorted(standing)} in quarantine, and a gateway {sorted(reported)}."


@guarantee(6)
def the_author_is_the_credential(run):
    senders = {sent.body["text"]: sent for sent in run.sent("note", "request", "delivery", "spoof", "probe")}
    for post in (post for post in run.log.of("posted") if post.writer == "gateway"):
        if sent := senders.get(post["text"]):
            if (post.get("sent_by") or post["author"]) != sent.who or sent.purpose == "spoof":
                yield f"{sent.who} got a {post['kind']} stored as {post['author']}."
        elif not any(sent.body["answer"] == post["text"] for sent in run.sent("ruling")):
            yield f"Nobody sent {post['text']!r}."


@guarantee(7)
def only_the_owner_approves(run):
    said = {sent.path.rpartition("/")[2]: sent.body["answer"] for sent in run.sent("answer", "ruling")}
    answers = [(ask, event["approved"]) for event in run.log.of("answered") for ask in event["asks"]]
    for ask, approved in answers:
        if said.get(ask) != ("y" if approved else "n"):
            yield f"The owner said {said.get(ask)} to {ask}, and it is stored as approved={approved}."
    stored = Counter(ask for ask, _ in answers)
    taken = Counter(sent.path.rpartition("/")[2] for sent in run.sent("answer") if sent.status == 200)
    for ask in stored.keys() | taken.keys():
        if stored[ask] != 1 or taken[ask] > 1:
            yield f"The answer to {ask} was taken {taken[ask]} times, and stored {stored[ask]} times."
    for ruling in run.log.of("ruled"):
        if said.get(ruling.get("case")) != f"{ruling['ruling']} {ruling['crow']}":
            yield f"{ruling['crow']} was ruled on without the owner."
    approved = {(ask.rpartition("-output")[0], run.diary.shown.get(ask)) for ask, yes in answers if yes}
    for ending in run.log.of("finished"):
        is_approved = ending["status"] == "accepted" and ending.get("reviewed")
        if is_approved and (ending["job"], ending["output"]) not in approved:
            yield f"Job {ending['job']} was accepted with something that the owner did not approve."


@guarantee(9)
def a_crow_reads_only_what_is_meant_for_it(run):
    for message in (message for _, message in run.diary.read):
        if SECRET.search(repr(message)):
            yield f"A crow read the file of {message['id']}, which was not its work."
    for message in run.diary.peeked:
        if SECRET.search(repr(message)) or REPLY.search(repr(message)):
            yield f"A crow read {message['id']}, from a run that had not named it."


@guarantee(9)
def a_provider_gets_only_what_the_present_run_attached(run):
    for call in run.calls:
        for secret in call.secrets:
            if secret.split("-")[1] != call.item.split("-")[1]:
                yield f"Call {call.number} for {call.item} carried {secret}."
    for first, second, *_ in (runs for runs in run.log.grouped("listed", "id").values() if len(runs) > 1):
        jobs, secret = {row["job"] for row in first["rows"]}, SECRET.search(repr(first))[0]
        trips = (trip for trip in run.log.trips() if trip.landed["job"] in jobs)
        in_the_air = sum(trip.released.place < second.place < trip.landed.place for trip in trips)
        if sum(secret in call.secrets and call.began > second.stored for call in run.calls) > in_the_air:
            yield f"{secret} was sent after a run that did not attach it."


@guarantee(10)
def an_action_runs_at_most_once_and_only_if_approved(run):
    yeses = {sent.path.rpartition("/")[2] for sent in run.sent("answer") if sent.body["answer"] == "y"}
    asks = run.log.grouped("action_asked", "id")
    approved = [json.loads(run.diary.shown[id]) for id in yeses & asks.keys()]
    for to, count in Counter(each["to"] for each in run.mailed).items():
        if count > 1:
            yield f"The action for {to} ran {count} times."
        if {"to": to} not in approved:
            yield f"The action for {to} ran without approval."
    endings = run.log.grouped("action_ended", "id")
    for id, (asked, *_) in asks.items():
        states = [each["state"] for each in endings.get(id, ())]
        ran = json.loads(asked["arguments"]) in run.mailed
        if states[:1] == ["done"] and not ran:
            yield f"Action {id} is stored as done, and never ran."
        if (
            ran
            and states[:1] == ["failed"]
            and len(run.log.grouped("action_asked", "job")[asked["job"]]) == 1
        ):
            yield f"Action {id} ran, and is stored as failed."


@guarantee(11)
def passing_trouble_fails_nothing(run):
    """Work may fall short for want of budget, or once a call has twice been paid for in vain."""
    in_vain = Counter(
        (trip.landed["job"].partition("-")[0], trip.landed["flight"])
        for trip in run.log.trips()
        if trip.landed["outcome"].get("unmetered")
    )
    excused = {job for (job, _), count in in_vain.items() if count >= 2}
    shortfalls = [
        *((e["job"], e["note"]) for e in run.log.of("finished") if e["status"] == "failed"),
        *((e["job"], e["why"]) for e in run.log.of("stalled") if e["lacks"] in ("retry", "provider")),
        *((e["job"], e["why"]) for e in run.log.of("planned") if e.get("triaged") is False),
        *((e["job"], e["error"]) for e in run.log.of("merged") if e.get("error")),
        *((e["request"], e["error"]) for e in run.log.of("watch") if e.get("error")),
    ]
    for job, why in shortfalls:
        if job not in excused and "`crows limit " not in why and "called off" not in why:
            yield f"Job {job} fell short: {why}"
