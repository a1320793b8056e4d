"""The owner's orders: fixed forms are obeyed, and anything else is guessed at and confirmed first."""

from collections.abc import Callable
from functools import partial

import msgspec

from crows_boss.prompts import order_prompt
from crows_shared.errors import Refusal
from crows_shared.log.faults import Faults
from crows_shared.protocol.calls import OrderReply
from crows_shared.protocol.events import (
    Asked,
    Decision,
    FlightAsked,
    Joined,
    Left,
    NestCreated,
    Retired,
    Spun,
)
from crows_shared.protocol.names import BOSS, LOBBY, check_crow_name, check_nest_name, check_persona, quoted
from crows_shared.protocol.orders import LONGEST_ORDER, Order, parse_orders, split_names
from crows_shared.protocol.text import refs_in
from crows_shared.settings import Settings
from crows_shared.state import Flock, OwnerCommand
from crows_shared.state.trust import LEVELS

FORMS = (
    'I know "spin up Ash", "spin up Ash as regular: a sceptical researcher", '
    '"create nest research with Ash, Bran", "add Ash to research" and "remove Ash from research".'
)


def obey(flock: Flock, settings: Settings, faults: Faults) -> Decision:
    """Deal with one order a turn, so that each sees what the last one did."""
    for command in flock.commands[BOSS].values():
        step = partial(_answer, flock, command, settings)
        decision = faults.attempt(f"Order {command.id}", step, partial(command.refuse, BOSS))
        # No later order overtakes one whose words are still to be fetched.
        if decision or any(ref.bundle in flock.texts.wanted for ref in refs_in(command.text)):
            return decision
    return []


def _answer(flock: Flock, command: OwnerCommand, settings: Settings) -> Decision:
    try:
        return _deal_with(flock, command, settings)
    except Refusal as refusal:
        return command.refuse(BOSS, refusal.message)


def _deal_with(flock: Flock, command: OwnerCommand, settings: Settings) -> Decision:
    if command.consent and command.consent.kind == "retire":
        crow = flock.crows[command.consent.crow.lower()]
        if not crow.in_good_standing:
            raise Refusal(f"{crow.name} has been quarantined or retired since I asked, so nothing changes.")
        return [
            Retired(crow.name),
            command.reply(BOSS, f"{crow.name} is retired. Its name and history stay."),
        ]
    if len(text := flock.read(command.text)) > LONGEST_ORDER:
        raise Refusal(f"An order can be at most {LONGEST_ORDER:,} characters long.")
    if orders := parse_orders(text):
        events, done = _Draft(flock, settings).carry_out(orders)
        return [*events, command.reply(BOSS, done)]
    return _guess(flock, command, settings)


def _guess(flock: Flock, command: OwnerCommand, settings: Settings) -> Decision:
    flight = flock.flights.get(command.flight)
    if flight is None:
        if flock.mock:
            raise Refusal(f"The mock brain cannot read other wording. {FORMS}")
        return [FlightAsked(command.flight, command.id, "errand", order_prompt(flock, command.text))]
    if flight.outcome is None:
        return []
    if flight.outcome.error:
        raise Refusal(f"I could not have that read: {flock.read(flight.outcome.error)} {FORMS}")
    guess = "\n".join(msgspec.json.decode(flock.read(flight.outcome.text), type=OrderReply).orders)
    if len(guess) > LONGEST_ORDER or not (orders := parse_orders(guess)):
        raise Refusal(f"I found no order in that. {FORMS}")
    _Draft(flock, settings).carry_out(orders)  # so that the owner is not asked about what would be refused
    question = "Shall I do this? Answer y or n."
    return [Asked(f"{command.id}-order", command.nest, BOSS, "order", question, guess, refers_to=command.id)]


class _Draft:
    """The events of several orders. All of them stand, unless one is refused."""

    def __init__(self, flock: Flock, settings: Settings) -> None:
        self._flock = flock
        self._settings = settings
        self._spun: dict[str, str] = {}
        self._created: set[str] = set()
        self._events: Decision = []

    def carry_out(self, orders: list[Order]) -> tuple[Decision, str]:
        verbs: dict[str, Callable[..., str]] = {
            "spin": self._spin,
            "create": self._create,
            "add": self._add,
            "remove": self._remove,
        }
        done = [verbs[verb](*words) for verb, words in orders]
        return self._events, " ".join(done)

    def _spin(self, name: str, level: str, persona: str) -> str:
        check_crow_name(name)
        if taken := self._flock.crow(name):
            kept = " It is retired, and keeps its name and history." if taken.retired else ""
            raise Refusal(f"There is already a crow named {taken.name}.{kept}")
        if name.lower() in self._spun:
            raise Refusal(f"There is already a crow named {name}.")
        if (start := level.lower() or "stranger") not in LEVELS:
            raise Refusal(f"A crow starts as stranger, regular or trusted, not {quoted(level)}.")
        check_persona(persona)
        cap = self._settings.max_spun_crows
        if len(self._spun) + sum(crow.origin == "spun" for crow in self._flock.roster()) >= cap:
            raise Refusal(
                f"The cap of {cap} spun crows is reached. Retire one, or raise CROWS_MAX_SPUN_CROWS."
            )
        self._spun[name.lower()] = name
        self._events.append(Spun(name, persona or "a willing all-rounder", start))
        return f"{name} is spun up as a {start} crow, and is in the {LOBBY}."

    def _create(self, nest: str, names: str) -> str:
        check_nest_name(nest := nest.lower())
        if nest in self._flock.nests or nest in self._created:
            raise Refusal(f"There is already a nest named {nest}.")
        self._created.add(nest)
        self._events.append(NestCreated(nest))
        return f"The nest {nest} is ready. {self._add(names, nest) if names else 'It has no crows yet.'}"

    def _add(self, names: str, nest: str) -> str:
        crows, nest = self._crows(names), self._nest(nest)
        self._events += [Joined(nest, name) for name in crows]
        return f"{', '.join(crows)} {'is' if len(crows) == 1 else 'are'} in {nest}."

    def _remove(self, names: str, nest: str) -> str:
        crows, nest = self._crows(names), self._nest(nest)
        for name in crows:
            if nest == LOBBY and (crow := self._flock.crow(name)) and crow.origin == "starting":
                raise Refusal(f"{name} is a starting crow, and the {LOBBY} holds every one of those.")
            if not self._is_member(name, nest):
                raise Refusal(f"{name} is not in {nest}, so nothing changes.")
        self._events += [Left(nest, name) for name in crows]
        return f"{', '.join(crows)} {'is' if len(crows) == 1 else 'are'} out of {nest}."

    def _is_member(self, name: str, nest: str) -> bool:
        for event in reversed(self._events):
            if isinstance(event, Joined | Left) and (event.nest, event.crow) == (nest, name):
                return isinstance(event, Joined)
        if name.lower() in self._spun:
            return nest == LOBBY
        return nest in self._flock.nests and name in self._flock.nests[nest].members

    def _crows(self, names: str) -> list[str]:
        return list(dict.fromkeys(map(self._crow, split_names(names))))

    def _crow(self, name: str) -> str:
        if (crow := self._flock.crow(name)) and not crow.retired:
            return crow.name
        if name.lower() not in self._spun:
            raise Refusal(f"There is no crow named {quoted(name)} on the roster.")
        return self._spun[name.lower()]

    def _nest(self, name: str) -> str:
        if name.lower() not in self._flock.nests and name.lower() not in self._created:
            raise Refusal(f"There is no nest named {quoted(name)}.")
        return name.lower()
