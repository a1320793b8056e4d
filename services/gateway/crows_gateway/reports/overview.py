"""The flock's state, summed up for the owner."""

from crows_gateway.agents.waiting import WaitingAgents
from crows_gateway.gateway import RuleContext
from crows_gateway.operations import inbox, undone
from crows_gateway.reports import actions, items, presence, waits
from crows_shared.errors import Refusal
from crows_shared.log.pulse import Pulse
from crows_shared.protocol import subjects
from crows_shared.protocol.names import quoted
from crows_shared.protocol.views import CrowView, FlockStatus, NestView, Progress
from crows_shared.settings import GUARDRAILS, variable
from crows_shared.state import Flock, Run


def crow_views(flock: Flock, agents: WaitingAgents) -> list[CrowView]:
    flights = (flock.flights[name].asked for name in flock.flying)
    flying = {flight.crow for flight in flights if flight.purpose == "crow"}
    return [
        CrowView(
            crow.name,
            flock.read(crow.persona),
            crow.quarantined,
            crow.origin,
            len(crow.jobs),
            crow.name in flying,
            presence.of(flock, agents, crow) if crow.outside else None,
        )
        for crow in flock.roster()
    ]


def nest_views(flock: Flock) -> list[NestView]:
    """The chat nests, then the nests of lists that have open items."""
    names = [*flock.nests, *(run.id for run in flock.runs.values() if run.jobs)]
    return [NestView(name, [crow.name for crow in flock.members(name) if not crow.retired]) for name in names]


def status(context: RuleContext, pulse: Pulse) -> FlockStatus:
    flock, settings = context.flock, context.settings
    copies: dict[str, int] = {name: len(pulse.alive(name, within=4)) for name in subjects.SERVICES}
    return FlockStatus(
        models=flock.models,
        threshold=settings.jev_threshold,
        paused=flock.paused,
        trouble=flock.read(flock.trouble),
        services=copies,
        down=[name for name, count in copies.items() if not count] + ["storage"] * pulse.writes_refused,
        faults={name: found for name in subjects.SERVICES if (found := _faults(pulse, name))},
        waits=[*waits.for_tools(context, pulse, flock.jobs), *waits.for_flock(flock)],
        limits={variable(name): getattr(settings, name) for name in GUARDRAILS},
        flying=len(flock.flying),
        queued=flock.queued,
        open_asks=len(flock.asks),
        undone=undone.count(context),
        quarantined=[crow.name for crow in flock.roster() if crow.quarantined],
    )


def _faults(pulse: Pulse, service: subjects.Service) -> list[str]:
    return [fault for beat in pulse.alive(service, within=4) for fault in beat.faults]


def is_settled(flock: Flock, id: str) -> bool:
    """Whether nothing more of a list can go on without the owner."""
    return id not in flock.sent_lists and not (id in flock.runs and flock.runs[id].busy)


def progress(context: RuleContext, pulse: Pulse, id: str, after: int) -> Progress:
    flock = context.flock
    if id not in flock.runs and context.archive.list_title(id) is None:
        raise Refusal(f"There is no list {quoted(id)}.", 404)
    run = flock.runs.get(id) or Run(id)
    jobs = [flock.jobs[job] for job in run.jobs]
    asks = [flock.asks[job.ask] for job in jobs if job.ask and job.waits_for_owner]
    asks += (ask for job in jobs if job.actions for ask in actions.asked(flock, job))
    money = flock.asks.get(flock.today.ask) if any(job.lacks == "money" for job in jobs) else None
    return Progress(
        seq=flock.seq,
        open=len(sent.items) if (sent := flock.sent_lists.get(id)) else len(jobs),
        planning=sum(job.stage in ("triage", "planned", "crewed") and not job.stalled for job in jobs),
        flying=sum(flock.flights[name].asked.job in run.jobs for name in flock.flying),
        tokens=run.spent,
        budget=flock.list_limit(context.settings, run),
        settled=is_settled(flock, id),
        paused=flock.paused,
        trouble=flock.read(run.trouble),
        repository=None if flock.texts.is_forgotten(run.repository) else flock.texts.resolve(run.repository),
        awaiting=sorted({name for job in jobs if job.pinned for name in flock.awaited(job)}),
        working=sum(bool(a.claimed_at) and not a.work for job in jobs if job.pinned for a in job.attempts),
        waits=waits.for_work(context, pulse, run.jobs),
        asks=inbox.open_asks(context, [*asks, money] if money else asks),
        writing=waits.writing(flock, pulse, run.jobs),
        acting=actions.under_way(pulse, jobs),
        finished=[items.item_view(flock, row) for row in context.archive.jobs_closed(id, after)],
    )
