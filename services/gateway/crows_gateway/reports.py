"""The flock's state, summed up for the owner."""

from crows_gateway import inbox, lists
from crows_gateway.gateway import Scene
from crows_shared import subjects
from crows_shared.errors import Refusal
from crows_shared.names import FLOCK, quoted
from crows_shared.pulse import Pulse
from crows_shared.settings import GUARDRAILS, variable
from crows_shared.state import Crow, Flock, Run
from crows_shared.trust import LEVELS, STRANGER, Ledger
from crows_shared.views import CrowView, FlockStatus, NestView, Progress, TrustRow


def trust_rows(flock: Flock, mock: bool) -> list[TrustRow]:
    """Every record, and for each built-in crow also the task types where only the flock has one."""
    ledger = flock.ledger(mock)
    rows = [row for crow in flock.crows.values() for row in crow_trust(flock, crow, mock)]
    others = sorted((name for name in ledger.records if not flock.crow(name)), key=lambda name: name != FLOCK)
    return rows + [_row(ledger, name, kind) for name in others for kind in sorted(ledger.records[name])]


def crow_trust(flock: Flock, crow: Crow, mock: bool) -> list[TrustRow]:
    ledger = flock.ledger(mock, crow)
    kinds = set(ledger.records.get(crow.name, ()))
    if not (crow.outside or crow.retired):
        kinds.update(kind for kind, record in ledger.records.get(FLOCK, {}).items() if record.level)
    if crow.start and not crow.retired:
        kinds.add("general")
    return [_row(ledger, crow.name, kind, crow.start, not crow.outside) for kind in sorted(kinds)]


def _row(ledger: Ledger, who: str, kind: str, start: int = STRANGER, inherits: bool = False) -> TrustRow:
    own = ledger.get(who, kind, start)
    level, to_go = ledger.level(who, kind, start, inherits), ledger.to_promotion(who, kind, start, inherits)
    return TrustRow(who, kind, LEVELS[level], own.streak, own.approvals, own.rejections, to_go)


def crow_views(flock: Flock) -> list[CrowView]:
    flights = (flock.flights[name].asked for name in flock.flying)
    flying = {flight.crow for flight in flights if flight.purpose == "crow"}
    return [
        CrowView(crow.name, crow.persona, crow.quarantined, crow.origin, len(crow.jobs), crow.name in flying)
        for crow in flock.roster()
    ]


def nest_views(flock: Flock) -> list[NestView]:
    """The chat nests, then the nests of lists that have open items."""
    names = [*flock.nests, *(run.id for run in flock.runs.values() if run.jobs)]
    return [NestView(name, [crow.name for crow in flock.members(name) if not crow.retired]) for name in names]


def status(scene: Scene, pulse: Pulse) -> FlockStatus:
    flock, settings = scene.flock, scene.settings
    return FlockStatus(
        minds=flock.minds,
        threshold=settings.jev_threshold,
        paused=flock.paused,
        trouble=flock.trouble,
        services={service: len(pulse.alive(service, within=4)) for service in subjects.SERVICES},
        limits={variable(name): getattr(settings, name) for name in GUARDRAILS},
        flying=len(flock.flying),
        queued=flock.queued,
        open_asks=len(flock.asks),
        quarantined=[crow.name for crow in flock.roster() if crow.quarantined],
    )


def progress(scene: Scene, id: str, after: int) -> Progress:
    flock = scene.flock
    if id not in flock.runs and scene.archive.list_title(id) is None:
        raise Refusal(f"There is no list {quoted(id)}.", 404)
    run = flock.runs.get(id) or Run(id)
    jobs = [flock.jobs[job] for job in run.jobs]
    asks = (flock.asks[job.ask] for job in jobs if job.ask and not job.yes)
    return Progress(
        seq=flock.seq,
        open=len(jobs),
        planning=sum(job.stage in ("triage", "planned", "crewed") and not job.stalled for job in jobs),
        flying=sum(flock.flights[name].asked.job in run.jobs for name in flock.flying),
        tokens=run.spent,
        budget=scene.settings.tokens_per_list,
        settled=not run.busy,
        paused=flock.paused,
        trouble=run.trouble,
        awaiting=sorted({name for job in jobs if job.pinned for name in flock.awaited(job)}),
        asks=inbox.open_asks(scene, asks),
        finished=[lists.item_view(flock, row) for row in scene.archive.jobs_closed(id, after)],
    )
