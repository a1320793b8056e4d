"""Starting a list's run: its rows, what is called off, and what is tried again."""

from crows_shared.policy.list_rows import NEEDS_NOTHING_SENT, is_for_agents, is_mock, retry, rows_for
from crows_shared.protocol.events import Cancelled, Decision, Listed, ListSent
from crows_shared.protocol.names import DEBATE
from crows_shared.settings import Settings
from crows_shared.state import Flock, Job


def start_run(flock: Flock, sent: ListSent, settings: Settings) -> Decision:
    for_agents, mock, rows = is_for_agents(flock, sent), is_mock(flock, sent), rows_for(flock, sent, settings)
    for_coding = for_agents and all(
        sent.repository or flock.crows[name.lower()].repository for name in sent.crows
    )
    kept = [(row, job) for row in rows if (job := flock.jobs.get(row.job))]
    earlier = flock.runs[sent.id].jobs if sent.id in flock.runs else set()
    dropped = {id for id in earlier if flock.jobs[id].listed} - {row.job for row in rows}
    left_behind = _left_behind(flock, sent)
    dropped.update(job.id for job in left_behind if job.stage not in NEEDS_NOTHING_SENT)
    listed = Listed(
        sent.id,
        sent.title,
        tuple(rows),
        sent.key,
        sent.sources,
        crows=sent.crows,
        yes=sent.yes,
        mock=mock,
        triage=not (for_coding or (flock.mock and for_agents)),
        repository=sent.repository,
        tools=sent.tools,
        resumed=sent.resumed,
        detached=tuple(job.id for job in left_behind),
        opening=sent.opening,
        overview=sent.overview,
        text=sent.text,
        stamp=sent.stamp,
        ticked=sent.ticked,
        left_out=sent.left_out,
        granted=len(rows) * settings.tokens_per_item if sent.all else 0,
    )
    retries = (retry(job) for row, job in kept if not row.detached)
    return [*([Cancelled(tuple(sorted(dropped)))] if dropped else []), *filter(None, retries), listed]


def _left_behind(flock: Flock, sent: ListSent) -> list[Job]:
    """Other open work in a list's nest, with other files or crows."""
    others = (job for job in flock.jobs.values() if job.nest == sent.id and not job.listed)
    named = {(), *(each.sources for each in sent.items)}

    def is_attached(job: Job) -> bool:
        is_format_1_debate = job.to == DEBATE and not job.versions  # whose last source is its murder
        sources = job.sources[:-1] if is_format_1_debate else job.documents
        return sources[: len(sent.sources)] == sent.sources and sources[len(sent.sources) :] in named

    granted = set(sent.tools).issuperset
    return [
        job
        for job in others
        if job.pinned != sent.crows
        or job.id in sent.detached
        or not (is_attached(job) and granted(job.tools))
    ]
