"""Readiness, and metrics. A project's token is given only the samples that are no other's."""

import asyncio
from collections import Counter as Tally
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from starlette.datastructures import State

from ace_hitl.model.errors import HitlError, StorageError
from ace_hitl.model.team import DEFAULT_PROJECT
from ace_hitl.people.web.polling import stopping
from ace_hitl.people.web.replies import result
from ace_hitl.server.http.service import Authenticated, Service

router = APIRouter(include_in_schema=False)
METRICS, READY = "/metrics", "/ready"
_TIMEOUT_S = 2
_BUCKETS_S = (0.005, 0.025, 0.1, 0.5, 2.5, 10)
_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_BACKLOG = {
    "pending_events": "Open questions outside the archive.",
    "oldest_pending_age_seconds": "How long the oldest of them has waited.",
    "escalated_effects": "Effects that need a person.",
}


def project_of(auth: Authenticated | None) -> str:
    return auth.project.name if auth else DEFAULT_PROJECT


class Meters:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self._requests = Counter(
            "ace_hitl_requests",
            "Requests.",
            ("project", "route", "status"),
            registry=self.registry,
        )
        self._latency = Histogram(
            "ace_hitl_request_duration_seconds",
            "Until the response began.",
            ("project", "route"),
            buckets=_BUCKETS_S,
            registry=self.registry,
        )

    def note(self, project: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(project, route, status).inc()
        self._latency.labels(project, route).observe(seconds)


@router.api_route(READY, methods=["GET", "HEAD"])
async def ready(request: Request) -> Response:
    await _require_ready(request.app.state)
    return result({"ok": True})


async def _require_ready(state: State) -> None:
    """Callers need no token, so those that come together share one query."""
    if state.is_stopping:
        raise stopping()
    if not state.probe or state.probe.done():
        state.probe = asyncio.create_task(asyncio.to_thread(_fault_of, state.service))
    probe = state.probe
    await asyncio.wait([probe], timeout=_TIMEOUT_S)
    if fault := probe.result() if probe.done() else "The server's database is unavailable.":
        raise StorageError(fault, code="unavailable")


def _fault_of(service: Service) -> str | None:
    try:
        service.require_ready()
    except HitlError as error:
        return str(error)
    return None


@router.get(METRICS)
async def metrics(request: Request) -> Response:
    state, auth, is_ready = request.app.state, request.state.auth, False
    state.service.require_operator(auth)
    with suppress(HitlError):
        await _require_ready(state)
        is_ready = True
    waits, project = Tally(state.polls.values()), auth and project_of(auth)
    sample = _Scrape(state.service, state.meters, project, waits, is_ready)
    return Response(await asyncio.to_thread(generate_latest, sample), media_type=_TEXT_FORMAT)


class _Scrape(NamedTuple):
    """With no `project`, of all."""

    service: Service
    meters: Meters
    project: str | None
    waits: Tally[str]
    is_ready: bool

    def collect(self) -> Iterator[Metric]:
        for family in (*self.meters.registry.collect(), *self._gauges()):
            family.samples = [
                sample
                for sample in family.samples
                if not sample.name.endswith("_created")
                and self.project in (None, sample.labels.get("project", self.project))
            ]
            yield family

    def _gauges(self) -> Iterator[Metric]:
        service, backlogs = self.service, {}
        with suppress(HitlError):
            backlogs = service.backlogs(self.project) if self.is_ready else {}
        for name, meaning in _BACKLOG.items():
            values = {project: getattr(each, name) for project, each in backlogs.items()}
            yield _gauge(name, meaning, "project", values)
        waits = dict.fromkeys(backlogs, 0) | self.waits
        yield _gauge("open_waits", "Long polls on this server.", "project", waits)
        yield GaugeMetricFamily("ace_hitl_ready", "As /ready says.", int(self.is_ready))
        if team := service.team:
            pool = team.database.pool.get_stats()
            idle = pool["pool_available"]
            counts = {"idle": idle, "busy": pool["pool_size"] - idle, "limit": pool["pool_max"]}
            yield _gauge("pool_connections", "To the database.", "state", counts)
            yield GaugeMetricFamily(
                "ace_hitl_pool_waiting", "Steps that await a connection.", pool["requests_waiting"]
            )
            duties = {duty: int(duty in team.leader_duties) for duty in ("alerts", "slack")}
            yield _gauge("leader", "Whether this server has the duty.", "duty", duties)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"ace_hitl_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
