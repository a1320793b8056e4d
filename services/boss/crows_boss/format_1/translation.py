"""Format 1's events as today's, one by one. Each is folded as it is made, so the old fold is not needed.

What that fold decided by itself is inserted as events without a seq, so every old event keeps its own.
"""

import re
from collections import defaultdict, deque
from functools import partial

from msgspec.structs import replace

from crows_boss import trust
from crows_boss.format_1 import calls, policy
from crows_boss.format_1.quotes import Quotes
from crows_boss.format_1.records import OldRecord, Papers
from crows_boss.format_1.texts import Bundler, swapped
from crows_shared.fold import fold
from crows_shared.protocol import events as e
from crows_shared.protocol.calls import Source
from crows_shared.protocol.events import FORMAT, AnyEvent, Record
from crows_shared.protocol.names import OWNER, QUILL
from crows_shared.protocol.subjects import IMPORTED, Service
from crows_shared.protocol.text import Text, join
from crows_shared.receipts import is_from_files
from crows_shared.state import Flock

_TRANSCRIPT_LINE = re.compile(r"^\[#(\d+)\] ([\w-]+): (.*)$", re.MULTILINE)
_DIGEST = re.compile(r"\bdigest\b", re.IGNORECASE)
_MESSAGES_QUILL_READ = 200

Part = tuple[Service, Record]


