"""The flock's figures for Prometheus. They are folds of the log, so a restart resets none of them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from crows_gateway.history.archive import AGENT, Archive
from crows_shared.protocol.bands import Band
from crows_shared.protocol.events import Status
from crows_shared.protocol.views import FlockStatus
from crows_shared.settings import variable


class Figures(Collector):
    def __init__(self, status: FlockStatus, archive: Archive) -> None:
        self._status = status
        self._archive = archive

    def render(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        yield from self._now()
        yield from self._ever()

    def _now(self) -> Iterator[Metric]:
        status = self._status
        for name, meaning, value in (
            ("flights_flying", "Flights in the air.", status.flying),
            ("flights_queued", "Flights waiting for a slot.", status.queued),
            ("flock_cap", "The most flights at once.", status.limits[variable("flock_cap")]),
            ("open_asks", "Questions waiting for the owner.", status.open_asks),
            ("unreviewed", "Work accepted without review.", self._archive.count_unreviewed()),
            ("quarantined", "Crows in quarantine.", len(status.quarantined)),
            ("paused", "1 while the owner has paused the flock.", status.paused),
        ):
            yield GaugeMetricFamily(f"crows_{name}", meaning, value)
        copies = GaugeMetricFamily("crows_service_copies", "Copies that are up.", labels=["service"])
        for service, count in status.services.items():
            copies.add_metric([service], count)
        yield copies
        # A gauge, since a review or another run moves an item from one status to another.
        items = GaugeMetricFamily("crows_items", "Ended items, each as it stands now.", labels=["status"])
        endings = self._archive.endings(0)
        for ending in get_args(Status):
            items.add_metric([ending], endings.get(ending, 0))
        yield items

    def _ever(self) -> Iterator[Metric]:
        flights: Counter[str] = Counter()
        tokens = CounterMetricFamily("crows_tokens", "Tokens charged.", labels=["model", "direction"])
        spent: Counter[tuple[str, str]] = Counter()
        rows = self._archive.spend(0, 0)
        agents = [row for row in rows if row.model == AGENT]
        for row in (row for row in rows if row.model != AGENT):
            flights[row.model] += row.flights
            spent.update({(row.model, "input"): row.input, (row.model, "output"): row.output})
        for labels, count in spent.items():
            tokens.add_metric(labels, count)
        counts = Counter(self._archive.counts())
        verdicts = {band: counts[f"verdicts.{band}"] for band in get_args(Band)}
        jobs = {status: counts[f"jobs.{status}"] for status in get_args(Status)}
        yield tokens
        for name, meaning, reported in (
            ("dollars", "US dollars", sum(row.dollars for row in agents)),
            ("tokens", "Tokens", sum(row.input for row in agents)),
        ):
            yield CounterMetricFamily(
                f"crows_agent_{name}", f"{meaning} that coding agents reported.", reported
            )
        yield _counter("crows_flights", "Flights that have landed.", "model", flights)
        yield _counter("crows_verdicts", "Checks, by their band.", "band", verdicts)
        yield _counter("crows_jobs", "Jobs as they ended, before any review.", "status", jobs)
        yield CounterMetricFamily(
            "crows_sent_back", "Deliveries sent back to be mended.", counts["sent_back"]
        )
        yield CounterMetricFamily("crows_quarantines", "Quarantines imposed.", counts["quarantines"])


def _counter(name: str, meaning: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family
