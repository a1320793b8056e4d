"""Coding agents' runs, and their changes on the way to a list's branch and off it again."""

from crows_shared.protocol.coding import AgentRun, Repository
from crows_shared.protocol.events.base import Event
from crows_shared.protocol.text import Text


class AgentJoined(Event, frozen=True, tag="agent_joined"):
    """`crows join` runs this crow's command and reports each run, until the crow's token changes."""

    crow: str
    repository: Repository[Text] | None = None


class AgentRan(Event, frozen=True, tag="agent_ran"):
    """The owner's command ran an agent for an attempt. Its money counts even if the attempt is over."""

    job: str
    crow: str
    attempt: str
    run: AgentRun[Text]


class ChangeAccepted(Event, frozen=True, tag="change_accepted"):
    """A result is accepted, but its job ends only once its change has landed."""

    job: str
    reviewed: bool = False
    spot_check: bool = False


class ChangeLanded(Event, frozen=True, tag="change_landed"):
    """The change with this `commit` is on its list's branch or, with a `problem`, could not go there."""

    job: str
    commit: str
    problem: Text = ""


class ChangeReturned(Event, frozen=True, tag="change_returned"):
    """Boss gives a change that could not land back to its agent."""

    job: str


class ChangeRemoved(Event, frozen=True, tag="change_removed"):
    """A rejected change is off its list's branch or, with a `problem`, is still there."""

    job: str
    problem: Text = ""
