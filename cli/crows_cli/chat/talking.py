"""`crows say`: posting to a nest and, on a terminal, going on with the thread."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from crows_cli.attach import ANSWERING, FLYING, Client, attach, is_private
from crows_cli.chat.replies import Intent, Recent, is_answer
from crows_cli.inbox.asking import Asker
from crows_cli.lists.refreshing import refresh
from crows_cli.terminal.actions import still_waiting
from crows_cli.terminal.documents import Choice, hand_in
from crows_cli.terminal.following import ThreadFollower, held_by_budgets
from crows_cli.terminal.keyboard import Keyboard
from crows_cli.terminal.messages import show_message
from crows_cli.terminal.runs import show_run
from crows_cli.terminal.screen import PAUSED, Screen
from crows_cli.text import argument, print_json
from crows_shared.display.model_names import describe_models
from crows_shared.errors import Refusal
from crows_shared.protocol.names import BOSS, CONSPIRACY, DEBATE, LOBBY, RESERVED
from crows_shared.protocol.rulings import parse_ruling
from crows_shared.protocol.views import AskView, Message, Post, Thread
from crows_shared.settings import Settings

_REFUSED_TOKENS = "It is dropped. To have it done, raise the limit with `crows limit` and ask again."
_REFUSED_MONEY = "It waits for tomorrow or a higher limit, and then flies under `crows up`."
_GOODBYES = ("", "y", "n", "q", "quit", "exit")


def compose(text: str, to: str | None, ask: bool, reply_to: str | None, tools: Sequence[str] = ()) -> Post:
    """What is addressed to a crow, a conspiracy or a debate is a request. Anything else is talk."""
    return Post(
        text=argument(text),
        kind="request" if ask or (to and _takes_work(to)) else "say",
        to=to and argument(to),
        refers_to=reply_to and argument(reply_to),
        tools=tuple(map(argument, tools)),
    )


def _takes_work(to: str | None) -> bool:
    return RESERVED.get((to or "").lower()) in (None, CONSPIRACY, DEBATE)


async def say(
    settings: Settings, nest: str, post: Post, paths: list[Path], intent: Intent, as_json: bool
) -> int:
    if paths and post.kind != "request" and not post.refers_to:
        raise Refusal("Only a request may carry sources. Add --ask, or --to and a crow's name.")
    if post.tools and post.kind != "request" and not post.refers_to:
        raise Refusal("Only a request may be granted tools. Add --ask, or --to and a crow's name.")
    choice = Choice(paths, settings.home)
    may_fly = post.kind == "request" or bool(post.to or post.refers_to)
    async with attach(settings, FLYING if may_fly else ANSWERING) as client:
        talk = _Talk(client, argument(nest), settings.patience, as_json)
        stderr, status = talk.stderr, await client.status()
        post.documents = (await hand_in(client, choice, stderr)).ids
        posted = await talk.open(post, intent, mock=not status.models or status.models.brain == "mock")
        if is_private(client) and posted.to != BOSS and (posted.kind == "request" or posted.to):
            stderr.line((describe_models(status.models), "dim"))
        thread = await talk.follow(posted, post.documents)
        status, waiting = await client.status(), talk.follower.waiting
        if waiting.too_long:
            stderr.line((waiting.why_it_stops(is_private(client), "`crows up` takes it up again."), "yellow"))
    if as_json:
        print_json({"message": posted, "replies": talk.replies})
    elif not talk.replies:
        talk.screen.line(f"Posted to {posted.nest}.")
    if posted.kind == "request" and status.trouble and not any(r.kind == "deliver" for r in talk.replies):
        raise Refusal(status.trouble)
    talk.say_what_is_next(thread)
    if status.paused and may_fly and not talk.replies:
        stderr.line((PAUSED, "yellow"))
        return 1
    return 1 if waiting.too_long else 0


class _Talk:
    def __init__(self, client: Client, nest: str, patience: float, quiet: bool) -> None:
        self.screen, self.stderr = Screen(sys.stdout), Screen(sys.stderr)
        self.follower = ThreadFollower(client, self.stderr, patience)
        self.replies: list[Message] = []
        self._client = client
        self._nest = nest
        self._quiet = quiet
        self._prompts = not quiet and all(map(os.isatty, (0, 1, 2)))
        self._keyboard = Keyboard(self.stderr)
        self._asker = Asker(client, self.stderr, self._keyboard)
        self._answer: Message | None = None  # the latest to the request that is being followed
        self._unheard: Message | None = None  # an answer that talk may have been meant for
        self._answered: AskView | None = None  # by the post itself
        self._runs_shown: set[str] = set()
        self._left_open = False  # an ask that no prompt here has put

    async def open(self, post: Post, intent: Intent, mock: bool) -> Message:
        """Post it, as a follow-up if it is one."""
        client, nest = self._client, self._nest
        if intent.new or not _takes_work(post.to) or parse_ruling(post.text):
            return await client.post(nest, post)
        recent = await Recent.read(client, nest)
        if post.refers_to:
            if recent.named(post.refers_to):
                return await client.post(nest, replace(post, kind="request"))
            ask = next((ask for ask in (await client.asks()).asks if ask.id == post.refers_to), None)
            posted = await client.post(nest, post)
            if ask and all(ask.id != each.id for each in (await client.asks()).asks):
                self._answered = ask
            return posted
        if intent.reply:
            return await client.post(nest, replace(post, refers_to=recent.latest(post).id))
        answer = recent.just_given(post, intent.typed_at)
        if answer and post.kind != "request":
            self._unheard = answer
        elif answer and (mock or not answer.mock):
            try:
                posted = await client.post(nest, replace(post, refers_to=answer.id))
            except Refusal as refusal:
                if (
                    refusal.status != 409
                ):  # otherwise that thread cannot go on, and nobody asked that it should
                    raise
            else:
                self.stderr.line(
                    (f"This follows up {answer.author}'s answer. --new starts a new thread.", "dim")
                )
                return posted
        return await client.post(nest, post)

    async def follow(self, posted: Message, documents: tuple[str, ...]) -> Thread:
        """Show what comes of it, and of each follow-up that is typed at a prompt with the same grants."""
        id, after = posted.id, 0
        if ask := self._answered:
            await self.follower.rest_private(posted.seq - 1)
            if ask.job and ask.kind in ("output", "budget", "action"):
                id, after = ask.job, posted.seq
        while True:
            async for thread in self.follower.news(id, after):
                after = max([after, *(message.seq for message in thread.messages)])
                self._show(thread)
            if self._answered:
                await refresh(self._client, {self._nest})
            if thread.settled and thread.awaiting:
                self.stderr.line(
                    f"It waits for {', '.join(thread.awaiting)}. `crows tail` will show the answer."
                )
            if not self._prompts or self._keyboard.closed or self._answered:
                return thread
            if asks := self._asker.unseen(thread.asks):
                if not (reply := await self._put(asks[0])):
                    continue
            elif thread.asks or not (reply := await self._next_reply(thread)):
                return thread
            assert self._answer
            post = Post(text=reply, kind="request", refers_to=self._answer.id, documents=documents)
            post.tools = posted.tools
            self._left_open |= bool(thread.asks)
            id, after, self._answer = (await self._client.post(self._nest, post)).id, 0, None

    async def _put(self, ask: AskView) -> str:
        if ask.kind == "output" and self._answer:
            return await self._asker.put_in_thread(ask, self._answer.text)
        await self._asker.put([ask])
        return ""

    async def _next_reply(self, thread: Thread) -> str:
        if not (self._answer and thread.item and thread.item.status != "open"):
            return ""
        line = await self._keyboard.ask("Your reply? [Enter ends]")
        return "" if line.lower() in _GOODBYES else line

    def _show(self, thread: Thread) -> None:
        to_be_put = {ask.id for ask in thread.asks if self._prompts and not self._answered}
        for message in thread.messages:
            self.replies.append(message)
            self._answer = message if is_answer(message) else self._answer
            is_repeated = message.author == BOSS and any(
                a.shown.startswith(message.text) for a in thread.asks
            )
            self._left_open |= message.kind == "ask_owner" and message.id not in to_be_put
            if self._quiet or message.id in to_be_put or (is_repeated and (to_be_put or thread.asks[0].job)):
                continue
            if message.kind == "ask_owner" and self._answer:  # it quotes the answer that stands above it
                message = replace(message, text=message.text.removesuffix(self._answer.text))
            show_message(self.screen, message)
        item = thread.item
        if item and item.run and not (self._quiet or self._answered or item.id in self._runs_shown):
            self._runs_shown.add(item.id)
            if not to_be_put:  # a prompt shows it
                show_run(self.screen, item.run, item.id, item.dollars)

    def say_what_is_next(self, thread: Thread) -> None:
        reply = f"crows say{f' --nest {self._nest}' * (self._nest != LOBBY)} --reply TEXT"
        if budgets := [ask for ask in thread.asks if ask.kind == "budget"]:
            self.stderr.line((held_by_budgets(budgets), "yellow"))
        elif calls := [ask for ask in thread.asks if ask.kind == "action"]:
            self.stderr.line((still_waiting(calls), "yellow"))
        elif thread.asks or self._left_open:
            self.stderr.line(("Answer with `crows review`.", "dim"))
        for ask, said in self._asker.answered[-1:]:
            if (ask.kind, said.answer) == ("budget", "n") and not thread.asks:
                self.stderr.line(_REFUSED_TOKENS if ask.job else _REFUSED_MONEY)
        if self._unheard:
            self.stderr.line(f"Talk starts no flight. To put it to {self._unheard.author}: {reply}")
        elif self._answer and not (self._quiet or self._answered):
            self.stderr.line((f"To follow it up: {reply}", "dim"))