class Translator:
    def __init__(self) -> None:
        self.flock = Flock()
        self.texts = self.flock.texts = Bundler()
        self._heads: dict[str, int] = {}
        self._parts: list[Part] = []
        self._at = 0.0
        # References that outlast the state's, for what came late to a closed job or went to Quill.
        self._requests: dict[str, Text] = {}
        self._reasons: dict[str, Text] = {}
        self._talk: dict[str, deque[tuple[int, Text]]] = defaultdict(
            partial(deque, maxlen=_MESSAGES_QUILL_READ + 1)
        )

    def translate(self, position: int, writer: str, old: OldRecord | None) -> list[Part]:
        head, self._heads[writer] = self._heads.get(writer, 0), position
        if old is None or old.after not in (None, head):
            return []
        if any(isinstance(event, e.Spun) and self.flock.crow(event.crow) for event in old.events):
            return []
        self._parts, self._at, quotes = [], old.at, Quotes(self.flock)
        for event in old.events:
            self._translate(old, event, quotes)
        self.flock.touched.clear()
        self.texts.let_go(self.flock)
        return self._parts

    def _translate(self, old: OldRecord, event: AnyEvent, quotes: Quotes) -> None:
        if isinstance(event, e.Listed):
            self._start_run(event)
            return
        is_original = old.writer in ("gateway", "crow-runner")
        quoted = [] if is_original else quotes.open_to(event)
        event = swapped(self._completed(event), partial(self.texts.quoting, event.subject, quoted=quoted))
        quotes.note(event, quoted)
        self._add(old.writer, event, numbered=True)
        match event:
            case e.Posted() if papers := old.papers.get(event.id):
                self._hand_to_quill(event, papers)
            case e.Posted() if (job := self.flock.jobs.get(event.refers_to or "")) and job.offers:
                self._add("boss", e.Placed(job.id, event.id, policy.place_for(job, event.author)))
            case e.Reviewed(approved=False, reason=why) | e.Finished(status="rejected", note=why):
                self._reasons[self.flock.read(why)] = why
            case e.Landed(lost=True) if flight := self.flock.flights.get(event.flight):
                if flight.losses >= policy.MOST_LOSSES:
                    self._add("boss", e.Grounded(event.flight, flight.last_error))
        if self.flock.opinions:
            self._count_opinions()

    def _add(self, writer: Service, event: AnyEvent, numbered: bool = False) -> None:
        record = Record(FORMAT, self._at, [event], numbered=numbered)
        for seq, _, done, void in fold(self.flock, f"{IMPORTED}.{writer}", record):
            if isinstance(done, e.Posted) and not void:
                self._remember(seq, done)
        if self._parts and (self._parts[-1][0], self._parts[-1][1].numbered) == (writer, numbered):
            self._parts[-1][1].events.append(event)
        else:
            self._parts.append((writer, record))

    def _remember(self, seq: int, post: e.Posted) -> None:
        self._talk[post.nest].append((seq, post.text))
        if post.kind == "request":
            job = self.flock.jobs.get(post.id)
            self._requests[post.id] = join(post.text, job.notes if job else "", between="\n")

    def _completed(self, event: AnyEvent) -> AnyEvent:
        """With the fields that format 1 lacked."""
        flock = self.flock
        job = flock.jobs.get(getattr(event, "job", ""))
        match event:
            case e.Posted():
                return self._post(event)
            case e.FlightAsked():
                return replace(event, call=calls.recomposed(flock, event))
            case e.Crewed():
                return replace(event, independent=event.mode in policy.INDEPENDENT)
            case e.Launched() if job:
                shown = calls.shown(flock, job, job.answers if event.revise else ())
                event = replace(event, receipts=shown, from_files=is_from_files(flock, job, shown))
                return replace(event, independent=job.mode in policy.INDEPENDENT)
            case e.Answered():  # it applied to those that were still open
                return replace(event, asks=tuple(id for id in event.asks if id in flock.asks) or event.asks)
            case e.Watch():
                return replace(event, from_files=policy.is_from_files(flock, event.message))
            case e.Gathered(compare=True) if job and job.mode == "debate":
                return replace(event, heading=f"Round {job.revisions + 1}.")
            case e.Gathered(compare=False) if job:
                heading = "Dissent" if job.mode == "debate" else "Where the crows disagree"
                return replace(event, task=policy.MERGE_TASKS.get(job.mode or "murder", ""), heading=heading)
            case e.Compared():
                return replace(event, disagreed=(event.divergence or 0) >= policy.DIVERGENT)
        return event

    def _post(self, post: e.Posted) -> e.Posted:
        flock, text, about = self.flock, str(post.text), post.about
        crow, offers = flock.crow(post.author), post.kind in ("claim", "deliver")
        if about and (request := self._requests.get(post.refers_to or "")):
            asked = self.texts.hold(request, str(about.request)) if about.request else ""
            about = e.About(asked, self._documents(post.id, about.sources), about.task_type)
        elif post.author == QUILL and offers and (command := flock.commands[QUILL].get(post.refers_to or "")):
            about = e.About(command.text, (Source("", calls.transcript(command)),))
        return replace(
            post,
            sources=self._documents(post.id, post.sources),
            declines=post.kind == "deliver" and policy.declines(text),
            about=about,
            command_to=policy.command_to(flock, post, text) if post.author == OWNER and not offers else "",
            weight=1 + len(text) // policy.POST_WEIGHT if crow and crow.outside and not post.sent_by else 0,
        )

    def _documents(self, subject: str, sources: tuple[Source[Text], ...]) -> tuple[Source[Text], ...]:
        once = self.texts.store_once
        pairs = ((str(source.title), str(source.text)) for source in sources)
        return tuple(
            Source(once(subject, title, "title", text), once(subject, text, "document", title))
            for title, text in pairs
        )

    def _start_run(self, listed: e.Listed) -> None:
        flock, rows = self.flock, []
        if not listed.resumed:  # it counts against the owner's rate
            self._add("gateway", e.ListSent(listed.id, "", "", ()))
        for row in listed.rows:
            if not row.new and (job := flock.jobs.get(row.job)):
                if retried := policy.retry(job):
                    self._add("boss", retried)
                row = replace(row, held=policy.is_held(flock, job))
            if reason := self._reasons.get(str(row.feedback)):
                row = replace(row, feedback=self.texts.hold(reason, str(row.feedback)))
            rows.append(row)
        listed = replace(listed, rows=tuple(rows), sources=self._documents(listed.id, listed.sources))
        self._add(
            "boss", swapped(listed, lambda body: self.texts.store_once(listed.id, body, listed.id)), True
        )

    def _hand_to_quill(self, post: e.Posted, papers: Papers) -> None:
        if _DIGEST.search(self.flock.read(post.text)):
            self._add("quill", e.HistoryAsked(post.id))
            self._add("gateway", e.HistoryRead(post.id, digest=self.texts.store(post.id, papers.digest)))
            return
        talk = dict(self._talk[papers.nest])
        said = tuple(
            e.Said(int(seq), author, "say", talk.get(int(seq)) or self.texts.store(post.id, words))
            for seq, author, words in _TRANSCRIPT_LINE.findall(papers.transcript)
        )
        self._add("quill", e.HistoryAsked(post.id, papers.nest, _MESSAGES_QUILL_READ))
        self._add("gateway", e.HistoryRead(post.id, said))

    def _count_opinions(self) -> None:
        # In format 1, to reinstate a crow did not take back the ruling that had retained it.
        opinions = [replace(opinion, was_upheld_on_mock=None) for opinion in self.flock.opinions]
        for moved in trust.count(replace(self.flock, opinions=opinions), policy.LADDER):
            self._add("boss", moved)
