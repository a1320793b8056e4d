"""What only the owner can do. The HTTP API, the page and the command line all call these."""

import asyncio
import os

from crows_gateway.access import enrolment
from crows_gateway.gateway import Gateway, Once, Rule, RuleContext, hash_token
from crows_gateway.lists import editing, previews, sending
from crows_gateway.operations import (
    debates,
    finding,
    inbox,
    notes,
    rechecks,
    revisions,
    threads,
    tools,
    undone,
)
from crows_gateway.operations.coding import Coding
from crows_gateway.operations.limits import Changes, change, listing
from crows_gateway.operations.member import LONGEST_PAGE, Member
from crows_gateway.reports import digest, items, overview, replay, spending, trust
from crows_gateway.reports import lists as list_reports
from crows_shared import todo
from crows_shared.errors import Refusal
from crows_shared.protocol import views as v
from crows_shared.protocol.agent_views import LandingResult, Landings
from crows_shared.protocol.events import CALLED_OFF, Cancelled, Decision, Paused
from crows_shared.protocol.names import OWNER, quoted

RECALLED_SHOWN = 200
LONGEST_LOG = 10_000
LONGEST_WAIT = 30
START_WAIT = 5


class Owner(Member):
    in_process = True

    def __init__(self, gateway: Gateway, once: Once | None = None) -> None:
        super().__init__(gateway, OWNER, once)

    @property
    def coding(self) -> Coding:
        return Coding(self.gateway, self._once)

    async def landings(self, after: int = 0, wait: float = 0) -> Landings:
        return await self.coding.landings(after, wait)

    async def end_landing(self, id: str, result: LandingResult) -> v.Done:
        return await self.coding.end_landing(id, result)

    # Documents. These are safe to repeat, so they need no idempotency key.

    async def store_files(self, files: list[v.File]) -> v.StoredFiles:
        from crows_gateway.operations import documents

        return await documents.store(self.gateway, files)

    async def known_files(self, digests: v.FileDigests) -> v.StoredFiles:
        from crows_gateway.operations import documents

        return await documents.known(self.gateway, digests.files)

    async def documents(self, unused: bool = False, limit: int = 100) -> v.Documents:
        from crows_gateway.operations import documents

        return documents.listing(self.gateway.context, unused, limit)

    # Lists

    async def run_list(self, order: v.ListOrder) -> v.ListId:
        id, parsed = await self._read(order)
        return await self._run(id, lambda context: sending.send(context, id, order, parsed))

    async def preview(self, order: v.ListOrder) -> v.ListPreview:
        id, parsed = await self._read(order)
        await self._started(id)
        return previews.preview(self.gateway.context, id, order, parsed)

    async def _read(self, order: v.ListOrder) -> tuple[str, todo.TodoList]:
        """A list that the flock knows may come with every item ticked, so that the ticks are seen."""
        id = sending.identify(self.gateway.context, order)
        parsed = await asyncio.to_thread(todo.read, order.text, self.gateway.archive.list_key(id) is not None)
        await tools.ask_about(self.gateway, order.tools)
        return id, parsed

    async def list_text(self, id: str) -> v.ListText:
        await self._started(id)
        return editing.text_of(self.gateway.context, id)

    async def edit(self, id: str, edit: v.ListEdit) -> v.ListId:
        if self._once and self.gateway.archive.receipt(self._once.key):  # its `version` has passed by now
            return await self._run(id, lambda _: ([], id))
        order, parsed, version = await self._edited(id, edit)

        def rule(context: RuleContext) -> tuple[Decision, str]:
            editing.check_version(context, id, version)
            return sending.send(context, id, order, parsed)

        return await self._run(id, rule)

    async def preview_edit(self, id: str, edit: v.ListEdit) -> v.ListPreview:
        order, parsed, _ = await self._edited(id, edit)
        return previews.preview(self.gateway.context, id, order, parsed)

    async def _edited(self, id: str, edit: v.ListEdit) -> tuple[v.ListOrder, todo.TodoList, str]:
        await tools.ask_about(self.gateway, edit.tools)
        await self._started(id)
        return await editing.edited(self.gateway.context, id, edit)

    async def resume(self, id: str, anew: tuple[str, ...] = (), leave_rejected: bool = False) -> v.ListId:
        """Run a list again as it was last sent."""
        await tools.ask_about(self.gateway, last.tools if (last := self.gateway.archive.listed(id)) else ())
        return await self._run(id, lambda context: sending.resume(context, id, anew, leave_rejected))

    async def _run(self, id: str, rule: Rule) -> v.ListId:
        await self._started(id)
        await self._started(id := await self.gateway.commit(rule, self._once))
        return sending.started(self.gateway.context, id)

    async def _started(self, id: str) -> None:
        await self.gateway.follower.until(lambda: id not in self.flock.sent_lists, START_WAIT)

    async def report(self, id: str) -> v.ListReport:
        return items.report(self.gateway.context, id)

    async def progress(self, id: str, after: int = 0, wait: float = 0) -> v.Progress:
        """How a list is doing, after `wait` seconds or as soon as it has settled."""
        await self.gateway.follower.until(
            lambda: overview.is_settled(self.flock, id), min(wait, LONGEST_WAIT)
        )
        return overview.progress(self.gateway.context, self.gateway.service.pulse, id, after)

    async def lists(self, limit: int = 50) -> v.Lists:
        return v.Lists(list_reports.latest(self.gateway.context, min(limit, LONGEST_PAGE)))

    async def list_keys(self) -> v.ListKeys:
        home = os.path.abspath(os.path.expanduser(self.gateway.settings.home))
        folder = os.fsencode(os.path.realpath(os.path.dirname(home))).decode(errors="backslashreplace")
        return v.ListKeys(folder, self.gateway.archive.list_keys())

    async def cancel(self, id: str) -> v.Done:
        """Call off a list's open items, or one request."""
        jobs: list[str] = []

        def rule(context: RuleContext) -> tuple[Decision, str]:
            sending.check_started(context.flock, id)
            run = context.flock.runs.get(id)
            jobs[:] = sorted(run.jobs) if run else [id] if id in context.flock.jobs else []
            if not jobs and context.archive.list_title(id) is None and context.archive.job(id) is None:
                raise Refusal(f"There is no list or request {quoted(id)}.", 404)
            return [Cancelled(tuple(jobs))] if jobs else [], f"Called off: {len(jobs)}."

        said = await self.gateway.commit(rule, self._once)
        return v.Done(f"Called off: {sum(map(self._is_called_off, jobs))}." if jobs else said)

    def _is_called_off(self, id: str) -> bool:
        """Not if its end, or the owner's answer, got in first."""
        if job := self.flock.jobs.get(id):
            return job.stage == "cancelled"
        row = self.gateway.archive.job(id)
        return bool(row and row.finished and self.flock.read(row.finished.note) == CALLED_OFF)

    async def thread(self, id: str, after: int = 0, wait: float = 0) -> v.Thread:
        """What has come of a message since `after`, within `wait` seconds."""
        return await threads.follow(self.gateway, id, after, min(wait, LONGEST_WAIT))

    async def debate(self, id: str) -> v.Message:
        """Send a murder that disagreed on to a debate. The message is the owner's, in the debate's nest."""
        return await self._post_by(lambda context: debates.contest(context, id))

    async def recheck(self, id: str) -> v.Done:
        return v.Done(await self.gateway.commit(lambda context: rechecks.recheck(context, id), self._once))

    async def revise(self, id: str, wish: v.Wish) -> v.Message:
        """Have a result reworked. The message is the request that flies: follow its thread."""
        return await self._post_by(lambda context: revisions.revise(context, self._request(id), wish.text))

    async def briefs(self, id: str) -> v.Briefs:
        """All that crows and the Elder were told for a request."""
        return v.Briefs(self.gateway.archive.briefs(self._request(id)))

    async def receipts(self, id: str) -> v.Receipts:
        return items.receipts(self.gateway.context, self._request(id))

    def _request(self, id: str) -> str:
        """The id of a request, given that or the id of an answer to it or an ask about it."""
        archive = self.gateway.archive
        post = archive.post(id.removeprefix(inbox.REVIEW))
        while post and post.kind != "request":
            post = archive.post(post.refers_to or "")
        if post is None:
            raise Refusal(f"There is no request {quoted(id)}.", 404)
        return post.id

    async def search(self, q: str, nest: str = "", before: int | None = None, limit: int = 20) -> v.Matches:
        return await finding.search(self.gateway.context, q, nest, before, min(limit, LONGEST_PAGE))

    async def around(self, seq: int, n: int = 5) -> v.Messages:
        return finding.around(self.gateway.context, seq, min(n, LONGEST_PAGE))

    # Notes and limits

    async def notes(self) -> v.Notes:
        return notes.listing(self.flock)

    async def add_note(self, note: v.NewNote) -> v.NoteView:
        id = await self.gateway.commit(lambda context: notes.add(context, note), self._once)
        return v.NoteView(id, note.text.strip(), note.task_type)

    async def remove_note(self, id: str) -> v.Done:
        await self.gateway.commit(lambda context: notes.remove(context, id), self._once)
        return v.Done("Removed.")

    async def limits(self) -> v.Limits:
        return listing(self.flock, self.gateway.settings)

    async def set_limits(self, changes: Changes) -> v.Limits:
        await self.gateway.commit(lambda _: (change(self.gateway.settings, changes), ""), self._once)
        return await self.limits()

    # Tools

    async def tools(self) -> v.Tools:
        """It starts every server, to ask what it offers."""
        return await tools.listing(self.gateway)

    async def revoke_permission(self, tool: str) -> v.Done:
        return v.Done(await self.gateway.commit(lambda context: tools.revoke(context, tool), self._once))

    # The inbox

    async def asks(self) -> v.Asks:
        """Open asks, and unreviewed work that a quarantine has put back before the owner."""
        recalled = self.gateway.archive.unreviewed(["recalled", "repeated"], RECALLED_SHOWN)
        asks = inbox.open_asks(self.gateway.context, self.flock.asks.values())
        return v.Asks([*asks, *(inbox.review_view(self.flock, row) for row in recalled)])

    async def reviews(self, limit: int = 50) -> v.Reviews:
        """Other work that was accepted without review: spot checks, then the newest."""
        archive = self.gateway.archive
        rows = archive.unreviewed(["spot", "unasked"], min(limit, LONGEST_PAGE))
        return v.Reviews([inbox.review_view(self.flock, row) for row in rows], archive.count_unreviewed())

    async def answer(self, answers: v.Answers) -> v.Done:
        before = self.flock.seq
        result = await self.gateway.commit(
            lambda context: inbox.answer(
                context, answers.asks, answers.answer, answers.reason, answers.doubts
            ),
            self._once,
        )
        await self._heard(before, result, *answers.asks)
        for id in (result, *answers.asks):
            if reply := self.gateway.archive.message(f"{id}-reply"):
                return v.Done(reply.text)
        is_list = self.gateway.archive.list_title(result) is not None
        return v.Done(f"The list is flying as {result}." if is_list else inbox.ANSWERED)

    async def undone(self, limit: int = 50, nest: str = "") -> v.Undone:
        return undone.listing(self.gateway.context, min(limit, LONGEST_PAGE), nest)

    async def dismiss(self, wish: v.Dismissal) -> v.Done:
        return v.Done(await self.gateway.commit(lambda context: undone.dismiss(context, wish), self._once))

    async def ask_again(self, id: str) -> v.Message:
        """Post a chat request anew, in place of one that closed with no result."""
        await tools.ask_about(self.gateway, was.tools if (was := self.gateway.archive.post(id)) else ())
        awake = tuple(self.gateway.waiting_agents.awake)
        return await self._post_by(lambda context: undone.ask_again(context, id, awake))

    async def _post_by(self, rule: Rule) -> v.Message:
        """The message whose id is the rule's result."""
        return self._own(await self.gateway.commit(rule, self._once))

    # The flock

    async def enrol(self, wish: v.Enrolment) -> v.CrowToken:
        token = enrolment.new_token(self.gateway.settings.token, self._once)
        await self.gateway.commit(lambda context: ([enrolment.enrol(context, wish, token)], ""), self._once)
        if hash_token(token) not in self.flock.token_holders:  # a repeat, whose token has ended since
            raise Refusal(f"There is already a crow named {wish.name}.", 409)
        return v.CrowToken(wish.name, token)

    async def rotate(self, name: str) -> v.CrowToken:
        return await enrolment.rotate(self.gateway, name, self._once)

    async def revoke(self, name: str) -> v.Done:
        return await enrolment.revoke(self.gateway, name, self._once)

    async def pause(self, switch: v.Switch) -> v.Switch:
        await self.gateway.commit(lambda _: ([Paused(switch.paused)], ""), self._once)
        return v.Switch(self.flock.paused)

    # Forgetting. It is imported at need, which keeps it out of every other command's start-up.

    async def find(self, search: v.Search) -> v.Things:
        from crows_gateway.operations import forgetting

        return await forgetting.find(self.gateway, search.text)

    async def preview_forget(self, wish: v.Forget) -> v.ForgetPlan:
        from crows_gateway.operations import forgetting

        return await forgetting.preview(self.gateway, wish)

    async def forget(self, wish: v.Forget) -> v.Forgot:
        """Safe to repeat, so it needs no idempotency key."""
        from crows_gateway.operations import forgetting

        return await forgetting.forget(self.gateway, wish)

    # Reports

    async def crows(self) -> v.Crows:
        return v.Crows(overview.crow_views(self.flock, self.gateway.waiting_agents))

    async def trust(self) -> v.Trust:
        return trust.trust(self.gateway.context, self.gateway.mock)

    async def log(self, n: int = 20) -> v.Log:
        events = self.gateway.archive.latest_events(min(n, LONGEST_LOG))
        return v.Log(events, self.gateway.archive.list_titles(each for e in events for each in e.values()))

    async def budget(self) -> v.Budget:
        await spending.load_prices(self.gateway.archive)
        return spending.budget(self.gateway.context)

    async def status(self) -> v.FlockStatus:
        return overview.status(self.gateway.context, self.gateway.service.pulse)

    async def digest(self, hours: float = 24) -> v.Digest:
        await spending.load_prices(self.gateway.archive)
        return digest.digest(self.gateway.context, hours, self.gateway.mock)

    async def replay(self, threshold: float) -> v.Replay:
        return replay.replay(self.gateway.archive, threshold)

    async def rulings(self) -> v.Rulings:
        return v.Rulings([replay.labelled_row(*ruling) for ruling in self.gateway.archive.rulings()])
